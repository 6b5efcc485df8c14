// Package kueue reads Kueue's Workloads, queues, flavors and topologies, in
// v1beta1 and v1beta2 alike, and tells from them and the pods who waits.
package kueue

import (
	"cmp"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gputally/gputally/internal/fleet"
	"github.com/gputally/gputally/internal/gang"
	"github.com/gputally/gputally/internal/kube"
)

// The labels and annotations that Kueue reads and writes.
const (
	prefix            = "kueue.x-k8s.io/"
	queueNameKey      = prefix + "queue-name"
	clusterQueueKey   = prefix + "cluster-queue-name"
	workloadKey       = prefix + "workload"
	prebuiltKey       = prefix + "prebuilt-workload-name"
	podGroupKey       = prefix + "pod-group-name"
	podGroupSizeKey   = prefix + "pod-group-total-count"
	isGroupKey        = prefix + "is-group-workload"
	podSetKey         = prefix + "podset"
	roleHashKey       = prefix + "role-hash"
	admissionGatedKey = prefix + "admission-gated-by"
)

var (
	workloads     = kind("Workload", "workloads", convertWorkload)
	localQueues   = kind("LocalQueue", "localqueues", convertLocalQueue)
	clusterQueues = kind("ClusterQueue", "clusterqueues", convertQueue)
	cohorts       = kind("Cohort", "cohorts", convertQueue, "v1alpha1")
	flavors       = kind("ResourceFlavor", "resourceflavors", convertFlavor)
	topologies    = kind("Topology", "topologies", convertTopology, "v1alpha1")
)

// Kinds lists the kinds of object that the package reads.
func Kinds() []*kube.Kind {
	return []*kube.Kind{workloads, localQueues, clusterQueues, cohorts, flavors, topologies}
}

func kind(name, resource string, convert func([]byte) (any, error), older ...string) *kube.Kind {
	return &kube.Kind{
		Source: fleet.SourceKueue, Group: "kueue.x-k8s.io", Versions: append([]string{"v1beta2", "v1beta1"}, older...),
		Kind: name, Resource: resource, Convert: convert,
	}
}

// stage is how far a Workload has come.
type stage int

const (
	pending  stage = iota
	reserved       // it has quota, and waits for admission checks
	admitted
	deactivated
	succeeded
	failed
	orphaned
)

// Workload is what is kept of a Workload.
type Workload struct {
	gang.Object
	Owners        []fleet.Owner // all of them: a pod group has no controller
	PriorityClass string
	Priority      *int32

	localQueue   string
	clusterQueue string // once it has had quota
	podSets      []podSet
	stage        stage
	holdsQuota   bool
	evicted      bool
	remote       bool // MultiKueue has sent it to another cluster
	gate         string
	message      string
	since        time.Time // when it was created or last sent back to wait
	podsReady    bool
	podsLost     time.Time // when pods that had been ready ceased to be
}

type podSet struct {
	gang.Template
	name      string
	count     int // less those that are reclaimed, or were not granted
	minCount  int
	reclaimed int
	topology  []topologyRequest
	flavors   map[string]string // by resource
	charged   fleet.Resources   // per pod, after Kueue's transformations; known only after a failed attempt
	usage     fleet.Resources   // the quota that it holds
}

type topologyRequest struct {
	level string
	size  int
	group string
}

// workloadJSON has the spellings of both API versions.
type workloadJSON struct {
	Metadata kube.Meta `json:"metadata"`
	Spec     struct {
		Active            *bool  `json:"active"`
		QueueName         string `json:"queueName"`
		Priority          *int32 `json:"priority"`
		PriorityClassName string `json:"priorityClassName"`
		PriorityClassRef  struct {
			Name string `json:"name"`
		} `json:"priorityClassRef"`
		PodSets []podSetJSON `json:"podSets"`
	} `json:"spec"`
	Status struct {
		Conditions  []metav1.Condition `json:"conditions"`
		ClusterName string             `json:"clusterName"`
		Admission   struct {
			ClusterQueue      string           `json:"clusterQueue"`
			PodSetAssignments []assignmentJSON `json:"podSetAssignments"`
		} `json:"admission"`
		AdmissionChecks []struct {
			Name    string `json:"name"`
			State   string `json:"state"`
			Message string `json:"message"`
		} `json:"admissionChecks"`
		ResourceRequests []struct {
			Name      string              `json:"name"`
			Resources corev1.ResourceList `json:"resources"`
		} `json:"resourceRequests"`
		ReclaimablePods []struct {
			Name  string `json:"name"`
			Count int32  `json:"count"`
		} `json:"reclaimablePods"`
	} `json:"status"`
}

