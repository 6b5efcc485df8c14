package fit

import (
	"iter"
	"slices"
	"sort"

	"github.com/gputally/gputally/internal/fleet"
)

// mostMisses is how many holders whose release frees no quota are tried for one wait.
const mostMisses = 256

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
func bestFirst(list []*holder, short shortfall) iter.Seq[*holder] {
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
	mark := b.state.mark()
	b.setReleased([]*holder{h}, true)
	if b.left(r, short) > short.left {
		return true
	}
	b.reset(mark, []*holder{h})
	return false
}
