package fit

import (
	"cmp"
	"slices"
	"sort"

	"github.com/gputally/gputally/internal/fleet"
)

const (
	// mostSingles is how many candidates are tried alone, before sets of them.
	mostSingles = 16
	// mostMisses is how many holders whose release frees no quota are tried for one wait.
	mostMisses = 256
)

// blockerSearch serves the line in order. A waiter that starts, with blockers or
// without, uses up room and quota; what its blockers free beyond that goes to nobody.
type blockerSearch struct {
	holders
	*diagnoser
	state state
	// hope is state with every holder released that is not promised yet. What does not fit there has no blockers.
	hope     state
	hopeless map[*gang]bool
	failed   map[*request]bool
	alike    map[supplyKey]bool // whether the DRA devices on some nodes are all of one kind
}

func (d *diagnoser) findBlockers(line []*waiter, releasable func(*fleet.Workload) bool) {
	holders, all := d.holders(releasable)
	if len(all) == 0 {
		return
	}
	b := &blockerSearch{
		holders: holders, diagnoser: d, state: d.presentState(), hope: d.presentState(),
		hopeless: map[*gang]bool{}, failed: map[*request]bool{}, alike: map[supplyKey]bool{},
	}
	b.hope.view.ranking = b.cheapestNodes
	for _, h := range all {
		b.hope.book.post(h.entries, -1)
	}
	b.hope.book.edits = nil
	for node := range d.nodes {
		b.refreshHope(node)
	}

	// At equal priority, a workload that has not started comes before one that only wants to grow.
	line = slices.Clone(line)
	started := func(w *waiter) int { return min(max(w.RunningPods, 0), 1) }
	slices.SortStableFunc(line, func(a, b *waiter) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(started(a), started(b)))
	})
	for _, w := range line {
		if w.contends && w.behind == nil && !b.failed[w.request] {
			b.serve(w)
		}
	}
}

func (b *blockerSearch) refreshHope(node int) {
	row := b.state.view.rows[node]
	if len(b.byNode[node]) > 0 {
		row = slices.Clone(row)
	}
	for _, s := range b.byNode[node] {
		if !s.promised {
			s.addTo(row, 1)
		}
	}
	b.hope.view.rows[node] = row
}

func (b *blockerSearch) serve(w *waiter) {
	r, self := w.request, b.byWorkload[w.Workload]
	if self != nil && self.promised {
		return
	}
	spared := b.spare(r, self)
	defer func() {
		for _, h := range spared {
			h.spared = false
		}
	}()
	for _, p := range r.plans {
		if set, starts := b.blockersFor(w, p, spared); starts {
			b.promise(w, p, set)
			return
		}
	}
	b.failed[r] = self == nil
}

// spare takes out of the running the waiter itself, and the holders of pods that it must be near.
func (b *blockerSearch) spare(r *request, self *holder) []*holder {
	var spared []*holder
	add := func(h *holder) {
		if h != nil && h.available() {
			h.spared, spared = true, append(spared, h)
		}
	}
	add(self)
	for _, near := range r.rules.near {
		for _, pod := range near.pods {
			add(b.byPod[pod.Pod])
		}
	}
	return spared
}

// blockersFor finds holders whose release lets a plan start, and leaves them released.
func (b *blockerSearch) blockersFor(w *waiter, p *plan, spared []*holder) (set []*holder, starts bool) {
	r := w.request
	if _, over := b.hope.book.overLimit(p.asks, r.letIn); over {
		return nil, false
	}
	g := b.onNodesInService(r.rules.apply(b.cluster, p.plain, b.podsOf((*holder).available)))
	if b.hopeless[g] {
		return nil, false
	}
	if !b.places(r, p) {
		if !b.knownWell(r, p) {
			return nil, false
		}
		if set = b.inTheWay(r, g, spared); len(set) == 0 {
			return nil, false
		}
	} else if w.Cause == Other {
		return nil, true // whatever holds it back, it is no holder
	}

	start := b.state.mark()
	b.setReleased(set, true)
	set = b.releaseForQuota(r, p, set)
	if !b.starts(r, p) {
		b.reset(start, set)
		return nil, false
	}
	return b.prune(r, p, start, set), true
}

// podsOf returns a test for the pods of some holders.
func (b *blockerSearch) podsOf(which func(*holder) bool) func(*fleet.Pod) bool {
	return func(pod *fleet.Pod) bool {
		h := b.byPod[pod]
		return h != nil && which(h)
	}
}

