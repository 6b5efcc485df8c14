package fit

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gputally/gputally/internal/fleet"
)

// misfit describes why a gang does not fit a view whose nodes are all empty.
func (d *diagnoser) misfit(g *gang, nodes string) string {
	for _, p := range g.parts {
		for _, a := range p.amounts {
			s := d.empty.supply(p.nodes, a.resource)
			switch {
			case s.total == 0:
				return fmt.Sprintf("needs %s; none of %s has any", quantity(a.resource, times(p.count, a.value)), nodes)
			case s.most < a.value && !p.guessed:
				return fmt.Sprintf("needs %s on one node; the largest of %s has %s", quantity(a.resource, a.value), nodes, number(a.resource, s.most))
			case largestSlot(p.demand) > s.mostMemory && s.mostMemory > 0:
				return fmt.Sprintf("needs %d of vGPU memory on one card; the largest card of %s has %d", largestSlot(p.demand), nodes, s.mostMemory)
			}
		}
	}
	for _, w := range d.wants(g.parts, allAmounts) {
		if s := d.empty.supply(w.nodes, w.resource); s.total < w.total {
			return fmt.Sprintf("needs %s; %s have %s in all", quantity(w.resource, w.total), nodes, number(w.resource, s.total))
		}
	}
	return fmt.Sprintf("needs %s; %s could not take that even if they were empty", d.layout(g), nodes)
}

func largestSlot(d *demand) (memory int64) {
	for _, slot := range d.slots {
		memory = max(memory, slot.Memory)
	}
	return memory
}

// layout writes how a gang wants its GPUs: "4 pods of 8 GPUs in one rack".
func (d *diagnoser) layout(g *gang) string {
	var wishes []string
	total := 0
	for _, p := range g.parts {
		if len(p.gpus) > 0 {
			if total++; total <= 3 {
				wishes = append(wishes, wish(p, p.gpus[0]))
			}
		}
	}
	text := listed(wishes, total)
	if total == 0 {
		text = "room for its pods"
	}
	if len(g.ties) > 0 {
		return text + " in one " + g.ties[0].domains.name
	}
	for _, p := range g.parts {
		if len(p.slices) > 0 {
			return fmt.Sprintf("%s, each %d pods in one %s", text, p.slices[0].size, p.slices[0].domains.name)
		}
	}
	return text
}

func (d *diagnoser) largerThanFleet(g *gang) finding {
	return finding{cause: TooLarge, detail: d.misfit(g, "the fleet's nodes"), remedy: "ask for less, or add nodes that are large enough"}
}

func (d *diagnoser) constrained(r *request, g *gang) finding {
	for i, set := range r.sets {
		if rule := d.excludingRule(r, set, g.parts[i]); rule != "" {
			return finding{cause: Constraints, detail: rule, remedy: "change that rule, or add nodes that meet it"}
		}
	}
	return finding{
		cause: Constraints, detail: d.misfit(g, "the nodes that it may use"),
		remedy: "ask for less, or loosen its selectors, tolerations or topology",
	}
}

// excludingRule names the rule that leaves a pod set no node of the kind it needs, if one does.
func (d *diagnoser) excludingRule(r *request, set fleet.PodSet, p part) string {
	kind, nodes := "node", d.everywhere.bitmap
	if len(p.gpus) > 0 {
		kind, nodes = "GPU node", d.offering(p.gpus[0])
	}
	excludes := func(allowed bitmap) bool {
		nodes = nodes.and(allowed)
		return nodes.next(0) < 0
	}
	if nodes.and(p.nodes.bitmap).next(0) >= 0 {
		return ""
	}
	for _, key := range slices.Sorted(maps.Keys(set.Shape.NodeSelector)) {
		if value := set.Shape.NodeSelector[key]; excludes(d.labelled(map[string]string{key: value})) {
			return fmt.Sprintf("its node selector %s=%s leaves it no %s", key, value, kind)
		}
	}
	if excludes(d.affine(set.Shape.Affinity)) {
		return "its node affinity leaves it no " + kind
	}
	if isKueue(r.queue) {
		return fmt.Sprintf("no flavor of queue %s has a %s that suits its selectors, tolerations and topology", r.queue.Name, kind)
	}
	for _, group := range d.selections.taints {
		if len(set.Flavors) == 0 && !set.Guessed && group.keepsOff(set.Shape.Tolerations, set.Shape.Requests) && excludes(d.everywhere.without(group.nodes)) {
			return fmt.Sprintf("it does not tolerate the taint %s, which leaves it no %s", group.taint.ToString(), kind)
		}
	}
	if r.queue != nil && r.queue.NodeNames != nil && excludes(d.nodeGroups(r.queue)) {
		return fmt.Sprintf("the node groups of queue %s leave it no %s", r.queue.Name, kind)
	}
	return "its flavor, topology or pod affinity leaves it no " + kind
}

