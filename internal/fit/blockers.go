package fit

import (
	"cmp"
	"slices"

	"github.com/gputally/gputally/internal/fleet"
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
	started := func(w *waiter) int {
		if w.State == fleet.WorkloadWaiting {
			return 0
		}
		return 1
	}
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
	slices.SortFunc(w.Blockers, func(a, b *fleet.Workload) int { return a.Compare(b.WorkloadKey) })
}
