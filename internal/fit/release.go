package fit

import (
	"slices"
	"sort"

	"github.com/gputally/gputally/internal/fleet"
)

const (
	// mostSingles is how many candidates are tried alone, before sets of them.
	mostSingles = 16
	// mostCandidates is how many holders may be in the way of one wait. To show
	// that each of more is needed would take long, and the list would help nobody.
	mostCandidates = 1024
)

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
	if len(set) > mostCandidates || !b.starts(r, p) {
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
	if r.shutOut != nil {
		short := *r.shutOut
		if short.left = b.left(r, short); short.left < short.value {
			return short, true
		}
	}
	return b.state.book.overShare(p.asks, r.podsExist)
}

// left returns what the limit behind a shortfall leaves in the present state.
func (b *blockerSearch) left(r *request, short shortfall) int64 {
	switch short.kind {
	case fairShare:
		return b.state.book.leftOfShare(short.ask, r.podsExist)
	case overcommit:
		return r.shutOut.left + b.book.usage(short.at).booked - b.state.book.usage(short.at).booked
	default:
		left, _ := b.state.book.left(short.account, r.letIn)
		return left
	}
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