type podSetJSON struct {
	Name            string                 `json:"name"`
	Count           *int32                 `json:"count"`
	MinCount        *int32                 `json:"minCount"`
	Template        corev1.PodTemplateSpec `json:"template"`
	TopologyRequest struct {
		Required    string `json:"required"`
		Group       string `json:"podSetGroupName"`
		SliceLevel  string `json:"podSetSliceRequiredTopology"`
		SliceSize   int32  `json:"podSetSliceSize"`
		Constraints []struct {
			Topology string `json:"topology"`
			Size     int32  `json:"size"`
		} `json:"podsetSliceRequiredTopologyConstraints"`
	} `json:"topologyRequest"`
}

type assignmentJSON struct {
	Name          string              `json:"name"`
	Count         *int32              `json:"count"`
	Flavors       map[string]string   `json:"flavors"`
	ResourceUsage corev1.ResourceList `json:"resourceUsage"`
}

func convertWorkload(data []byte) (any, error) {
	var in workloadJSON
	if err := kube.Decode(data, &in); err != nil {
		return nil, err
	}
	if finished := in.condition("Finished"); isTrue(finished) && finished.Reason == "WorkloadSliceReplaced" {
		return nil, nil // its successor speaks for the job
	}
	w := &Workload{
		Object:        gang.ObjectOf(&in.Metadata),
		PriorityClass: cmp.Or(in.Spec.PriorityClassRef.Name, in.Spec.PriorityClassName), Priority: in.Spec.Priority,
		localQueue: in.Spec.QueueName, clusterQueue: in.Status.Admission.ClusterQueue,
		stage: in.stage(), evicted: isTrue(in.condition("Evicted")), since: in.since(),
		remote: in.Status.ClusterName != "",
	}
	for _, owner := range in.Metadata.OwnerReferences {
		w.Owners = append(w.Owners, fleet.Owner{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name, UID: string(owner.UID)})
	}
	quota := in.condition("QuotaReserved")
	w.holdsQuota = (isTrue(quota) || w.stage == admitted) && w.stage <= deactivated
	if w.stage == pending {
		w.gate, w.message = w.Annotations[admissionGatedKey], quota.Message
		if quota.Reason == "AdmissionGated" {
			w.gate = cmp.Or(w.gate, admissionGatedKey)
		}
	}
	for _, check := range in.Status.AdmissionChecks {
		if w.stage == reserved && check.State != "Ready" && w.gate == "" {
			w.gate, w.message = check.Name, check.Message
		}
		// Before status.clusterName, only this message told.
		w.remote = w.remote || check.State == "Ready" && strings.HasPrefix(check.Message, "The workload got reservation on")
	}
	ready := in.condition("PodsReady")
	if w.podsReady = isTrue(ready); ready.Reason == "WaitForRecovery" {
		w.podsLost = ready.LastTransitionTime.Time
	}
	for i := range in.Spec.PodSets {
		w.podSets = append(w.podSets, in.podSet(&in.Spec.PodSets[i], w.holdsQuota))
	}
	return w, nil
}

func (in *workloadJSON) condition(name string) metav1.Condition {
	if found := meta.FindStatusCondition(in.Status.Conditions, name); found != nil {
		return *found
	}
	return metav1.Condition{}
}

func isTrue(condition metav1.Condition) bool { return condition.Status == metav1.ConditionTrue }

