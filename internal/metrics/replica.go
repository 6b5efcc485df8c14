package metrics

import "fmt"

// OneReplica narrows a PromQL vector to one whole exporter per cluster, the one
// whose readings go back furthest. Two replicas can disagree on a unit's state,
// so merging their series would count it twice. The vector must still have its
// cluster and instance labels.
func OneReplica(vector string) string {
	return fmt.Sprintf("(%s and on(cluster, instance) bottomk by(cluster) (1, %s))", vector, ObservedSince)
}
