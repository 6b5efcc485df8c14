package ledger

import (
	"time"

	"github.com/gputally/gputally/internal/fleet"
)

// judge decides the state of held units.
type judge struct {
	now    time.Time
	window time.Duration
	// outdated says that the holders may have changed unseen. A quiet card then
	// proves nothing about the pod that was last known to hold it.
	outdated bool
}

func (l *Ledger) judgeOf(node *fleet.Node) judge {
	return judge{
		now:      l.Time,
		window:   l.Window,
		outdated: l.SourceDown(fleet.SourceKubernetes) || len(node.Devices) > 0 && l.SourceDown(fleet.SourceDRA),
	}
}

// state judges a pod by the usage of something that it holds.
func (j judge) state(u *fleet.Usage, pod *fleet.Pod) State {
	busy, quiet := u.Busy, u.Quiet()
	if j.window > 0 {
		start, past := j.now.Add(-j.window), u.History
		// Work from before the pod was bound is its predecessor's.
		busy = past.LastBusy.After(start) && !past.LastBusy.Before(pod.Bound)
		quiet = quiet && !past.CoveredSince.IsZero() && !quietSince(u, pod).After(start)
	}
	switch {
	case busy:
		return Active
	case quiet && !j.outdated:
		return Idle
	}
	return Unknown
}

// stateAmong judges a pod by all the devices that it could have. enough is the
// number of busy ones that makes it active.
func (j judge) stateAmong(devices []*device, pod *fleet.Pod, enough int) State {
	active, idle := 0, 0
	for _, d := range devices {
		switch j.state(d.usageBy(pod), pod) {
		case Active:
			active++
		case Idle:
			idle++
		default:
		}
	}
	switch {
	case active > 0 && active >= min(enough, len(devices)):
		return Active
	case idle > 0 && idle == len(devices):
		return Idle
	}
	return Unknown
}

// quietSince returns the time from which a pod is known to have held without work.
func quietSince(u *fleet.Usage, pod *fleet.Pod) time.Time {
	return latest(pod.Bound, latest(u.History.CoveredSince, u.History.LastBusy))
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
