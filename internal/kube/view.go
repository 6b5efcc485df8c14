package kube

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gputally/gputally/internal/fleet"
)

// View is a store at one moment. It never changes, and is safe for concurrent use.
type View struct {
	tables  map[schema.GroupKind]tableView
	sources []fleet.SourceStatus

	joinOnce sync.Once
	dra      *dra
	nodes    []node
	pods     []*fleet.Pod
}

type tableView struct {
	rows rows
	condition
}

// All returns what Convert made of a kind's objects, by namespace and name.
func All[T any](view *View, kind *Kind) []T {
	rows := view.tables[kind.id()].rows
	values := make([]T, len(rows))
	for i, row := range rows {
		values[i] = row.value.(T)
	}
	return values
}

// find returns one object, or the zero T.
func find[T any](view *View, kind *Kind, k key) T {
	value, _ := view.tables[kind.id()].rows.get(k).(T)
	return value
}

// Readable reports whether a kind has been listed, so that an object which All
// does not return can be taken not to exist.
func (v *View) Readable(kind *Kind) bool { return v.tables[kind.id()].readable }

// Sources tells which inputs can be read, by name.
func (v *View) Sources() []fleet.SourceStatus { return slices.Clone(v.sources) }

// Namespace returns a namespace; one that is not known has only its name.
func (v *View) Namespace(name string) *Namespace {
	if namespace := find[*Namespace](v, Namespaces, key{name: name}); namespace != nil {
		return namespace
	}
	return &Namespace{Name: name}
}

// Pods returns all pods, by namespace and name. They must not be changed.
func (v *View) Pods() []*fleet.Pod {
	v.joinOnce.Do(v.join)
	return v.pods
}

// Nodes returns all nodes, by name. The structs are the caller's own; the maps,
// slices and pods in them are not.
func (v *View) Nodes() []*fleet.Node {
	v.joinOnce.Do(v.join)
	structs := make([]fleet.Node, len(v.nodes))
	nodes := make([]*fleet.Node, len(v.nodes))
	for i := range v.nodes {
		structs[i] = v.nodes[i].Node
		nodes[i] = &structs[i]
	}
	return nodes
}

// ShapeWithClaims adds to a pod template's shape the devices that it claims
// through DRA. The shapes of Pods have theirs already.
func (v *View) ShapeWithClaims(namespace string, shape *fleet.Shape) *fleet.Shape {
	v.joinOnce.Do(v.join)
	return v.dra.templateShape(namespace, shape)
}

// join works out all that depends on more than one object.
func (v *View) join() {
	stored := All[*node](v, Nodes)
	v.nodes = make([]node, len(stored))
	byName := make(map[string]*node, len(stored))
	for i, n := range stored {
		v.nodes[i] = *n
		byName[n.Name] = &v.nodes[i]
	}

	pods := All[*pod](v, Pods)
	v.dra = newDRA(v, byName)
	v.dra.resolveClaims(pods)
	v.pods = make([]*fleet.Pod, len(pods))
	for i, p := range pods {
		v.pods[i] = &p.Pod
		if n := byName[p.Node]; n != nil && !p.Finished() {
			n.wakeDormantCards(&p.Pod)
			n.bound = append(n.bound, &v.pods[i])
		}
	}

	for i := range v.nodes {
		n := &v.nodes[i]
		for _, place := range n.bound {
			*place = n.withSlots(*place)
			n.Pods = append(n.Pods, *place)
		}
		slices.SortStableFunc(n.Pods, oldestFirst)
		n.settleSlots()
		v.dra.addDevices(n)
		n.addLingeringOffers()
	}
}

// oldestFirst leaves ties as they are, so it needs a stable sort.
func oldestFirst(a, b *fleet.Pod) int { return a.Created.Compare(b.Created) }
