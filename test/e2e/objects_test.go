package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/gputally/gputally/internal/testenv"
)

// gpuNode is a node of two H100s, with a dcgm-exporter on loopback.
type gpuNode struct {
	utilization atomic.Int64 // percent, of both cards
}

func addGPUNode(t *testing.T, cluster *testenv.APIServer, name string) *gpuNode {
	t.Helper()
	node := &gpuNode{}
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for gpu := range 2 {
			labels := fmt.Sprintf(`{gpu="%d",UUID="GPU-%s-%[1]d",modelName="NVIDIA H100 80GB HBM3"}`, gpu, name)
			fmt.Fprintf(w, "DCGM_FI_DEV_GPU_UTIL%s %d\nDCGM_FI_DEV_GPU_TEMP%[1]s 50\n", labels, node.utilization.Load())
		}
	}))
	t.Cleanup(exporter.Close)
	_, port, _ := net.SplitHostPort(exporter.Listener.Addr().String())

	cluster.Apply(t, fmt.Sprintf(`
apiVersion: v1
kind: Node
metadata:
  name: %[1]s
  labels: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3, nvidia.com/gpu.count: "2"}
status:
  capacity: &resources {cpu: "32", memory: 256Gi, pods: "110", nvidia.com/gpu: "2"}
  allocatable: *resources
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata: {namespace: gpu-operator, name: exporter-%[1]s, labels: {app: nvidia-dcgm-exporter}}
spec:
  nodeName: %[1]s
  containers: [{name: exporter, image: exporter, ports: [{name: metrics, containerPort: %[2]s}]}]
status: {phase: Running, podIP: 127.0.0.1, podIPs: [{ip: 127.0.0.1}]}
`, name, port))
	return node
}

const twoGPUs = `containers: [{name: main, image: main, resources: {limits: {nvidia.com/gpu: "2"}}}]`

func runningPod(namespace, name, node, metadata, phase string) string {
	return fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {namespace: %s, name: %s, %s}
spec: {nodeName: %s, %s}
status: {phase: %s}
`, namespace, name, metadata, node, twoGPUs, phase)
}

const volcanoQueue = `
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: research, labels: {project: vision}}
spec: {weight: 1, capability: {nvidia.com/gpu: "8"}}
status: {state: Open}
`

const ownedByVolcanoJob = `ownerReferences: [{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, name: train, uid: train, controller: true}]`

func volcanoJob(phase string) string {
	return fmt.Sprintf(`
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {namespace: lab, name: train, uid: train}
spec:
  queue: research
  minAvailable: 1
  tasks: [{name: worker, replicas: 1, template: {spec: {%s}}}]
status: {state: {phase: %s}}
`, twoGPUs, phase)
}

func podGroup(phase string) string {
	return fmt.Sprintf(`
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {namespace: lab, name: train, %s}
spec: {queue: research, minMember: 1, minResources: {nvidia.com/gpu: "2"}}
status: {phase: %s}
`, ownedByVolcanoJob, phase)
}

func volcanoPod(phase string) string {
	return runningPod("lab", "train-worker-0", "gpu-1",
		"labels: {volcano.sh/task-spec: worker}, annotations: {scheduling.k8s.io/group-name: train}, "+ownedByVolcanoJob, phase)
}

const kueueQueues = `
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: any}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: speech}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors: [{name: any, resources: [{name: nvidia.com/gpu, nominalQuota: 2}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {namespace: voice, name: main}
spec: {clusterQueue: speech}
`

func ownedByJob(name string) string {
	return "ownerReferences: [{apiVersion: batch/v1, kind: Job, name: " + name + ", uid: " + name + ", controller: true}]"
}

func kueueWorkload(name string, admitted bool) string {
	return fmt.Sprintf(`
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {namespace: voice, name: job-%s, %s}
spec:
  queueName: main
  podSets: [{name: main, count: 1, template: {spec: {%s}}}]
status: %s
`, name, ownedByJob(name), twoGPUs, map[bool]string{false: "{}", true: `
  conditions: [{type: QuotaReserved, status: "True"}, {type: Admitted, status: "True"}]
  admission:
    clusterQueue: speech
    podSetAssignments: [{name: main, count: 1, flavors: {nvidia.com/gpu: any}, resourceUsage: {nvidia.com/gpu: "2"}}]`,
	}[admitted])
}
