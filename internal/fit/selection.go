package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/gputally/gputally/internal/fleet"
)

// selections caches the nodes that each kind of rule allows.
type selections struct {
	shapes     map[selectionKey]*nodeSet
	affinities map[string]bitmap
	pools      map[*fleet.Pool]bitmap
	taints     []taintGroup
}

type selectionKey struct {
	shape   string
	flavors string
	pool    *fleet.Pool
	guessed bool
}

// taintGroup is the nodes that have one taint.
type taintGroup struct {
	taint corev1.Taint
	// automatic is set where the cluster adds a toleration to each pod that asks for the taint's key.
	automatic bool
	nodes     bitmap
}

func newSelections() selections {
	return selections{shapes: map[selectionKey]*nodeSet{}, affinities: map[string]bitmap{}, pools: map[*fleet.Pool]bitmap{}}
}

// nodesFor returns the nodes that a pod set may use with the given flavors,
// whether or not they are in service. The pool may be nil.
func (c *cluster) nodesFor(set fleet.PodSet, flavors []*fleet.Flavor, pool *fleet.Pool) *nodeSet {
	var names signature
	for _, flavor := range flavors {
		names.text(flavor.Name)
	}
	if pool != nil && pool.NodeNames == nil {
		pool = nil
	}
	return memo(c.selections.shapes, selectionKey{set.Shape.Key, string(names), pool, set.Guessed}, func() *nodeSet {
		nodes := c.labelled(set.Shape.NodeSelector).and(c.affine(set.Shape.Affinity))
		tolerations := set.Shape.Tolerations
		for _, flavor := range flavors {
			nodes = nodes.and(c.labelled(flavor.NodeLabels))
			for _, level := range flavor.TopologyLevels {
				if level != corev1.LabelHostname {
					nodes = nodes.and(c.labelDomains(level).covered)
				}
			}
			tolerations = slices.Concat(tolerations, flavor.Tolerations)
		}
		if !set.Guessed { // a guess says nothing about tolerations
			nodes = nodes.without(c.repelling(tolerations, set.Shape.Requests))
		}
		if pool != nil {
			nodes = nodes.and(c.nodeGroups(pool))
		}
		return c.nodeSet(nodes)
	})
}

func (c *cluster) nodeGroups(pool *fleet.Pool) bitmap {
	return memo(c.selections.pools, pool, func() bitmap {
		return c.where(func(node *fleet.Node) bool { return pool.NodeNames[node.Name] })
	})
}

func (c *cluster) labelled(selector map[string]string) bitmap {
	nodes := c.everywhere.bitmap
	for key, value := range selector {
		matching := newBitmap(len(c.nodes))
		domains := c.labelDomains(key)
		if domain, ok := domains.ids[value]; ok {
			domains.mark(matching, domain)
		}
		nodes = nodes.and(matching)
	}
	return nodes
}

func (c *cluster) affine(affinity *corev1.Affinity) bitmap {
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return c.everywhere.bitmap
	}
	required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	return memo(c.selections.affinities, required.String(), func() bitmap {
		selector, probe := nodeaffinity.NewLazyErrorNodeSelector(required), &corev1.Node{}
		byName := slices.ContainsFunc(required.NodeSelectorTerms, func(t corev1.NodeSelectorTerm) bool { return len(t.MatchFields) > 0 })
		return c.where(func(node *fleet.Node) bool {
			if probe.Labels = node.Labels; byName { // Match is slower for a node that has a name
				probe.Name = node.Name
			}
			matches, _ := selector.Match(probe) // to the schedulers, too, a bad term matches nothing
			return matches
		})
	})
}

// repelling returns the nodes with a taint that keeps a pod off.
func (c *cluster) repelling(tolerations []corev1.Toleration, requests fleet.Resources) bitmap {
	if c.selections.taints == nil {
		c.selections.taints = c.groupByTaint()
	}
	nodes := newBitmap(len(c.nodes))
	for _, group := range c.selections.taints {
		if group.keepsOff(tolerations, requests) {
			nodes = nodes.or(group.nodes)
		}
	}
	return nodes
}

func (g taintGroup) keepsOff(tolerations []corev1.Toleration, requests fleet.Resources) bool {
	return repels(g.taint, tolerations) && (!g.automatic || requests[g.taint.Key] == 0)
}

func repels(taint corev1.Taint, tolerations []corev1.Toleration) bool {
	return taint.Effect != corev1.TaintEffectPreferNoSchedule &&
		!schedulinghelpers.TolerationsTolerateTaint(klog.Logger{}, tolerations, &taint, true)
}

func (c *cluster) groupByTaint() []taintGroup {
	type key struct {
		taint     corev1.Taint
		automatic bool
	}
	groups, index := []taintGroup{}, map[key]int{}
	for i, node := range c.nodes {
		for _, taint := range node.Taints {
			if marksOutOfService(taint) {
				continue
			}
			taint.TimeAdded = nil
			k := key{taint, taint.Effect == corev1.TaintEffectNoSchedule && addsTolerations(node)}
			group := memo(index, k, func() int {
				groups = append(groups, taintGroup{k.taint, k.automatic, newBitmap(len(c.nodes))})
				return len(groups) - 1
			})
			groups[group].nodes.set(i)
		}
	}
	return groups
}

func marksOutOfService(taint corev1.Taint) bool {
	return taint.Key == corev1.TaintNodeUnschedulable || taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable
}

// addsTolerations recognises GKE and EKS, which run the ExtendedResourceToleration
// admission plugin: there a template lacks a toleration that its pods will have.
func addsTolerations(node *fleet.Node) bool {
	return node.Labels["cloud.google.com/gke-nodepool"] != "" || node.Labels["eks.amazonaws.com/nodegroup"] != ""
}
