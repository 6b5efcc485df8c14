package ledger

import "github.com/gputally/gputally/internal/fleet"

// openPools lists the pools, with their limits and what their workloads hold.
func (l *Ledger) openPools(snapshot *fleet.Snapshot) {
	type poolKey struct{ scheduler, name string }
	byKey := make(map[poolKey]*Pool, len(snapshot.Pools))
	for _, p := range snapshot.Pools {
		pool := &Pool{Pool: p, Used: fleet.Resources{}, Limits: gpuLimits(p)}
		if key := (poolKey{p.Scheduler, p.Name}); byKey[key] == nil || !p.IsParent {
			byKey[key] = pool
		}
		l.Pools = append(l.Pools, pool)
	}
	for _, pool := range l.Pools {
		pool.Shadowed = byKey[poolKey{pool.Scheduler, pool.Name}] != pool
	}
	for _, w := range l.Workloads {
		w.pool = byKey[poolKey{w.Scheduler, w.Pool}]
	}
	for _, node := range l.Nodes {
		for _, e := range node.Entries {
			if e.Workload != nil && e.Workload.pool != nil {
				e.Workload.pool.Used[e.Resource] += int64(e.Units)
			}
		}
	}
}

func gpuLimits(pool *fleet.Pool) map[fleet.Limit]fleet.Resources {
	limits := map[fleet.Limit]fleet.Resources{}
	for _, quota := range pool.Quotas {
		for limit, resources := range quota.Limits {
			for resource, amount := range resources {
				if !fleet.IsGPUResource(resource) {
					continue
				}
				if limits[limit] == nil {
					limits[limit] = fleet.Resources{}
				}
				limits[limit][resource] += amount
			}
		}
	}
	return limits
}
