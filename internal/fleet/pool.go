package fleet

import corev1 "k8s.io/api/core/v1"

// The schedulers that have pools.
const (
	SchedulerVolcano = "volcano"
	SchedulerKueue   = "kueue"
)

// The states of a pool. A Volcano queue may also be closing, closed or unknown.
const (
	PoolOpen     = "open"
	PoolHeld     = "held"
	PoolInactive = "inactive"
)

// Limit is a kind of quota.
type Limit string

// Volcano's three limits, and Kueue's three.
const (
	LimitGuarantee  Limit = "guarantee"
	LimitDeserved   Limit = "deserved"
	LimitCapability Limit = "capability"
	LimitNominal    Limit = "nominal"
	LimitBorrowing  Limit = "borrowing"
	LimitLending    Limit = "lending"
)

// Pool is a Volcano Queue, a Kueue ClusterQueue or a Kueue cohort.
type Pool struct {
	Name      string
	Scheduler string
	Project   string // from its label; empty where it has none
	State     string // in lower case: open, closing, closed, held, inactive
	Parent    *Pool  // never forms a cycle
	IsParent  bool   // a cohort, or a queue with children
	Quotas    []Quota

	// Other is what workloads without GPUs count against it.
	Other []Charge
	// OtherWaiting is the workloads without GPUs that wait in a strict FIFO queue.
	OtherWaiting []*Workload

	Weight     int64           // Volcano's fair share; 0 where the capacity plugin is in use
	NodeNames  map[string]bool // the nodes that its Volcano node groups allow; nil allows all
	StrictFIFO bool
	Remote     bool // MultiKueue sends its work to other clusters
}

// SetParent places the pool under parent and reports true, unless that would close a cycle.
func (p *Pool) SetParent(parent *Pool) bool {
	for ancestor := parent; ancestor != nil; ancestor = ancestor.Parent {
		if ancestor == p {
			return false
		}
	}
	p.Parent, parent.IsParent = parent, true
	return true
}

// Quota is a pool's limits in one flavor. Volcano has one, with no flavor;
// Kueue's are in the order in which it tries them. A resource that a limit
// does not list is not limited by it, but Kueue grants only what has a nominal quota.
type Quota struct {
	Flavor *Flavor
	Group  int // Kueue's resource group: a pod set takes one flavor from each
	Limits map[Limit]Resources
}

// Flavor is a Kueue ResourceFlavor.
type Flavor struct {
	Name           string
	NodeLabels     map[string]string
	NodeTaints     []corev1.Taint      // a pod set must tolerate them to be given the flavor
	Tolerations    []corev1.Toleration // added to the pods that are given it
	TopologyLevels []string            // node labels, widest first; nil where it has no topology
}