func (b *blockerSearch) currentGang(r *request, p *plan) *gang {
	if len(r.rules.far) == 0 {
		return b.onNodesInService(p.ruled)
	}
	return b.onNodesInService(r.rules.apply(b.cluster, p.plain, b.podsOf(func(h *holder) bool { return h.released })))
}

func (b *blockerSearch) places(r *request, p *plan) bool {
	return b.state.view.try(b.currentGang(r, p)) == yes
}

func (b *blockerSearch) shortfall(r *request, p *plan) (shortfall, bool) {
	if short, over := b.state.book.overLimit(p.asks, r.letIn); over {
		return short, true
	}
	return b.state.book.overShare(p.asks, r.podsExist)
}

func (b *blockerSearch) starts(r *request, p *plan) bool {
	_, short := b.shortfall(r, p)
	return !short && b.places(r, p)
}

// knownWell reports whether room that is made for a plan is sure to suit it.
func (b *blockerSearch) knownWell(r *request, p *plan) bool {
	if r.rules.partial || p.plain.guessed() {
		return false
	}
	// The selectors of a DRA claim cannot be evaluated, so the devices must all be alike.
	for _, w := range b.wants(p.plain.parts, gpuAmounts) {
		if isDRA(w.resource) && !memo(b.alike, supplyKey{w.nodes, w.resource}, func() bool { return b.devicesAlike(w) }) {
			return false
		}
	}
	return true
}

func (c *cluster) devicesAlike(w want) bool {
	kinds := map[[2]string]bool{}
	for node := range w.nodes.all() {
		for _, device := range c.nodes[node].Devices {
			if draResource(device) == w.resource {
				kinds[[2]string{device.Model, device.Profile.Name}] = true
			}
		}
	}
	return len(kinds) <= 1
}

// inTheWay places a gang as if all holders were gone, and returns those on the
// nodes that it took, or that keep it off them.
func (b *blockerSearch) inTheWay(r *request, g *gang, spared []*holder) []*holder {
	defer b.hope.undo(b.hope.mark())
	for _, h := range spared {
		b.hope.release(h, -1)
	}
	mark := b.hope.view.mark()
	if b.hope.view.place(g) != yes {
		b.hopeless[g] = len(spared) == 0
		return nil
	}
	nodes := b.hope.view.editedSince(mark)
	var set []*holder
	for _, node := range nodes {
		for _, s := range b.byNode[node] {
			set = append(set, s.holder)
		}
	}
	for _, far := range r.rules.far {
		taken := far.domains.around(nodes)
		for _, pod := range far.pods {
			if h := b.byPod[pod.Pod]; h != nil && taken.has(pod.node) {
				set = append(set, h)
			}
		}
	}
	set = slices.DeleteFunc(set, func(h *holder) bool { return !h.available() })
	slices.SortFunc(set, byRank)
	return slices.Compact(set)
}

func byRank(a, b *holder) int { return a.rank - b.rank }

// cheapestNodes orders the nodes on which a class could fit by the holders that
// must go for its first pod there: their number, then their GPUs.
func (b *blockerSearch) cheapestNodes(cl *class) []int {
	const nodeBits, gpuBits = 24, 24
	var keys []int
	var row []int64
	for node := range cl.nodes.all() {
		if !b.hope.view.edited[node] && b.hope.view.roomOn(cl.demand, node) == 0 {
			continue
		}
		var count, gpus int64
		row = append(row[:0], b.state.view.rows[node]...)
		if b.room(cl.demand, node, row) == 0 {
			count, gpus = b.price(cl.demand, node, row)
		}
		keys = append(keys, int(count<<gpuBits|min(gpus, 1<<gpuBits-1))<<nodeBits|node)
	}
	slices.Sort(keys)
	for i := range keys {
		keys[i] &= 1<<nodeBits - 1
	}
	return keys
}

// price estimates how many holders, with how many GPUs, must leave a node for one pod. It spoils the row.
func (b *blockerSearch) price(d *demand, node int, row []int64) (count, gpus int64) {
	for _, s := range b.byNode[node] {
		if !s.promised {
			s.addTo(row, 1)
			if b.room(d, node, row) > 0 {
				return 1, s.gpus
			}
			s.addTo(row, -1)
		}
	}
	for _, s := range slices.Backward(b.byNode[node]) {
		if !s.promised && b.room(d, node, row) == 0 {
			s.addTo(row, 1)
			count, gpus = count+1, plus(gpus, s.gpus)
		}
	}
	return count, gpus
}