func (d *diagnoser) offering(a amount) bitmap {
	return memo(d.offers, a.resource, func() bitmap {
		nodes := newBitmap(len(d.nodes))
		for node := range d.nodes {
			if d.empty.free(node, a.resource, a.column) > 0 {
				nodes.set(node)
			}
		}
		return nodes
	})
}

func keptOut(rules *podRules) finding {
	f := finding{cause: Constraints, detail: "it would fit, but its pod affinity rules allow no way to place its pods", remedy: "change the rule, or add nodes"}
	switch {
	case slices.ContainsFunc(rules.near, func(p presence) bool { return len(p.pods) == 0 }):
		f.detail, f.remedy = "its pod affinity matches no pod on any node", "start the pod that it must be near, or change the rule"
	case len(rules.far) > 0:
		var names []string
		for _, pod := range rules.far[0].pods[:min(len(rules.far[0].pods), 2)] {
			names = append(names, pod.Namespace+"/"+pod.Name)
		}
		f.detail = "it would fit, but pod anti-affinity keeps it away from " + listed(names, len(rules.far[0].pods))
		f.remedy = "change the rule, or move those pods"
	case len(rules.near) > 0:
		f.detail = "it would fit, but not in the same " + rules.near[0].domains.name + " as the pods that its affinity names"
	}
	return f
}

func (d *diagnoser) outOfService(g *gang) finding {
	defer d.now.undo(d.now.mark())
	d.now.place(g)
	var names, described []string
	down := slices.DeleteFunc(d.now.editedSince(0), d.schedulable.has)
	for _, i := range down[:min(len(down), 3)] {
		node, state := d.nodes[i], " (cordoned)"
		if !node.Ready {
			state = " (not Ready)"
		}
		names, described = append(names, node.Name), append(described, node.Name+state)
	}
	return finding{
		cause:  UnavailableNodes,
		detail: fmt.Sprintf("needs %s, and would fit with %s", d.layout(g), listed(described, len(down))),
		remedy: "bring " + listed(names, len(down)) + " back into service",
	}
}

func (d *diagnoser) tooFewGPUs(w want) finding {
	s, nodes := d.now.supply(w.nodes, w.resource), count(d.nodeSet(w.nodes.and(d.offering(amount{w.resource, d.columns[w.resource], 1}))).size, "node")
	if s.total >= w.total {
		memory, cores := w.slotTotals(s)
		return finding{
			cause:  Capacity,
			detail: fmt.Sprintf("needs %d of vGPU memory and %d cores; its %s in service can give %d and %d", memory, cores, nodes, s.memory, s.cores),
			remedy: "free vGPU slots on its nodes, or add nodes",
		}
	}
	return finding{
		cause:  Capacity,
		detail: fmt.Sprintf("needs %s; %s on its %s in service", quantity(w.resource, w.total), areFree(s.total), nodes),
		remedy: fmt.Sprintf("free or add %s on its nodes", quantity(w.resource, w.total-s.total)),
	}
}

func (d *diagnoser) spokenFor(w want) finding {
	return finding{
		cause: Capacity,
		detail: fmt.Sprintf("needs %s; %s on its nodes, which is no more than the workloads ahead of it want",
			quantity(w.resource, w.total), areFree(d.now.supply(w.nodes, w.resource).total)),
		remedy: "free or add GPUs on its nodes, or raise its priority",
	}
}

