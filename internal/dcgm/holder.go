package dcgm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gputally/gputally/internal/fleet"
)

// Limits per card or instance, above any sharing that is in use.
const (
	mostHolders  = 256
	mostReplicas = 256
)

// holder is a pod that labels have named.
type holder struct {
	namespace, pod string
	first, seen    instant
	replicas       []string // those it was named with then
	own            *usage   // nil unless it has had a utilization of its own
}

// name records the pod that a series names. It returns nil if there is none.
func (u *usage) name(from *series, at instant) *holder {
	if from.pod == "" {
		return nil
	}
	h := u.holder(from)
	h.first = min(cmp.Or(h.first, at), at)
	if at > h.seen {
		h.seen, h.replicas = at, h.replicas[:0]
	}
	if at == h.seen && from.replica != "" && len(h.replicas) < mostReplicas && !slices.Contains(h.replicas, from.replica) {
		h.replicas = append(h.replicas, strings.Clone(from.replica))
	}
	return h
}

// holder finds or adds a holder. The list stays sorted by name.
func (u *usage) holder(from *series) *holder {
	i, found := slices.BinarySearchFunc(u.holders, from, func(h holder, from *series) int {
		return cmp.Or(strings.Compare(h.namespace, from.namespace), strings.Compare(h.pod, from.pod))
	})
	if found {
		return &u.holders[i]
	}
	if len(u.holders) == mostHolders {
		oldest := slices.MinFunc(u.holders, func(a, b holder) int { return cmp.Compare(a.seen, b.seen) }).seen
		u.forgetHolders(oldest + 1)
		return u.holder(from)
	}
	u.holders = slices.Insert(u.holders, i, holder{namespace: strings.Clone(from.namespace), pod: strings.Clone(from.pod)})
	return &u.holders[i]
}

// forgetHolders drops those last seen before a time.
func (u *usage) forgetHolders(before instant) {
	u.holders = slices.DeleteFunc(u.holders, func(h holder) bool { return h.seen < before })
	if cap(u.holders) > 4*len(u.holders) {
		u.holders = append([]holder(nil), u.holders...)
	}
}

// shareWork gives each pod the work of the card that per-pod readings do not
// tell apart: video, which they never show, and all of it where the pod has no
// reading or no pod owns up to it.
func (u *usage) shareWork(at instant, options Options) {
	explained := slices.ContainsFunc(u.holders, func(h holder) bool {
		return h.own != nil && h.own.samples[utilization].at == at && options.isBusy(h.own.samples[utilization].value)
	})
	for _, h := range u.holders {
		if h.own == nil {
			continue
		}
		untold := h.own.samples[utilization].at < at
		for f := range workFields {
			s := u.samples[f]
			video := f == encoder || f == decoder
			if s.at == at && (video || untold && h.seen == at || !explained && options.isBusy(s.value)) {
				h.own.put(f, s.value, at, options)
			}
		}
	}
}

func (u *usage) readHolders(v *view) []fleet.Holder {
	if len(u.holders) == 0 {
		return nil
	}
	holders := make([]fleet.Holder, len(u.holders))
	for i, h := range u.holders {
		holders[i] = fleet.Holder{
			Namespace: h.namespace,
			Pod:       h.pod,
			FirstSeen: h.first.time(),
			LastSeen:  h.seen.time(),
			Current:   h.seen >= u.seen && v.includes(h.seen),
			Replicas:  len(h.replicas),
		}
		if h.own != nil && u.seen-h.own.seen <= staleAfter {
			holders[i].Own = new(h.own.read(v))
		}
	}
	return holders
}

// takeOwn takes a point that is the pod's own. Memory alone says nothing of its work.
func (h *holder) takeOwn(p point, options Options) {
	if h == nil {
		return
	}
	if p.field == utilization {
		if h.own == nil {
			h.own = &usage{}
		}
		h.own.seen, p.value = max(h.own.seen, p.at), min(p.value, 1)
	}
	if h.own != nil {
		h.own.put(p.field, p.value, p.at, options)
	}
}