func (in *workloadJSON) stage() stage {
	finished, quota := in.condition("Finished"), in.condition("QuotaReserved")
	switch {
	case isTrue(finished) && (finished.Reason == "Succeeded" || strings.Contains(finished.Message, "finished successfully")):
		return succeeded
	case isTrue(finished) && finished.Reason == "OwnerNotFound":
		return orphaned
	case isTrue(finished):
		return failed
	case in.Spec.Active != nil && !*in.Spec.Active, quota.Reason == "OnHold":
		return deactivated
	case isTrue(in.condition("Admitted")):
		return admitted
	case isTrue(quota):
		return reserved
	}
	return pending
}

// since prefers the eviction to Requeued, which leaves out the back-off and goes
// stale at a second preemption, but is all that remains once quota is reserved again.
func (in *workloadJSON) since() time.Time {
	since := in.Metadata.CreationTimestamp.Time
	evicted, requeued := in.condition("Evicted"), in.condition("Requeued")
	if isTrue(evicted) && evicted.LastTransitionTime.After(since) {
		since = evicted.LastTransitionTime.Time
	}
	if isTrue(requeued) && (!isTrue(evicted) || requeued.Reason == "Reactivated") && requeued.LastTransitionTime.After(since) {
		since = requeued.LastTransitionTime.Time
	}
	return since
}

func (in *workloadJSON) podSet(spec *podSetJSON, holdsQuota bool) podSet {
	set := podSet{Template: gang.TemplateOf(&spec.Template), name: cmp.Or(spec.Name, "main"), topology: spec.topology()}
	asked := countOr(spec.Count, 1)
	for _, reclaimable := range in.Status.ReclaimablePods {
		if reclaimable.Name == set.name {
			set.reclaimed = max(int(reclaimable.Count), 0)
		}
	}
	set.count = max(asked-set.reclaimed, 0)
	set.minCount = min(countOr(spec.MinCount, asked), set.count)
	for _, request := range in.Status.ResourceRequests {
		if request.Name == set.name && set.count > 0 && !holdsQuota {
			set.charged = scale(kube.ResourcesOf(request.Resources), 1, set.count)
		}
	}
	if in.Metadata.Owner().Kind == "Job" {
		set.Label("job-name", in.Metadata.Owner().Name)
		set.Label(batchv1.JobNameLabel, in.Metadata.Owner().Name)
	}
	for _, assignment := range in.Status.Admission.PodSetAssignments {
		if cmp.Or(assignment.Name, "main") != set.name || !holdsQuota {
			continue
		}
		granted := countOr(assignment.Count, asked)
		set.count = min(set.count, granted)
		set.minCount, set.flavors = set.count, assignment.Flavors
		set.usage = kube.ResourcesOf(assignment.ResourceUsage)
		if set.count < granted { // the recorded usage does not shrink with reclaimed pods
			set.usage = scale(set.usage, set.count, granted)
		}
	}
	return set
}

func (spec *podSetJSON) topology() []topologyRequest {
	var requests []topologyRequest
	request := &spec.TopologyRequest
	if request.Required != "" {
		requests = append(requests, topologyRequest{level: request.Required, group: request.Group})
	}
	if request.SliceLevel != "" && request.SliceSize > 0 {
		requests = append(requests, topologyRequest{level: request.SliceLevel, size: int(request.SliceSize)})
	}
	for _, layer := range request.Constraints {
		if layer.Size > 0 {
			requests = append(requests, topologyRequest{level: layer.Topology, size: int(layer.Size)})
		}
	}
	return requests
}

// scale turns the total of some pods into that of fewer.
func scale(total fleet.Resources, to, from int) fleet.Resources {
	scaled := fleet.Resources{}
	for resource, amount := range total {
		scaled[resource] = amount / int64(from) * int64(to)
	}
	return scaled
}

func countOr(n *int32, otherwise int) int {
	if n == nil {
		return otherwise
	}
	return max(int(*n), 0)
}
