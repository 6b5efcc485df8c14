package collector

import (
	"slices"

	"github.com/gputally/gputally/internal/fleet"
	"github.com/gputally/gputally/internal/ledger"
	"github.com/gputally/gputally/internal/metrics"
)

func (p *page) holdings(l *ledger.Ledger) {
	var held, unheld []*ledger.Entry
	for _, node := range l.Nodes {
		for _, e := range node.Entries {
			switch {
			case e.Workload != nil:
				held = append(held, e)
			case e.Mode == fleet.ModeMIG && e.Units > 0:
				unheld = append(unheld, e)
			}
		}
	}
	holdings := label(held, metrics.HoldingLabels, holdingLabels)

	p.family(metrics.HoldingGPUs)
	for _, h := range slices.Concat(holdings, label(unheld, metrics.HoldingLabels, holdingLabels)) {
		p.sample(amount(h.item.GPUs), h.labels, string(h.item.State))
	}
	each(p, metrics.HoldingActivity, holdings, func(e *ledger.Entry) fleet.Value { return e.Activity() })
	each(p, metrics.HoldingMemoryUsed, holdings, func(e *ledger.Entry) fleet.Value { return e.MemoryUsed })
	each(p, metrics.HoldingMemoryTotal, holdings, func(e *ledger.Entry) fleet.Value { return e.MemoryTotal })
	each(p, metrics.HoldingHealthLevel, holdings, func(e *ledger.Entry) fleet.Value { return count(e.Level) })
	each(p, metrics.HoldingReservedCores, holdings, func(e *ledger.Entry) fleet.Value { return e.ReservedCores })
	each(p, metrics.HoldingReservedMemory, holdings, func(e *ledger.Entry) fleet.Value { return e.ReservedMemory })
}

func holdingLabels(e *ledger.Entry) []string {
	var key fleet.WorkloadKey
	var pod string
	if e.Workload != nil {
		key, pod = e.Workload.WorkloadKey, e.Pod.Name
	}
	return []string{
		e.Node.Name, index(e.Card), e.Model,
		key.Namespace, key.Kind, key.Name, e.Project, e.Pool,
		pod, string(e.Mode), e.Profile, e.Instance,
	}
}
