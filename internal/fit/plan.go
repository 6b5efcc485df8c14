package fit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gputally/gputally/internal/fleet"
)

// mostPlans is the limit on the assignments of Kueue flavors that are tried for one wait.
const mostPlans = 256

// plan is one way for a request to start. There is one for each assignment of
// Kueue flavors to its pod sets, and just one where no flavor is to be chosen.
type plan struct {
	plain *gang // on its nodes, with no regard to pod affinity
	ruled *gang // with it
	asks  []ask
}

// option is the flavors that one pod set could be given, one from each resource group.
type option struct {
	quotas []fleet.Quota
	nodes  *nodeSet
}

func (d *diagnoser) addPlans(r *request) {
	if len(r.sets) == 0 {
		return
	}
	options := make([][]option, len(r.sets))
	for i, set := range r.sets {
		options[i] = d.optionsFor(r, set)
	}
	var choices [][]option
	choices, r.truncated = product(options, r.truncated)
	for _, choice := range choices {
		nodes := make([]*nodeSet, len(choice))
		for i, o := range choice {
			nodes[i] = o.nodes
		}
		plain := d.gangOf(r, nodes)
		r.plans = append(r.plans, &plan{plain, r.rules.apply(d.cluster, plain, nil), d.asksOf(r, choice)})
	}
}

// product returns the ways to take one item from each list, up to mostPlans, and
// whether there were more or had been before.
func product[T any](lists [][]T, truncated bool) ([][]T, bool) {
	ways := [][]T{nil}
	for _, list := range lists {
		var longer [][]T
		for _, way := range ways {
			for _, item := range list {
				if len(longer) == mostPlans {
					truncated = true
					break
				}
				longer = append(longer, append(slices.Clip(way), item))
			}
		}
		ways = longer
	}
	return ways, truncated
}

func (d *diagnoser) optionsFor(r *request, set fleet.PodSet) []option {
	if !isKueue(r.queue) {
		return []option{{nodes: d.nodesFor(set, set.Flavors, r.queue)}}
	}
	var choices [][]fleet.Quota
	choices, r.truncated = product(resourceGroups(r.queue, charged(set)), r.truncated)

	var usable, unusable []option
	for _, quotas := range choices {
		var flavors []*fleet.Flavor
		for _, quota := range quotas {
			if quota.Flavor != nil {
				flavors = append(flavors, quota.Flavor)
			}
		}
		if nodes := d.nodesFor(set, flavors, nil); nodes.size > 0 && mayHave(r.queue, set, flavors) {
			usable = append(usable, option{quotas, nodes})
		} else {
			unusable = append(unusable, option{quotas, d.nodeSet(newBitmap(len(d.nodes)))})
		}
	}
	if len(usable) == 0 {
		return unusable
	}
	return usable
}

// resourceGroups returns the flavors of each of a ClusterQueue's resource groups that covers one of the resources.
func resourceGroups(pool *fleet.Pool, resources fleet.Resources) [][]fleet.Quota {
	var groups [][]fleet.Quota
	index := map[int]int{}
	for _, quota := range pool.Quotas {
		for resource := range quota.Limits[fleet.LimitNominal] {
			if resources[resource] > 0 {
				i := memo(index, quota.Group, func() int {
					groups = append(groups, nil)
					return len(groups) - 1
				})
				groups[i] = append(groups[i], quota)
				break
			}
		}
	}
	return groups
}

// mayHave reports whether Kueue would give a pod set these flavors.
func mayHave(queue *fleet.Pool, set fleet.PodSet, flavors []*fleet.Flavor) bool {
	for _, flavor := range flavors {
		tolerations := slices.Concat(set.Shape.Tolerations, flavor.Tolerations)
		for _, taint := range flavor.NodeTaints {
			if repels(taint, tolerations) {
				return false
			}
		}
	}
	for _, rule := range set.Topology {
		hasLevel := func(f *fleet.Flavor) bool { return f != nil && slices.Contains(f.TopologyLevels, rule.Level) }
		// Where no flavor seems to have the level, the Topologies may just be unreadable: the rule's domains decide.
		known := slices.ContainsFunc(queue.Quotas, func(q fleet.Quota) bool { return hasLevel(q.Flavor) })
		if known && len(flavors) > 0 && !slices.ContainsFunc(flavors, hasLevel) {
			return false
		}
	}
	return true
}

