package fleet

import (
	"cmp"
	"time"
)

// KeepAnnotation marks a workload that is never alerted on as idle or named as a blocker.
const KeepAnnotation = "gputally.io/keep"

// WorkloadState is where a workload stands.
type WorkloadState string

// The workload states. Only the ledger can tell WorkloadIdle from WorkloadRunning.
const (
	WorkloadWaiting   WorkloadState = "waiting"
	WorkloadRunning   WorkloadState = "running"
	WorkloadIdle      WorkloadState = "idle"
	WorkloadSuspended WorkloadState = "suspended"
	WorkloadCompleted WorkloadState = "completed"
	WorkloadFailed    WorkloadState = "failed"
	WorkloadLeftover  WorkloadState = "leftover"
)

// WorkloadKey names a workload. It is unique within a snapshot.
type WorkloadKey struct {
	Namespace, Kind, Name string
}

// Compare orders workloads by namespace, name and kind.
func (k WorkloadKey) Compare(other WorkloadKey) int {
	return cmp.Or(cmp.Compare(k.Namespace, other.Namespace), cmp.Compare(k.Name, other.Name), cmp.Compare(k.Kind, other.Kind))
}

// Workload is the object that a person created, if it holds or wants GPUs.
// Every pod that holds a GPU belongs to exactly one.
type Workload struct {
	WorkloadKey
	UID           string // tells it from an earlier workload of the same name
	APIVersion    string // of the object that Kind names
	Project       string
	Pool          string // of its Scheduler; empty where it has none; it may name a pool that does not exist
	Scheduler     string // SchedulerVolcano, SchedulerKueue, or its pods' scheduler name
	PriorityClass string
	Priority      int32
	Keep          bool
	Labels        map[string]string // only those that the settings ask for
	Created       time.Time
	State         WorkloadState

	// The names of the schedulers' records of it, if it has any. Of several,
	// they are those of the part that waits or is left over.
	PodGroup, KueueWorkload string

	Pods        []*Pod // ended ones too, by name
	RunningPods int
	WantedPods  int

	Wait    *Wait    // set while it is waiting, or runs with pods that still wait
	Charges []Charge // what it counts against pools' limits
}

// Wait is what a workload waits for, as far as its own objects tell.
type Wait struct {
	Since   time.Time
	Queued  time.Time // its place in line, where that is not Since: preemption does not send it to the back
	Message string    // the scheduler's own
	Units   Resources // every GPU unit that it still needs, by resource

	// PodSets must all be placed before it starts: its minimum less what is
	// bound, or for a running workload its next waiting pod.
	PodSets []PodSet
	// Queue is the pool whose limits it has yet to pass, if any.
	Queue *Pool
	// Minimum is what Volcano reserves in order to let it in; nil where nothing is stated.
	Minimum Resources

	Starting    bool   // its minimum of pods is bound, and they do not run yet
	Gate        string // the scheduling gate or admission check that holds it
	QueueClosed string // how its queue is closed, held, inactive or missing
	BackingOff  bool   // Kueue has evicted it, and keeps it out of line for a while
	NoFlavors   bool   // Kueue's flavors for it cannot be read, so neither can the tolerations that they add
	LetIn       bool   // its queue has let it in, or it has no queue
	MissingPods int    // pods short of its minimum, of those that should exist by now
}

// PodSet is a number of pods of one shape.
type PodSet struct {
	Name     string
	Count    int
	Shape    *Shape
	Labels   map[string]string // of its pods, for pod affinity
	Guessed  bool              // Shape is a total divided by a count, and has no selectors
	Flavors  []*Flavor         // those that Kueue has assigned; nil before it has
	Topology []TopologyRule
	Aware    bool      // it requires, prefers or waives a Kueue topology, which only a flavor with one can serve
	Charged  Resources // what Kueue would count for the whole set, where it has said
}

// TopologyRule keeps pods together in one domain.
type TopologyRule struct {
	Level   string            // the level's name, for messages
	Domains map[string]string // node name to domain; a node that is not listed is ruled out
	Size    int               // pods in each slice; 0 means the whole set
	Group   string            // sets with the same non-empty group share one domain
}

// Charge is what a workload counts against one pool, in one flavor.
type Charge struct {
	Pool     *Pool
	Flavor   *Flavor   // nil under Volcano
	Held     Resources // Volcano: its bound, live pods. Kueue: its reserved quota
	Reserved Resources // Volcano: its minimum less Held, once it is let in
	Elastic  Resources // Volcano: what it holds above its minimum
	Pending  Resources // Volcano: its unbound, live pods
	Leftover string    // Volcano: the name of the PodGroup, if that is left over
}
