package chargeback

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gputally/gputally/internal/suggest"
)

// Dimension is a label by which a bill is split.
type Dimension string

// The dimensions. Namespace and kind come with ByWorkload.
const (
	ByCluster   Dimension = "cluster"
	ByProject   Dimension = "project"
	ByPool      Dimension = "pool"
	ByModel     Dimension = "model"
	ByWorkload  Dimension = "workload"
	byNamespace Dimension = "namespace"
	byKind      Dimension = "kind"
)

// Dimensions returns the names that ParseDimensions takes.
func Dimensions() []string {
	return []string{string(ByProject), string(ByPool), string(ByModel), string(ByWorkload), string(ByCluster)}
}

// allDimensions is in the order of Key's fields.
func allDimensions() []Dimension {
	return []Dimension{ByCluster, ByProject, ByPool, ByModel, byNamespace, byKind, ByWorkload}
}

// ParseDimensions reads lists such as "project,model". A workload comes with
// all that tells it from others, and with who pays for it.
func ParseDimensions(lists []string) ([]Dimension, error) {
	var chosen []Dimension
	for name := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		name = strings.TrimSpace(name)
		if !slices.Contains(Dimensions(), name) {
			return nil, fmt.Errorf("a bill cannot be split by %q; %s", name, suggest.Choose(name, Dimensions()))
		}
		chosen = append(chosen, Dimension(name))
	}
	if slices.Contains(chosen, ByWorkload) {
		chosen = append(chosen, ByCluster, ByProject, byNamespace, byKind)
	}
	return slices.DeleteFunc(allDimensions(), func(d Dimension) bool { return !slices.Contains(chosen, d) }), nil
}

// Key names a line of a bill. A dimension by which the bill is not split is empty.
type Key struct {
	Cluster, Project, Pool, Model, Namespace, Kind, Workload string
}

func (k Key) values() []string {
	return []string{k.Cluster, k.Project, k.Pool, k.Model, k.Namespace, k.Kind, k.Workload}
}

func (k Key) value(d Dimension) string { return k.values()[slices.Index(allDimensions(), d)] }

func keyOf(value func(Dimension) string) Key {
	return Key{value(ByCluster), value(ByProject), value(ByPool), value(ByModel), value(byNamespace), value(byKind), value(ByWorkload)}
}
