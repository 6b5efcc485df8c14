package fit

import "github.com/gputally/gputally/internal/fleet"

// stranded counts the free full cards that waiting work cannot use. Where
// several workloads wait for one node, the one that can use the least of it
// decides, and a lack of CPU, memory or pod slots comes before fragmentation.
func (d *diagnoser) stranded(line []*waiter) []Stranded {
	lacking, scattered := make([]Stranded, len(d.nodes)), make([]int, len(d.nodes))
	for _, u := range d.hindered(line) {
		gpu := u.gpus[0]
		for node := range u.nodes.all() {
			free := d.now.free(node, gpu.resource, gpu.column)
			switch {
			case free == 0 || modeOn(d.nodes[node], gpu.resource) != fleet.ModeFull:
			case u.cause == HostResources:
				limit, pods := d.now.tightest(u.demand, node)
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

// hindrance is a class of GPU pods that cannot use the free GPUs on its nodes.
type hindrance struct {
	*class
	cause    Cause
	topology bool
}

func (d *diagnoser) hindered(line []*waiter) []hindrance {
	var all []hindrance
	seen := map[hindrance]bool{}
	for _, w := range line {
		if !w.besideFreeGPUs() {
			continue
		}
		g := d.onNodesInService(w.request.finding.plan.plain)
		for _, p := range g.parts {
			if h := (hindrance{p.class, w.Cause, g.level() != nil}); !seen[h] && len(p.gpus) > 0 && len(p.slots) == 0 {
				seen[h], all = true, append(all, h)
			}
		}
	}
	return all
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
