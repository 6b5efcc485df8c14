package fit

import (
	"github.com/gputally/gputally/internal/fleet"
)

// relabelLongLines keeps a few stranded GPUs from relabelling a whole line. Each
// workload that waits on host resources or fragmentation lays claim to free GPUs
// on its nodes; one that finds none left waits for capacity.
func (d *diagnoser) relabelLongLines(line []*waiter) {
	claimed := map[string][]int64{} // by resource and node
	cursors := map[supplyKey]int{}  // the first node that may have some unclaimed
	for _, w := range line {
		if w.Cause != HostResources && w.Cause != Fragmentation {
			continue
		}
		for _, want := range d.wants(d.onNodesInService(w.request.finding.plan.plain).parts, gpuAmounts) {
			taken := memo(claimed, want.resource, func() []int64 { return make([]int64, len(d.nodes)) })
			key, column, rest := supplyKey{want.nodes, want.resource}, d.columns[want.resource], want.total
			for node := want.nodes.next(cursors[key]); node >= 0; node = want.nodes.next(node + 1) {
				amount := min(rest, d.now.free(node, want.resource, column)-taken[node])
				taken[node], rest, cursors[key] = taken[node]+amount, rest-amount, node
				if rest == 0 {
					break
				}
			}
			if rest == want.total {
				w.explain(d.spokenFor(want))
			}
		}
	}
}

// state is room and quota together, as the line uses them up.
type state struct {
	view *view
	book *book
}

type stateMark struct{ view, book int }

func (d *diagnoser) presentState() state { return state{d.now.fork(), d.book.fork()} }

func (s state) mark() stateMark { return stateMark{s.view.mark(), s.book.mark()} }

func (s state) undo(m stateMark) {
	s.view.undo(m.view)
	s.book.undo(m.book)
}

func (s state) keep() {
	s.view.keep()
	s.book.keep()
}

// charge posts to the book what a request will count once it has started.
func (s state) charge(r *request, p *plan) {
	for _, a := range p.asks {
		u := usage{held: a.value}
		if !r.letIn {
			u.booked = a.value
		}
		if !r.podsExist {
			u.wanted = a.value
		}
		s.book.post([]entry{{a.account, u}}, 1)
	}
}

// admit starts a request for good, in the first plan that fits.
func (s state) admit(r *request) bool {
	for _, p := range r.plans {
		if _, over := s.book.overLimit(p.asks, r.letIn); !over && s.view.place(s.view.onNodesInService(p.ruled)) == yes {
			s.charge(r, p)
			s.keep()
			return true
		}
	}
	return false
}

// findPriority serves the line in order, to tell which of the workloads that
// would fit now lose their room to those ahead.
func (d *diagnoser) findPriority(line []*waiter) {
	markStrictQueues(line)
	s := d.presentState()
	crowdedOut := map[*request]bool{} // room only shrinks, so a request that failed stays failed
	var admitted int
	for _, w := range line {
		r := w.request
		if !w.contends || !r.finding.fits {
			continue
		}
		if short, over := d.overReserved(w); over {
			w.explain(d.overQuota(short, d.reserved(short.at.accountKey).except(w.Workload)))
			w.contends = false
		} else if w.behind != nil {
			w.explain(behindHead(w.behind, r.queue))
		} else if a, over := d.overcommitted(r); over {
			w.explain(d.fleetReserved(a))
			w.contends = false
		} else if crowdedOut[r] || !s.admit(r) {
			crowdedOut[r] = true
			w.explain(overtaken(admitted))
		} else {
			admitted++
		}
	}
}

// markStrictQueues notes who stands behind the head of a strict FIFO queue.
func markStrictQueues(line []*waiter) {
	heads := map[*fleet.Pool]*fleet.Workload{}
	for _, w := range line {
		queue := w.Wait.Queue
		if queue == nil || !queue.StrictFIFO || w.Wait.LetIn || w.Cause == QueueClosed || w.Cause == Gated {
			continue
		}
		if w.behind = heads[queue]; w.behind == nil {
			heads[queue] = w.Workload
		}
	}
}
