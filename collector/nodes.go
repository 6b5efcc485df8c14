package collector

import (
	"slices"

	"github.com/gputally/gputally/internal/fleet"
	"github.com/gputally/gputally/internal/ledger"
	"github.com/gputally/gputally/internal/metrics"
)

func (p *page) nodes(l *ledger.Ledger) {
	nodes := label(l.Nodes, metrics.NodeReady.Labels, func(n *ledger.Node) []string { return []string{n.Name} })

	p.family(metrics.NodeInfo)
	for _, n := range nodes {
		for i, card := range n.item.Cards {
			alike := func(c *ledger.Card) bool { return c.Model == card.Model && c.Mode == card.Mode }
			if slices.IndexFunc(n.item.Cards, alike) == i {
				p.sample(one, n.labels, card.Model, string(card.Mode), n.item.Domain)
			}
		}
	}
	entries := func(n *ledger.Node) []*ledger.Entry { return n.Entries }
	amounts(p, metrics.NodeUnits, nodes, entries, units)
	amounts(p, metrics.NodeCostPerHour, nodes, entries, cost)
	each(p, metrics.NodeReady, nodes, func(n *ledger.Node) fleet.Value { return truth(n.Ready) })
	each(p, metrics.NodeTelemetryUp, nodes, func(n *ledger.Node) fleet.Value { return truth(n.TelemetryUp) })
	each(p, metrics.NodeMissingGPUs, nodes, func(n *ledger.Node) fleet.Value { return amount(n.MissingCards) })
}
