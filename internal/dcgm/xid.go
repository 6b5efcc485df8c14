package dcgm

import (
	"slices"

	"github.com/gputally/gputally/internal/fleet"
)

// xidLog remembers every code since a card last reported none. DCGM shows only
// the latest, and a harmless one often follows a fatal one.
type xidLog struct {
	latest sample
	codes  []seenCode // oldest first
}

type seenCode struct {
	code        int
	first, last instant
}

func (l *xidLog) put(value float64, at instant) {
	if at < l.latest.at {
		return
	}
	// A 0 counts once its moment is over: another instance of the card, or
	// another exporter, may yet report a code for it.
	if at > l.latest.at && l.latest.value == 0 {
		l.codes = nil
	}
	l.latest.put(value, at)
	code := int(value)
	if code == 0 {
		return
	}
	if i := slices.IndexFunc(l.codes, func(seen seenCode) bool { return seen.code == code }); i >= 0 {
		l.codes[i].last = at
	} else {
		l.codes = append(l.codes, seenCode{code, at, at})
	}
}

// expire takes a lasting absence of the series as none, which is how newer
// exporters say it.
func (l *xidLog) expire(at instant) {
	if at-l.latest.at > staleAfter {
		l.codes = nil
	}
}

func (l *xidLog) read(v *view) []fleet.XID {
	if l.latest.value == 0 {
		return nil
	}
	var xids []fleet.XID
	for _, seen := range l.codes {
		current := seen.last == l.latest.at && v.includes(seen.last)
		xids = append(xids, fleet.XID{Code: seen.code, FirstSeen: seen.first.time(), Current: current})
	}
	return xids
}
