package fit

import (
	"slices"

	"github.com/gputally/gputally/internal/fleet"
)

// finding is the verdict on a request as if nobody else waited.
type finding struct {
	cause          Cause
	detail, remedy string
	plan           *plan // the one that comes nearest to starting; nil if there is none
	fits           bool  // it would start now
	lasting        bool  // no workload's release can help
}

// statedFinding returns a cause that the workload's own objects state, if there is one.
func statedFinding(wait *fleet.Wait) (finding, bool) {
	switch {
	case wait.Starting:
		return finding{cause: Starting, detail: "its pods have their nodes, and do not run yet", remedy: "see the pods' events and logs"}, true
	case wait.Gate != "":
		return finding{cause: Gated, detail: "held by " + wait.Gate, remedy: "look at the controller behind " + wait.Gate}, true
	case wait.QueueClosed != "":
		return finding{cause: QueueClosed, detail: wait.QueueClosed, remedy: "open or create the queue, or submit to another"}, true
	}
	return finding{}, false
}

// judgeRequest lets the most hopeful plan decide, since a workload needs only one.
func (d *diagnoser) judgeRequest(r *request) finding {
	best := undecided("its pods are not known, or come in too many shapes to tell")
	if len(r.plans) == 0 && r.incomplete {
		best = finding{cause: GangIncomplete}
	}
	for i, p := range r.plans {
		f := d.judgePlan(r, p)
		if f.plan = p; i == 0 || f.hope() > best.hope() {
			best = f
		}
	}
	if r.truncated && !best.fits {
		return undecided("it has too many combinations of flavors to try them all")
	}
	return best
}

func undecided(why string) finding { return finding{cause: Other, detail: why} }

func (f finding) hope() int {
	order := []Cause{TooLarge, Constraints, Quota, GangIncomplete, Capacity, Fragmentation, HostResources, UnavailableNodes, Other}
	hope := 2 * slices.Index(order, f.cause)
	if f.fits || f.cause == Constraints && !f.lasting {
		hope++
	}
	return hope
}

// judgePlan returns the first cause that is proven to apply.
func (d *diagnoser) judgePlan(r *request, p *plan) finding {
	if r.queue != nil && r.queue.Remote {
		return d.judgeRemote(p)
	}
	if f, never := d.neverStarts(r, p); never {
		f.lasting = true
		return f
	}
	plain := d.onNodesInService(p.plain)
	now := d.now.judge(d.onNodesInService(p.ruled))
	if now == no && d.now.judge(plain) == yes {
		return keptOut(r.rules)
	}
	short, over := d.book.overLimit(p.asks, r.letIn)
	if !over && now == yes && r.podsExist {
		short, over = d.book.overShare(p.asks, true)
	}
	switch {
	case over && r.letIn:
		return d.overQuota(short, reservations{})
	case over:
		return d.overQuota(short, d.reserved(short.at.accountKey))
	case r.incomplete:
		return finding{cause: GangIncomplete}
	case now == yes:
		return finding{cause: Other, fits: true, detail: "its nodes have room for it, and no limit that can be seen stops it"}
	case now == no && d.now.judge(p.ruled) == yes:
		return memo(d.outages, p.ruled, func() finding { return d.outOfService(p.ruled) })
	}
	return memo(d.lacks, plain, func() finding { return d.lackOfRoom(plain) })
}

// judgeRemote goes by quota alone, since the nodes are in another cluster.
func (d *diagnoser) judgeRemote(p *plan) finding {
	f := undecided("its queue has room for it, and sends its work to other clusters")
	if short, over := d.quotas.overCeiling(p.asks); over {
		f = d.largerThanQueue(short)
	} else if short, over := d.book.overLimit(p.asks, false); over {
		f = d.overQuota(short, reservations{})
	}
	f.lasting = true
	return f
}

func (d *diagnoser) neverStarts(r *request, p *plan) (finding, bool) {
	whole := r.rules.onEmptyNodes().apply(d.cluster, p.plain, nil)
	if len(r.bound) > 0 {
		whole = d.gang(slices.Concat(whole.parts, r.bound), whole.ties)
	}
	if anywhere := d.anywhere(whole); d.empty.judge(anywhere) == no {
		return d.largerThanFleet(anywhere), true
	}
	if short, over := d.quotas.overCeiling(p.asks); over {
		return d.largerThanQueue(short), true
	}
	if d.empty.judge(whole) != no {
		return finding{}, false
	}
	if len(r.bound) == 0 && d.empty.judge(p.plain) == yes {
		return keptOut(r.rules.onEmptyNodes()), true
	}
	return d.constrained(r, whole), true
}

// lackOfRoom tells why a gang does not fit its schedulable nodes now.
func (d *diagnoser) lackOfRoom(g *gang) finding {
	if d.now.judge(g) == no {
		if w, scarce := d.now.scarcity(g, gpuAmounts); scarce {
			return d.tooFewGPUs(w)
		}
		switch d.now.judge(d.withoutHost(g)) {
		case yes:
			return d.lacksHost(g)
		case no:
			return d.scattered(g)
		case unsure:
		}
	}
	if g.guessed() {
		return undecided("its nodes have enough free GPUs in total, and its pods, which would tell more, do not exist yet")
	}
	return undecided("no way to place its pods was found, and none was ruled out")
}
