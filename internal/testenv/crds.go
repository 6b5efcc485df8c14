package testenv

import (
	"fmt"
	"net/http"
	"path"
	"testing"
)

// CRD is a stand-in for a custom resource definition. It has the real one's
// names, accepts any content, and stores the status with the object.
type CRD struct {
	Group, Version, Kind, Plural string
	Namespaced                   bool
}

// Volcano returns Volcano's kinds.
func Volcano() []CRD {
	return []CRD{
		{"batch.volcano.sh", "v1alpha1", "Job", "jobs", true},
		{"scheduling.volcano.sh", "v1beta1", "PodGroup", "podgroups", true},
		{"scheduling.volcano.sh", "v1beta1", "Queue", "queues", false},
		{"topology.volcano.sh", "v1alpha1", "HyperNode", "hypernodes", false},
	}
}

// Kueue returns Kueue's kinds at a version, such as v1beta2.
func Kueue(version string) []CRD {
	const group = "kueue.x-k8s.io"
	return []CRD{
		{group, version, "Workload", "workloads", true},
		{group, version, "LocalQueue", "localqueues", true},
		{group, version, "ClusterQueue", "clusterqueues", false},
		{group, version, "Cohort", "cohorts", false},
		{group, version, "ResourceFlavor", "resourceflavors", false},
		{group, version, "Topology", "topologies", false},
		{group, version, "AdmissionCheck", "admissionchecks", false},
		{group, version, "WorkloadPriorityClass", "workloadpriorityclasses", false},
	}
}

// Install creates the CRDs and waits until they are served.
func (s *APIServer) Install(tb testing.TB, crds ...CRD) {
	tb.Helper()
	for _, crd := range crds {
		s.Apply(tb, crd.manifest())
	}
	for _, crd := range crds {
		Eventually(tb, func() error {
			if err := s.Do(http.MethodGet, crd.collection(), nil, nil); err != nil {
				return err
			}
			_, err := s.resourceOf(&object{Object: fields{"apiVersion": crd.Group + "/" + crd.Version, "kind": crd.Kind}})
			return err
		})
	}
}

// Uninstall removes the CRDs with their objects, and waits until they are gone.
func (s *APIServer) Uninstall(tb testing.TB, crds ...CRD) {
	tb.Helper()
	for _, crd := range crds {
		s.Delete(tb, crd.manifest())
	}
	for _, crd := range crds {
		Eventually(tb, func() error {
			if !hasStatus(s.Do(http.MethodGet, crd.collection(), nil, nil), http.StatusNotFound) {
				return fmt.Errorf("%s is still served", crd.collection())
			}
			return nil
		})
	}
}

func (c CRD) collection() string { return path.Join("/apis", c.Group, c.Version, c.Plural) }

func (c CRD) manifest() string {
	scope := "Cluster"
	if c.Namespaced {
		scope = "Namespaced"
	}
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: %[1]s.%[2]s
  annotations: {api-approved.kubernetes.io: unapproved}
spec:
  group: %[2]s
  names: {plural: %[1]s, kind: %[3]s}
  scope: %[4]s
  versions:
    - name: %[5]s
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
`, c.Plural, c.Group, c.Kind, scope, c.Version)
}
