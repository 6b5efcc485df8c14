package fit

import (
	"fmt"

	"github.com/gputally/gputally/internal/fleet"
)

func lacksPods(missing int) finding {
	return finding{
		cause:  GangIncomplete,
		detail: fmt.Sprintf("it is %s short of its minimum", count(missing, "pod")),
		remedy: "create the missing pods, or find what refuses them: often a ResourceQuota or a webhook",
	}
}

func (a *account) name() string {
	if a.kueue && a.pool.IsParent {
		return "cohort " + a.pool.Name
	}
	return "queue " + a.pool.Name
}

func (s shortfall) needs() string {
	text := "needs " + quantity(s.resource, s.value)
	if s.flavor != "" && s.flavor != noFlavor {
		text += " of flavor " + s.flavor
	}
	return text
}

func (d *diagnoser) largerThanQueue(s shortfall) finding {
	if s.flavor == noFlavor {
		return finding{
			cause:  TooLarge,
			detail: fmt.Sprintf("%s; %s has no quota for %s", s.needs(), s.name(), s.resource),
			remedy: fmt.Sprintf("give %s a quota for %s, or submit to another queue", s.pool.Name, s.resource),
		}
	}
	limited := s.at
	if s.kueue { // what a cohort leaves differs from member to member
		limited = s.account
	}
	return finding{
		cause:  TooLarge,
		detail: fmt.Sprintf("%s; %s allows at most %s%s", s.needs(), limited.name(), number(s.resource, s.left), limited.origin()),
		remedy: s.raise(s.value-s.left) + ", or ask for less",
	}
}

// origin tells where a limit comes from, if not from the account's own setting alone.
func (a *account) origin() string {
	switch {
	case a.kueue && a.parent != nil:
		return ", borrowing included"
	case !a.kueue && a.limit < a.capability() && a.limit < a.parent.limit:
		return ", after what is guaranteed to other queues"
	}
	return ""
}

// overQuota describes a shortfall, and the reservations that are part of it.
func (d *diagnoser) overQuota(s shortfall, reserved reservations) finding {
	held := d.book.usage(s.at).held
	if s.kind == fairShare {
		return finding{
			cause: Quota,
			detail: fmt.Sprintf("%s; %s holds %s, and its fair share is %s while other queues want theirs",
				s.needs(), s.name(), number(s.resource, held), number(s.resource, s.left+held)),
			remedy: fmt.Sprintf("raise the weight of %s (now %d), or free %s in it", s.pool.Name, s.pool.Weight, quantity(s.resource, s.value-s.left)),
		}
	}
	left, limit := number(s.resource, max(s.left, 0)), s.at.limit
	if s.kueue && s.at.parent != nil {
		limit = plus(limit, s.at.borrowing)
	}
	detail := fmt.Sprintf("%s; %s has %s left of %s%s", s.needs(), s.at.name(), left, number(s.resource, limit), s.at.origin())
	if s.kueue && s.at != s.account {
		detail = fmt.Sprintf("%s; %s can have %s more, as the rest of what %s shares is in use", s.needs(), s.name(), left, s.at.name())
	}
	if reserved.total > 0 {
		detail += "; " + reserved.describe(s.resource)
	}
	return finding{
		cause: Quota, detail: detail,
		remedy: fmt.Sprintf("%s, or free %s in %s", s.raise(s.value-s.left), quantity(s.resource, s.value-s.left), s.at.name()),
	}
}

func (r reservations) describe(resource string) string {
	largest := r.holders[0]
	name := nameOf(largest.Workload)
	if largest.State == fleet.WorkloadLeftover {
		name += " (a leftover)"
	} else if largest.leftover != "" {
		name += " (its leftover PodGroup " + largest.leftover + ")"
	}
	if len(r.holders) == 1 {
		return fmt.Sprintf("%s has reserved %s", name, number(resource, r.total))
	}
	return fmt.Sprintf("%s have reserved %s", listed([]string{name}, len(r.holders)), number(resource, r.total))
}

// raise names the setting that would allow so much more.
func (s shortfall) raise(by int64) string {
	fromTo := func(setting string, pool *fleet.Pool, from int64) string {
		if !fleet.IsGPUResource(s.resource) {
			setting = s.resource + " " + setting
		}
		return fmt.Sprintf("raise the %s of %s from %s to %s", setting, pool.Name, number(s.resource, from), number(s.resource, plus(from, by)))
	}
	if s.kueue {
		if s.at.parent != nil && s.at.borrowing < unlimited {
			return fromTo("borrowing limit", s.at.pool, s.at.borrowing)
		}
		nominal, _ := s.set(fleet.LimitNominal)
		return fromTo("nominal quota", s.pool, nominal)
	}
	if s.at.limit == s.at.capability() {
		return fromTo("capability", s.at.pool, s.at.limit)
	}
	return fmt.Sprintf("lower the guarantees of the queues beside %s by %s", s.at.pool.Name, quantity(s.resource, by))
}

func behindHead(head *fleet.Workload, queue *fleet.Pool) finding {
	return finding{
		cause:  Priority,
		detail: fmt.Sprintf("it would fit, but queue %s is strict FIFO and %s is ahead", queue.Name, nameOf(head)),
		remedy: fmt.Sprintf("raise its priority, or set the queueingStrategy of %s to BestEffortFIFO", queue.Name),
	}
}

func (d *diagnoser) fleetReserved(s shortfall) finding {
	return finding{
		cause: Priority,
		detail: fmt.Sprintf("it would fit, but %s of the fleet's %s, so Volcano lets no more in",
			d.reserved(s.at.accountKey).describe(s.resource), quantity(s.resource, s.at.limit)),
		remedy: "remove the workloads that have reserved the room, or raise Volcano's overcommit-factor",
	}
}

func backingOff() finding {
	return finding{
		cause:  Other,
		detail: "it would fit, but Kueue has evicted it and keeps it out of line for a while",
		remedy: "wait for the back-off to end, and mend what had it evicted",
	}
}

func overtaken() finding {
	return finding{
		cause:  Priority,
		detail: "it would fit, but that room goes first to workloads ahead of it that can start now",
		remedy: "wait, or raise its priority",
	}
}
