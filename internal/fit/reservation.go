package fit

import (
	"cmp"
	"slices"

	"github.com/gputally/gputally/internal/fleet"
)

// reservations is what workloads hold of an account's quota without using it.
type reservations struct {
	total   int64
	holders []reservation // the largest first
}

type reservation struct {
	*fleet.Workload
	value    int64
	leftover string // the PodGroup, if it is left over
}

func (d *diagnoser) reserved(key accountKey) reservations {
	if d.reservations == nil {
		d.reservations = map[accountKey]reservations{}
		for _, w := range d.snapshot.Workloads {
			for _, charge := range w.Charges {
				d.addReservation(w, charge)
			}
		}
		for _, r := range d.reservations {
			slices.SortStableFunc(r.holders, func(a, b reservation) int { return cmp.Compare(b.value, a.value) })
		}
	}
	return d.reservations[key]
}

func (d *diagnoser) addReservation(w *fleet.Workload, charge fleet.Charge) {
	amounts := charge.Reserved
	if isKueue(charge.Pool) && !slices.ContainsFunc(w.Pods, isBound) {
		amounts = charge.Held
	}
	for resource, value := range amounts {
		if value = min(value, unlimited); value <= 0 || charge.Pool == nil {
			continue
		}
		for a := d.quotas.account(accountKey{charge.Pool, flavorName(charge.Flavor), resource}); a != nil; a = a.parent {
			r := d.reservations[a.accountKey]
			d.reservations[a.accountKey] = reservations{plus(r.total, value), append(r.holders, reservation{w, value, charge.Leftover})}
		}
	}
}

func isBound(pod *fleet.Pod) bool { return pod.Node != "" && !pod.Finished() }

func (r reservations) except(w *fleet.Workload) (others reservations) {
	for _, h := range r.holders {
		if h.Workload != w {
			others = reservations{plus(others.total, h.value), append(others.holders, h)}
		}
	}
	return others
}

// overReserved checks a Volcano group that is let in against what others have
// reserved. That does not stop the scheduler from placing it, so it is the
// cause only where there is no other.
func (d *diagnoser) overReserved(w *waiter) (shortfall, bool) {
	if !w.request.letIn || len(w.request.finding.plan.asks) == 0 {
		return shortfall{}, false
	}
	defer d.book.undo(d.book.mark())
	for _, charge := range w.Charges {
		d.book.post(d.quotas.entries([]fleet.Charge{{Pool: charge.Pool, Reserved: charge.Reserved}}, nil), -1)
	}
	return d.book.overLimit(w.request.finding.plan.asks, false)
}

// overcommitted applies Volcano's overcommit plugin, with its default factor of
// 1.2: it lets no group in while those let in before have reserved too much of the fleet.
func (d *diagnoser) overcommitted(r *request) (shortfall, bool) {
	if r.letIn || isKueue(r.queue) {
		return shortfall{}, false
	}
	for _, a := range r.finding.plan.asks {
		if !fleet.IsGPUResource(a.resource) || r.minimum[a.resource] == 0 {
			continue
		}
		whole := d.quotas.account(a.in(nil))
		reserved := d.reserved(whole.accountKey).total
		left := d.now.supply(d.everywhere, a.resource).total + whole.limit/5 - reserved
		if reserved > 0 && left < a.value {
			return shortfall{ask: a, at: whole, left: left, kind: overcommit}, true
		}
	}
	return shortfall{}, false
}
