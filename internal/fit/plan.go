package fit

import "slices"

// mostPlans is the limit on the assignments of Kueue flavors that are tried for one wait.
const mostPlans = 256

// plan is one way for a request to start. There is one for each assignment of
// Kueue flavors to its pod sets, and just one where no flavor is to be chosen.
type plan struct {
	plain *gang // on its nodes, with no regard to pod affinity
	ruled *gang // with it
	asks  []ask
}

func (d *diagnoser) addPlans(r *request) {
	if len(r.sets) == 0 {
		return
	}
	options := make([][]option, len(r.sets))
	for i, set := range r.sets {
		options[i] = d.optionsFor(r, set)
	}
	var choices [][]option
	choices, r.truncated = product(options, r.truncated)
	for _, choice := range choices {
		nodes := make([]*nodeSet, len(choice))
		for i, o := range choice {
			nodes[i] = o.nodes
		}
		plain := d.gangOf(r, nodes)
		r.plans = append(r.plans, &plan{plain, r.rules.apply(d.cluster, plain, nil), d.asksOf(r, choice)})
	}
}

// product returns the ways to take one item from each list, up to mostPlans, and
// whether there were more or had been before.
func product[T any](lists [][]T, truncated bool) ([][]T, bool) {
	ways := [][]T{nil}
	for _, list := range lists {
		var longer [][]T
		for _, way := range ways {
			for _, item := range list {
				if len(longer) == mostPlans {
					truncated = true
					break
				}
				longer = append(longer, append(slices.Clip(way), item))
			}
		}
		ways = longer
	}
	return ways, truncated
}
