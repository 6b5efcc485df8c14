package testenv

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
)

type (
	object = unstructured.Unstructured
	fields = map[string]any
)

// GPUNode is the manifest of gpu-1, a Ready node with two H100s.
const GPUNode = `
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3, nvidia.com/gpu.count: "2"}
status:
  capacity: {nvidia.com/gpu: "2"}
  allocatable: {nvidia.com/gpu: "2"}
  conditions: [{type: Ready, status: "True"}]
`

// Apply creates or updates the objects in YAML or JSON documents or Lists, and
// does what a cluster's other parts would: it creates their namespaces, writes
// their status, binds a pod that gains a nodeName and starts to delete one that
// has a deletionTimestamp.
//
// The server sets uid and creationTimestamp anew. Owner references follow an
// owner that was applied with a uid, in this call or before.
func (s *APIServer) Apply(tb testing.TB, manifests ...string) {
	tb.Helper()
	pending := decodeObjects(tb, manifests)
	must(tb, s.createNamespaces(pending))
	for len(pending) > 0 {
		var owners []*object
		owners, pending = splitDependents(pending)
		if len(owners) == 0 {
			tb.Fatal("the objects own each other")
		}
		var group errgroup.Group
		group.SetLimit(16)
		for _, o := range owners {
			group.Go(func() error { return s.apply(o) })
		}
		must(tb, group.Wait())
	}
}

// Delete removes the objects in manifests at once, with no grace period. Only
// their apiVersion, kind, namespace and name are read.
func (s *APIServer) Delete(tb testing.TB, manifests ...string) {
	tb.Helper()
	for _, o := range decodeObjects(tb, manifests) {
		r, err := s.resourceOf(o)
		must(tb, err)
		must(tb, s.Do(http.MethodDelete, r.path(o), fields{"gracePeriodSeconds": 0, "propagationPolicy": "Background"}, nil))
	}
}

func decodeObjects(tb testing.TB, manifests []string) []*object {
	tb.Helper()
	var objects []*object
	for _, manifest := range manifests {
		decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(manifest), 4096)
		for {
			o := &object{}
			err := decoder.Decode(&o.Object)
			if errors.Is(err, io.EOF) {
				break
			}
			must(tb, err)
			if o.IsList() {
				must(tb, o.EachListItem(func(item runtime.Object) error {
					objects = append(objects, item.(*object))
					return nil
				}))
			} else if len(o.Object) > 0 {
				objects = append(objects, o)
			}
		}
	}
	return objects
}

// splitDependents sets apart the objects that have an owner among the others.
func splitDependents(objects []*object) (independent, dependent []*object) {
	present := map[types.UID]bool{}
	for _, o := range objects {
		present[o.GetUID()] = o.GetUID() != ""
	}
	for _, o := range objects {
		owned := false
		for _, owner := range o.GetOwnerReferences() {
			owned = owned || present[owner.UID]
		}
		if owned {
			dependent = append(dependent, o)
		} else {
			independent = append(independent, o)
		}
	}
	return independent, dependent
}

func (s *APIServer) createNamespaces(objects []*object) error {
	seen := map[string]bool{"": true}
	for _, o := range objects {
		name := o.GetNamespace()
		if seen[name] {
			continue
		}
		seen[name] = true
		labels := fields{"resource.kubernetes.io/admin-access": "true"} // Lets DRA claims have adminAccess.
		err := s.Do(http.MethodPost, "/api/v1/namespaces", fields{"metadata": fields{"name": name, "labels": labels}}, nil)
		if err != nil && !hasStatus(err, http.StatusConflict) {
			return err
		}
	}
	return nil
}

func (s *APIServer) apply(o *object) error {
	r, err := s.resourceOf(o)
	if err != nil {
		return err
	}
	uid, terminating := o.GetUID(), o.GetDeletionTimestamp() != nil
	s.adopt(o)

	var stored object
	err = s.Do(http.MethodPatch, r.path(o), o, &stored)
	if node, _, _ := unstructured.NestedString(o.Object, "spec", "nodeName"); node != "" && hasStatus(err, http.StatusUnprocessableEntity) {
		// A pod that exists gets its node only through a Binding.
		binding := fields{"metadata": fields{"name": o.GetName()}, "target": fields{"name": node}}
		if s.Do(http.MethodPost, r.path(o)+"/binding", binding, nil) == nil {
			err = s.Do(http.MethodPatch, r.path(o), o, &stored)
		}
	}
	if err != nil {
		return err
	}
	if uid != "" {
		s.uids.Store(uid, stored.GetUID())
	}
	if status, ok := o.Object["status"].(fields); ok && r.hasStatus {
		delete(status, "qosClass") // The server's own, and immutable.
		stored.Object["status"] = status
		if err := s.Do(http.MethodPut, r.path(o)+"/status", &stored, nil); err != nil {
			return err
		}
	}
	if terminating {
		return s.Do(http.MethodDelete, r.path(o), fields{"gracePeriodSeconds": 3600}, nil)
	}
	return nil
}

// adopt undoes what another server did to an object.
func (s *APIServer) adopt(o *object) {
	for _, field := range []string{"uid", "resourceVersion", "generation", "managedFields", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"} {
		unstructured.RemoveNestedField(o.Object, "metadata", field)
	}
	owners := o.GetOwnerReferences()
	for i, owner := range owners {
		if uid, ok := s.uids.Load(owner.UID); ok {
			owners[i].UID = uid.(types.UID)
		}
	}
	o.SetOwnerReferences(owners)
	if spec, ok := o.Object["spec"].(fields); ok && o.GetAPIVersion() == "batch/v1" && spec["selector"] != nil {
		spec["manualSelector"] = true // A Job's generated selector names its old uid.
	}
}

// resource is how the API serves a kind.
type resource struct {
	Name       string `json:"name"`
	Kind       string `json:"kind"`
	Namespaced bool   `json:"namespaced"`
	hasStatus  bool
}

func (r resource) path(o *object) string {
	if r.Namespaced {
		return path.Join(groupPath(o.GetAPIVersion()), "namespaces", cmp.Or(o.GetNamespace(), "default"), r.Name, o.GetName())
	}
	return path.Join(groupPath(o.GetAPIVersion()), r.Name, o.GetName())
}

func groupPath(apiVersion string) string {
	if apiVersion == "v1" {
		return "/api/v1"
	}
	return "/apis/" + apiVersion
}

func (s *APIServer) resourceOf(o *object) (resource, error) {
	key := o.GetAPIVersion() + "/" + o.GetKind()
	if known, ok := s.resources.Load(key); ok {
		return known.(resource), nil
	}
	var list struct {
		Resources []resource `json:"resources"`
	}
	if err := s.Do(http.MethodGet, groupPath(o.GetAPIVersion()), nil, &list); err != nil {
		return resource{}, fmt.Errorf("looking up %s: %w", key, err)
	}
	for _, r := range list.Resources {
		if r.Kind == o.GetKind() && !strings.Contains(r.Name, "/") {
			r.hasStatus = slices.ContainsFunc(list.Resources, func(sub resource) bool { return sub.Name == r.Name+"/status" })
			s.resources.Store(key, r)
			return r, nil
		}
	}
	return resource{}, fmt.Errorf("the server has no kind %s", key)
}
