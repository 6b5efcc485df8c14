package fit

import (
	"slices"

	"github.com/gputally/gputally/internal/fleet"
)

// podRules is what pod affinity and anti-affinity ask of a workload's pod sets.
type podRules struct {
	near, far []presence // it must, or must not, share a domain with one of these pods
	ties      []tie
	apart     [][]apart // by pod set
	// partial is set where a rule was left out, so that a fit proves less.
	partial bool
	key     signature
}

type presence struct {
	set int
	*company
}

func (n *neighbours) rulesFor(w *fleet.Workload, sets []fleet.PodSet) *podRules {
	r := &podRules{apart: make([][]apart, len(sets))}
	for i, set := range sets {
		affinity, anti := podTerms(set.Shape)
		for j, source := range slices.Concat(affinity, anti) {
			t := n.term(source, w.Namespace, set.Labels)
			switch {
			case t == nil:
				r.partial = true
			case j < len(affinity):
				r.attract(i, t, n.matches(t), selected(t, w, sets), w)
			default:
				r.repel(i, t, n.matches(t), selected(t, w, sets))
			}
		}
		for _, t := range n.repellers(w.Namespace, set.Labels) {
			r.far = append(r.far, presence{i, &t.owners})
			r.key.numbers('o', i, t.id)
		}
	}
	r.key.flags(r.partial)
	return r
}

// selected returns the workload's own pod sets that a term selects.
func selected(t *term, w *fleet.Workload, sets []fleet.PodSet) []int {
	var own []int
	for i, set := range sets {
		if t.selects(w.Namespace, set.Labels) {
			own = append(own, i)
		}
	}
	return own
}

func (r *podRules) attract(set int, t *term, bound *company, own []int, w *fleet.Workload) {
	_, values := t.anchor()
	onlyItself := slices.Equal(own, []int{set})
	switch {
	case len(bound.pods) == 0 && onlyItself:
		// The first pod may go anywhere, and the others follow it.
		r.ties = append(r.ties, tie{t.domains, own})
		r.key.numbers('t', set, t.domains.id)
	case len(own) > 0 && !onlyItself, len(bound.pods) == 0 && slices.Contains(values, w.Name):
		// It follows other pods of its own workload, and where those go is open.
		r.partial = true
	default:
		r.near = append(r.near, presence{set, bound})
		r.key.numbers('n', set, t.id)
	}
}

func (r *podRules) repel(set int, t *term, bound *company, own []int) {
	if len(bound.pods) > 0 {
		r.far = append(r.far, presence{set, bound})
		r.key.numbers('f', set, t.id)
	}
	for _, other := range own {
		for _, pair := range [][2]int{{set, other}, {other, set}} {
			if rule := (apart{t.domains, pair[1]}); !slices.Contains(r.apart[pair[0]], rule) {
				r.apart[pair[0]] = append(r.apart[pair[0]], rule)
			}
		}
		r.key.numbers('a', set, other, t.domains.id)
	}
}

// apply returns the gang under the rules. Its first parts are the pod sets.
// Bound pods for which gone, if it is set, is true keep nobody out.
func (r *podRules) apply(c *cluster, g *gang, gone func(*fleet.Pod) bool) *gang {
	if len(r.key) == 1 { // it holds nothing but the flag
		return g
	}
	parts := slices.Clone(g.parts)
	narrow := func(set int, nodes bitmap) { parts[set].class = c.class(parts[set].demand, c.nodeSet(nodes)) }
	for _, p := range r.near {
		narrow(p.set, parts[p.set].nodes.and(p.reach(nil)))
	}
	for _, p := range r.far {
		narrow(p.set, parts[p.set].nodes.without(p.reach(gone)))
	}
	for _, t := range r.ties {
		narrow(t.parts[0], parts[t.parts[0]].nodes.and(t.domains.covered))
	}
	for set, rules := range r.apart {
		parts[set].apart = rules
	}
	return c.gang(parts, slices.Concat(g.ties, r.ties))
}

// onEmptyNodes returns the rules that would hold with no pod in the way.
func (r *podRules) onEmptyNodes() *podRules {
	rules := *r
	rules.far = nil
	return &rules
}