func (b *blockerSearch) setReleased(set []*holder, released bool) {
	sign := int64(-1)
	if released {
		sign = 1
	}
	for _, h := range set {
		h.released = released
		b.state.release(h, sign)
	}
}

func (b *blockerSearch) reset(start stateMark, set []*holder) {
	b.state.undo(start)
	for _, h := range set {
		h.released = false
	}
}

// releaseForQuota releases more holders until the plan's quota suffices, those
// nearest to its queue first.
func (b *blockerSearch) releaseForQuota(r *request, p *plan, set []*holder) []*holder {
	short, over := b.shortfall(r, p)
	for misses := 0; over; {
		before, was := len(set), short
		for a := was.account; a != nil && over && short.ask == was.ask; a = a.parent {
			for h := range bestFirst(b.byPool[a.pool], short) {
				if !h.available() || h.released {
					continue
				}
				if b.releaseIfItHelps(r, h, short) {
					set = append(set, h)
					if short, over = b.shortfall(r, p); !over || short.ask != was.ask {
						break
					}
				} else if misses++; misses > mostMisses {
					return set
				}
			}
		}
		if len(set) == before {
			break
		}
	}
	return set
}

// bestFirst yields leftovers, then the smallest holder that covers a shortfall, then ever smaller ones, and last the larger.
func bestFirst(list []*holder, short shortfall) func(func(*holder) bool) {
	lacking := int64(1)
	if fleet.IsGPUResource(short.resource) {
		lacking = short.value - short.left
	}
	atLeast := func(cost int64) int {
		return sort.Search(len(list), func(i int) bool { return list[i].cost() >= cost })
	}
	return func(yield func(*holder) bool) {
		working, covering := atLeast(1), atLeast(max(lacking, 1))
		for _, part := range [][]*holder{list[:working], list[covering:]} {
			for _, h := range part {
				if !yield(h) {
					return
				}
			}
		}
		for _, h := range slices.Backward(list[working:covering]) {
			if !yield(h) {
				return
			}
		}
	}
}

func (b *blockerSearch) releaseIfItHelps(r *request, h *holder, short shortfall) bool {
	left := func() int64 {
		if short.fair {
			return b.state.book.leftOfShare(short.ask, r.podsExist)
		}
		left, _ := b.state.book.left(short.account, r.letIn)
		return left
	}
	before, mark := left(), b.state.mark()
	b.setReleased([]*holder{h}, true)
	if left() > before {
		return true
	}
	b.reset(mark, []*holder{h})
	return false
}

// prune drops the needless members of a released set that lets a plan start.
func (b *blockerSearch) prune(r *request, p *plan, start stateMark, set []*holder) []*holder {
	slices.SortFunc(set, byRank)
	if len(set) > 1 {
		b.reset(start, set)
		for i := range set[:min(len(set), mostSingles)] {
			if b.setReleased(set[i:i+1], true); b.starts(r, p) {
				return set[i : i+1]
			}
			b.reset(start, set[i:i+1])
		}
		b.setReleased(set, true)
	}
	// The small ones go first, so that few remain; leftovers, which cost nothing, last.
	working := sort.Search(len(set), func(i int) bool { return set[i].cost() > 0 })
	return slices.DeleteFunc(slices.Concat(set[working:], set[:working]), func(h *holder) bool {
		mark := b.state.mark()
		if b.setReleased([]*holder{h}, false); b.starts(r, p) {
			return true
		}
		b.state.undo(mark)
		h.released = true
		return false
	})
}

// promise gives a waiter its blockers, which are released, and the room that it needs.
func (b *blockerSearch) promise(w *waiter, p *plan, set []*holder) {
	b.state.view.place(b.currentGang(w.request, p))
	b.state.charge(w.request, p)
	nodes := b.state.view.editedSince(0)
	b.state.keep()
	for _, h := range set {
		h.promised, h.released = true, false
		w.Blockers = append(w.Blockers, h.Workload)
	}
	for _, node := range nodes {
		b.refreshHope(node)
	}
	b.hope.charge(w.request, p)
	b.hope.book.keep()
	slices.SortFunc(w.Blockers, func(a, b *fleet.Workload) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
}
