package kube

import (
	"hash/maphash"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/gputally/gputally/internal/fleet"
)

// How many values of each sort the interner remembers.
const (
	internedStrings = 8192
	internedMaps    = 1024
	internedShapes  = 1024
)

// interner makes objects share what they have in common. It remembers a bounded
// number of values and then starts afresh, so churn cannot make it grow; values
// that repeat come in runs, or often enough to be learned again at once.
type interner struct {
	strings map[string]string
	maps    map[uint64]map[string]string
	shapes  map[string]*fleet.Shape
	seed    maphash.Seed
}

func remember[K comparable, V any](memory *map[K]V, limit int, k K, value V) V {
	if *memory == nil || len(*memory) >= limit {
		*memory = map[K]V{}
	}
	(*memory)[k] = value
	return value
}

// row interns a value that nobody else has seen yet, and returns its key.
func (in *interner) row(k key, value any) key {
	switch v := value.(type) {
	case *pod:
		in.pod(&v.Pod)
		return key{v.Namespace, v.Name}
	case *node:
		v.Labels = in.copyOf(v.Labels)
	}
	return key{in.string(k.namespace), k.name}
}

func (in *interner) pod(p *fleet.Pod) {
	for _, field := range []*string{
		&p.Namespace, &p.Node, &p.Scheduler, &p.PriorityClass, &p.Message,
		&p.Owner.APIVersion, &p.Owner.Kind, &p.Owner.Name, &p.Owner.UID,
	} {
		*field = in.string(*field)
	}
	p.Phase = corev1.PodPhase(in.string(string(p.Phase)))
	p.Labels, p.Annotations = in.stringMap(p.Labels), in.stringMap(p.Annotations)
	if known, ok := in.shapes[p.Shape.Key]; ok {
		p.Shape = known
	} else {
		remember(&in.shapes, internedShapes, p.Shape.Key, p.Shape)
	}
}

func (in *interner) string(s string) string {
	if known, ok := in.strings[s]; ok {
		return known
	}
	return remember(&in.strings, internedStrings, s, s)
}

func (in *interner) stringMap(m map[string]string) map[string]string {
	if len(m) == 0 {
		return m
	}
	if in.maps == nil {
		in.seed = maphash.MakeSeed()
	}
	var sum uint64 // a sum, so that the order does not matter
	for name, value := range m {
		sum += maphash.Comparable(in.seed, [2]string{name, value})
	}
	if known := in.maps[sum]; maps.Equal(known, m) {
		return known
	}
	return remember(&in.maps, internedMaps, sum, in.copyOf(m))
}

func (in *interner) copyOf(m map[string]string) map[string]string {
	if len(m) == 0 {
		return m
	}
	shared := make(map[string]string, len(m))
	for name, value := range m {
		shared[in.string(name)] = in.string(value)
	}
	return shared
}
