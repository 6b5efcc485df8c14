package fit

import "github.com/gputally/gputally/internal/fleet"

// stranded counts the free full cards that waiting work cannot use. Where
// several workloads wait for one node, the one that can use the least of it
// decides, and a lack of CPU, memory or pod slots comes before fragmentation.
func (d *diagnoser) stranded(line []*waiter) []Stranded {
	type use struct {
		class    *class
		cause    Cause
		topology bool
	}
	seen := map[use]bool{}
	lacking, scattered := make([]Stranded, len(d.nodes)), make([]int, len(d.nodes))
	for _, w := range line {
		if w.Cause != HostResources && w.Cause != Fragmentation {
			continue
		}
		g := d.onNodesInService(w.request.finding.plan.plain)
		for _, p := range g.parts {
			u := use{p.class, w.Cause, g.level() != nil}
			if seen[u] || len(p.gpus) == 0 || len(p.slots) > 0 {
				continue
			}
			seen[u] = true
			gpu := p.gpus[0]
			for node := range p.nodes.all() {
				free := d.now.free(node, gpu.resource, gpu.column)
				if free == 0 || modeOn(d.nodes[node], gpu.resource) != fleet.ModeFull {
					continue
				}
				switch {
				case u.cause == HostResources:
					limit, pods := d.now.tightest(p.demand, node)
					if cards := int(free - pods*gpu.value); isHostResource(limit.resource) && cards > lacking[node].Cards {
						lacking[node] = Stranded{d.nodes[node], limit.resource, cards}
					}
				case u.topology: // even a whole free node is in the wrong place
					scattered[node] = max(scattered[node], int(free))
				default:
					scattered[node] = max(scattered[node], int(free%gpu.value))
				}
			}
		}
	}

	var stranded []Stranded
	for node, s := range lacking {
		if s.Cards > 0 {
			stranded = append(stranded, s)
		}
		if cards := scattered[node] - s.Cards; cards > 0 {
			stranded = append(stranded, Stranded{d.nodes[node], string(Fragmentation), cards})
		}
	}
	return stranded
}

// tightest returns the amount that lets the fewest such pods onto a node, a GPU
// where there is a tie, and how many pods that is.
func (v *view) tightest(d *demand, node int) (limit amount, pods int64) {
	pods = unlimited
	for _, a := range d.amounts {
		if room := v.free(node, a.resource, a.column) / a.value; room < pods {
			limit, pods = a, room
		}
	}
	return limit, pods
}