// charged returns what a pod set counts against quota.
func charged(set fleet.PodSet) fleet.Resources {
	total := fleet.Resources{fleet.ResourcePods: int64(set.Count)}
	if set.Charged != nil {
		maps.Copy(total, set.Charged)
		return total
	}
	for resource, each := range set.Shape.Requests {
		total[resource] = times(set.Count, each)
	}
	return total
}

func (d *diagnoser) asksOf(r *request, choice []option) []ask {
	if r.queue == nil {
		return nil
	}
	values := map[accountKey]int64{}
	for i, set := range r.sets {
		for resource, value := range charged(set) {
			if key, counts := r.accountFor(resource, set, choice[i].quotas); counts && value > 0 {
				values[key] = plus(values[key], min(value, unlimited))
			}
		}
	}
	own := fleet.Resources{}
	if !isKueue(r.queue) {
		for _, w := range d.wants(r.bound, allAmounts) {
			own[w.resource] = w.total
		}
		r.askForMinimum(values, own)
	}

	var asks []ask
	for key, value := range values {
		if value > 0 {
			asks = append(asks, ask{d.quotas.account(key), value, own[key.resource]})
		}
	}
	slices.SortFunc(asks, func(a, b ask) int {
		return cmp.Or(compareResources(a.resource, b.resource), cmp.Compare(a.flavor, b.flavor))
	})
	return asks
}

// askForMinimum takes in Volcano's minResources: the queue tests it before it
// lets a group in, and it is the true total of a guess.
func (r *request) askForMinimum(values map[accountKey]int64, own fleet.Resources) {
	guessed := slices.ContainsFunc(r.sets, func(set fleet.PodSet) bool { return set.Guessed })
	for resource, minimum := range r.minimum {
		key, rest := accountKey{pool: r.queue, resource: resource}, min(minimum, unlimited)-own[resource]
		if guessed || !r.letIn && rest > values[key] {
			values[key] = rest
		}
	}
}

// accountFor returns the account that a resource of a pod set counts against, if it counts.
func (r *request) accountFor(resource string, set fleet.PodSet, quotas []fleet.Quota) (accountKey, bool) {
	key := accountKey{pool: r.queue, resource: resource}
	if !isKueue(r.queue) {
		return key, true
	}
	for _, quota := range quotas {
		if _, covered := quota.Limits[fleet.LimitNominal][resource]; covered {
			key.flavor = flavorName(quota.Flavor)
			return key, true
		}
	}
	// Kueue refuses a resource that the queue has no quota for, unless its
	// configuration, which cannot be read, excludes or renames that resource.
	key.flavor = noFlavor
	if resource == r.uncovered {
		return key, true
	}
	return key, fleet.IsGPUResource(resource) && (set.Charged != nil || !isDRA(resource) && !mayRename(r.queue))
}

// noFlavor names an account that has no quota and can borrow none. No flavor can have this name.
const noFlavor = "-"

// mayRename reports whether a queue has quota for something that GPUs could be counted as.
func mayRename(queue *fleet.Pool) bool {
	for _, quota := range queue.Quotas {
		for resource := range quota.Limits[fleet.LimitNominal] {
			if !isHostResource(resource) && !inBytes(resource) && !fleet.IsGPUResource(resource) {
				return true
			}
		}
	}
	return false
}

// uncoveredResource reads Kueue's "resource R unavailable in ClusterQueue".
func uncoveredResource(message string) string {
	before, _, found := strings.Cut(message, " unavailable in ClusterQueue")
	if !found {
		return ""
	}
	return before[strings.LastIndexByte(before, ' ')+1:]
}

// compareResources puts GPUs first, as they are what people ask about.
func compareResources(a, b string) int {
	if gpu := fleet.IsGPUResource(a); gpu != fleet.IsGPUResource(b) {
		if gpu {
			return -1
		}
		return 1
	}
	return cmp.Compare(a, b)
}
