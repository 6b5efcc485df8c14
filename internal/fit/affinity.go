package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/gputally/gputally/internal/fleet"
)

// term is a required pod affinity or anti-affinity term. It exists once.
type term struct {
	id         int
	selector   labels.Selector
	namespaces []string // nil means all
	domains    *domains
	matched    *company // the bound pods that it selects, once asked for
	owners     company  // the bound pods that have it as an anti-affinity
}

func (t *term) selects(namespace string, podLabels map[string]string) bool {
	return (t.namespaces == nil || slices.Contains(t.namespaces, namespace)) && t.selector.Matches(labels.Set(podLabels))
}

// anchor returns a label that every selected pod has, with the values it may take.
func (t *term) anchor() (key string, values []string) {
	requirements, _ := t.selector.Requirements()
	for _, r := range requirements {
		if r.Operator() == selection.Equals || r.Operator() == selection.In {
			return r.Key(), slices.Compact(slices.Sorted(slices.Values(r.ValuesUnsorted())))
		}
	}
	return "", nil
}

// company is bound pods that draw others into their domains, or keep them out.
type company struct {
	domains *domains
	pods    []boundPod
	nodes   bitmap // of those domains, once asked for
}

type boundPod struct {
	*fleet.Pod
	node int
}

// reach returns the nodes in the domains of the pods. gone, which may be nil, leaves pods out.
func (c *company) reach(gone func(*fleet.Pod) bool) bitmap {
	if gone == nil && c.nodes != nil {
		return c.nodes
	}
	var nodes []int
	for _, pod := range c.pods {
		if gone == nil || !gone(pod.Pod) {
			nodes = append(nodes, pod.node)
		}
	}
	reach := c.domains.around(nodes)
	if gone == nil {
		c.nodes = reach
	}
	return reach
}

type label struct{ key, value string }

// neighbours indexes the bound pods for pod affinity.
type neighbours struct {
	*cluster
	terms   map[string]*term
	byLabel map[string]map[string][]boundPod // filled a key at a time
	// repelling has the anti-affinity terms of bound pods, by a label that they
	// need to match; those that need none are under the zero label.
	repelling map[label][]*term
}

func newNeighbours(c *cluster) *neighbours {
	n := &neighbours{cluster: c, terms: map[string]*term{}, byLabel: map[string]map[string][]boundPod{}, repelling: map[label][]*term{}}
	for i, node := range c.nodes {
		for _, pod := range node.Pods {
			_, anti := podTerms(pod.Shape)
			for _, source := range anti {
				if t := n.term(source, pod.Namespace, pod.Labels); t != nil {
					n.addOwner(t, boundPod{pod, i})
				}
			}
		}
	}
	return n
}

func (n *neighbours) addOwner(t *term, pod boundPod) {
	if len(t.owners.pods) == 0 {
		key, values := t.anchor()
		if key == "" {
			values = []string{""}
		}
		for _, value := range values {
			n.repelling[label{key, value}] = append(n.repelling[label{key, value}], t)
		}
	}
	t.owners.pods = append(t.owners.pods, pod)
}

func podTerms(shape *fleet.Shape) (affinity, anti []corev1.PodAffinityTerm) {
	if shape == nil || shape.Affinity == nil {
		return nil, nil
	}
	if a := shape.Affinity.PodAffinity; a != nil {
		affinity = a.RequiredDuringSchedulingIgnoredDuringExecution
	}
	if a := shape.Affinity.PodAntiAffinity; a != nil {
		anti = a.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return affinity, anti
}

// term reads a pod's term. It returns nil for one that cannot be evaluated.
func (n *neighbours) term(source corev1.PodAffinityTerm, namespace string, podLabels map[string]string) *term {
	var key signature
	key.text(namespace)
	encoded, err := source.Marshal()
	if err != nil {
		return nil
	}
	key.text(string(encoded))
	for _, name := range slices.Concat(source.MatchLabelKeys, source.MismatchLabelKeys) {
		value, known := podLabels[name]
		if !known {
			return nil // a controller may yet add the label
		}
		key.text(value)
	}
	return memo(n.terms, string(key), func() *term {
		selector, err := metav1.LabelSelectorAsSelector(withLabelKeys(source, podLabels))
		namespaces, known := termNamespaces(source, namespace)
		if err != nil || !known {
			return nil
		}
		domains := n.labelDomains(source.TopologyKey)
		return &term{id: len(n.terms), selector: selector, namespaces: namespaces, domains: domains, owners: company{domains: domains}}
	})
}

// withLabelKeys merges matchLabelKeys into the selector, as the API server does for a pod but not for a template.
func withLabelKeys(source corev1.PodAffinityTerm, podLabels map[string]string) *metav1.LabelSelector {
	selector := source.LabelSelector.DeepCopy()
	if selector == nil {
		return nil
	}
	add := func(keys []string, operator metav1.LabelSelectorOperator) {
		for _, key := range keys {
			selector.MatchExpressions = append(selector.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{podLabels[key]}})
		}
	}
	add(source.MatchLabelKeys, metav1.LabelSelectorOpIn)
	add(source.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
	return selector
}

// termNamespaces returns the namespaces that a term looks in. The labels of
// namespaces are not kept, so a selector on them is not known.
func termNamespaces(source corev1.PodAffinityTerm, own string) (namespaces []string, known bool) {
	switch selector := source.NamespaceSelector; {
	case selector != nil:
		return nil, len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
	case len(source.Namespaces) > 0:
		return source.Namespaces, true
	}
	return []string{own}, true
}

// matches returns the bound pods that a term selects.
func (n *neighbours) matches(t *term) *company {
	if t.matched != nil {
		return t.matched
	}
	t.matched = &company{domains: t.domains}
	key, values := t.anchor()
	if key == "" {
		values = []string{""}
	}
	index := memo(n.byLabel, key, func() map[string][]boundPod {
		index := map[string][]boundPod{}
		for i, node := range n.nodes {
			for _, pod := range node.Pods {
				if value, ok := pod.Labels[key]; ok || key == "" {
					index[value] = append(index[value], boundPod{pod, i})
				}
			}
		}
		return index
	})
	for _, value := range values {
		for _, pod := range index[value] {
			if t.selects(pod.Namespace, pod.Labels) {
				t.matched.pods = append(t.matched.pods, pod)
			}
		}
	}
	return t.matched
}

// repellers returns the anti-affinity terms of bound pods that select a pod with these labels.
func (n *neighbours) repellers(namespace string, podLabels map[string]string) []*term {
	if len(n.repelling) == 0 {
		return nil
	}
	terms := slices.Clone(n.repelling[label{}])
	for key, value := range podLabels {
		terms = append(terms, n.repelling[label{key, value}]...)
	}
	terms = slices.DeleteFunc(terms, func(t *term) bool { return !t.selects(namespace, podLabels) })
	slices.SortFunc(terms, func(a, b *term) int { return a.id - b.id })
	return terms
}
