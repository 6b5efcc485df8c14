package sim

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const kueueAPI = "kueue.x-k8s.io/v1beta2"

// kueueQueues returns a ClusterQueue, and the LocalQueue that leads to it from
// the namespace of the same name.
func (q queue) kueueQueues(copies int, created time.Time) []object {
	gpus := object{"name": resourceGPU, "nominalQuota": strconv.Itoa(q.nominal * copies)}
	if q.borrowing > 0 {
		gpus["borrowingLimit"] = strconv.Itoa(q.borrowing * copies)
	}
	if q.lending > 0 {
		gpus["lendingLimit"] = strconv.Itoa(q.lending * copies)
	}
	quotas := []object{
		{"name": "cpu", "nominalQuota": strconv.Itoa(cpusPerCard * q.nominal * copies)},
		{"name": "memory", "nominalQuota": gibibytes(gibibytesPerCard * q.nominal * copies)},
		gpus,
	}
	strategy := "BestEffortFIFO"
	if q.strictFIFO {
		strategy = "StrictFIFO"
	}
	active := object{"conditions": []object{condition("Active", true, created).because("Ready", "Can admit new workloads")}}
	return []object{
		q.inProject(newObject(kueueAPI, "ClusterQueue", "", q.name, created)).with(object{"status": active, "spec": object{
			"cohortName": q.cohort, "namespaceSelector": object{}, "queueingStrategy": strategy, "stopPolicy": "None",
			"resourceGroups": []object{{
				"coveredResources": []string{"cpu", "memory", resourceGPU},
				"flavors":          []object{{"name": q.group, "resources": quotas}},
			}},
		}}),
		newObject(kueueAPI, "LocalQueue", q.name, q.name, created).with(object{"status": active, "spec": object{"clusterQueue": q.name, "stopPolicy": "None"}}),
	}
}

func (g *group) flavor(created time.Time) object {
	return newObject(kueueAPI, "ResourceFlavor", "", g.name, created).with(object{"spec": object{"nodeLabels": labels{productLabel: g.product()}}})
}

// kueueRecords returns the run's Workload, and links its pods to that.
func (r run) kueueRecords(owner object, pods []object) []object {
	name := fmt.Sprintf("%s-%s-%s", strings.ToLower(string(r.kind)), r.workload(), owner.uid()[:5])
	for _, pod := range pods {
		pod.annotate(labels{"kueue.x-k8s.io/workload": name}).label(labels{"kueue.x-k8s.io/podset": taskName})
	}
	spec := object{
		"active": true, "queueName": r.queue, "priority": priorityClasses()[r.priority],
		"podSets": []object{{"name": taskName, "count": len(r.on), "template": r.template()}},
	}
	if r.priority != "" {
		spec["priorityClassRef"] = object{"group": "scheduling.k8s.io", "kind": "PriorityClass", "name": r.priority}
	}
	return []object{newObject(kueueAPI, "Workload", r.namespace, name, r.created()).ownedBy(owner).with(object{"spec": spec, "status": r.kueueStatus()})}
}

func (r run) kueueStatus() object {
	if r.phase == queued && r.every == 0 {
		return object{} // behind the head of a strict FIFO queue, it is never tried
	}
	if r.phase == queued {
		message := fmt.Sprintf("couldn't assign flavors to pod set %s: insufficient unused quota for %s in flavor %s", taskName, resourceGPU, r.group)
		return object{"conditions": []object{condition("QuotaReserved", false, r.created()).because("Pending", message)}}
	}
	conditions := []object{
		condition("QuotaReserved", true, r.bound()).because("QuotaReserved", "Quota reserved in ClusterQueue "+r.queue),
		condition("Admitted", true, r.bound()).because("Admitted", "The workload is admitted"),
	}
	if outcome, ended := map[phase]string{completed: "Succeeded", failed: "Failed"}[r.phase]; ended {
		conditions = append(conditions, condition("Finished", true, r.changed()).because(outcome, "The job has ended"))
	}
	return object{"conditions": conditions, "admission": object{"clusterQueue": r.queue, "podSetAssignments": []object{{
		"name": taskName, "count": len(r.on), "resourceUsage": r.requests(len(r.on)),
		"flavors": labels{"cpu": r.group, "memory": r.group, resourceGPU: r.group},
	}}}}
}