// lacksHost names the resource that most often limits a part on the nodes where its GPUs fit.
func (d *diagnoser) lacksHost(g *gang) finding {
	f := finding{
		cause:  HostResources,
		detail: "its GPUs are free, but those nodes lack the CPU, memory or pod slots for all its pods",
		remedy: "ask for less, or move other pods off those nodes",
	}
	for _, p := range g.parts {
		if d.now.judge(d.gang([]part{{class: p.class, count: p.count}}, nil)) != no {
			continue
		}
		gpus := d.gpusOnly(p.demand)
		limited, most := map[amount]int{}, map[amount]int64{}
		for node := range p.nodes.all() {
			if room := d.now.roomOn(gpus, node); room > 0 && room > d.now.roomOn(p.demand, node) {
				limit, _ := d.now.tightest(p.demand, node)
				limited[limit]++
				most[limit] = max(most[limit], d.now.free(node, limit.resource, limit.column))
			}
		}
		worst := slices.MaxFunc(p.amounts, func(a, b amount) int { return limited[a] - limited[b] })
		if limited[worst] == 0 {
			continue
		}
		f.detail = fmt.Sprintf("its GPUs are free, but it needs %s; on %s that it could use, the most that is free is %s",
			wish(p, worst), count(limited[worst], "node"), number(worst.resource, most[worst]))
		f.remedy = "move other pods off those nodes"
		if most[worst] > 0 {
			f.remedy = fmt.Sprintf("ask for less than %s a pod, or %s", quantity(worst.resource, worst.value), f.remedy)
		}
		break
	}
	return f
}

func (d *diagnoser) scattered(g *gang) finding {
	f := finding{cause: Fragmentation, detail: "needs " + d.layout(g), remedy: "pack other workloads onto fewer nodes, or use smaller pods"}
	wants := d.wants(g.parts, gpuAmounts)
	if len(wants) == 0 {
		return f
	}
	w := wants[0]
	s, first := d.now.supply(w.nodes, w.resource), w.parts[0]
	if s.memory > 0 && g.level() == nil {
		f.detail += "; enough vGPU memory and cores are free, but on too few of a node's cards"
		if slot := largestSlot(first.demand); slot > s.mostMemory {
			f.detail = fmt.Sprintf("needs %d of vGPU memory on one card; %d is free, at most %d on any card", slot, s.memory, s.mostMemory)
		}
		f.remedy = "pack other workloads onto fewer cards, or ask for smaller slots"
		return f
	}
	f.detail += "; " + areFree(s.total)
	switch level := g.level(); {
	case s.most < first.of(w.resource):
		f.detail += fmt.Sprintf(", at most %d on any node", s.most)
	case level != nil && len(g.ties) == 0 && len(first.slices) > 0:
		groups := 0
		for _, pods := range d.roomByDomain(first, level) {
			groups += pods / first.slices[0].size
		}
		f.detail += ", with room for " + count(groups, "such group")
		f.remedy = fmt.Sprintf("bring the free GPUs together within each %s, or use smaller groups", level.name)
	case level != nil:
		f.detail += fmt.Sprintf(", with room for at most %s in any one", count(slices.Max(d.roomByDomain(first, level)), "such pod"))
		f.remedy = fmt.Sprintf("make room within one %s, or prefer that topology instead of requiring it", level.name)
	case len(w.parts) == 1:
		f.detail += ", with room for " + count(d.roomByDomain(first, nil)[0], "such pod")
	default:
		f.detail += ", but not on the right nodes"
	}
	return f
}

// roomByDomain counts the pods of a part whose GPUs fit in each domain. Nodes in
// none come first; with no level, that is all of them.
func (d *diagnoser) roomByDomain(p part, level *domains) []int {
	gpus, pods := d.gpusOnly(p.demand), make([]int, 1)
	if level != nil {
		pods = make([]int, 1+len(level.members))
	}
	for node := range p.nodes.all() {
		i := 0
		if level != nil {
			i = 1 + level.of[node]
		}
		pods[i] += d.now.roomOn(gpus, node)
	}
	return pods
}
