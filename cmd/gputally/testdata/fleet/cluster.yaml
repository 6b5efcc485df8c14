# Four H100 at $6.88 and two A30 at the default of $1. train works, on a card that
# is too hot; notebook is quiet and in the way of tune; standby is quiet and kept.
apiVersion: v1
kind: Node
metadata:
  name: big
  labels: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3, nvidia.com/gpu.count: "4"}
status:
  capacity: &big {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "4"}
  allocatable: *big
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: small
  labels: {nvidia.com/gpu.product: NVIDIA-A30, nvidia.com/gpu.count: "2"}
status:
  capacity: &small {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "2"}
  allocatable: *small
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata: {namespace: vision, name: train, creationTimestamp: "2026-07-01T06:00:00Z"}
spec:
  nodeName: big
  containers: [{name: main, resources: {limits: {nvidia.com/gpu: "2"}}}]
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {namespace: vision, name: notebook, creationTimestamp: "2026-07-01T06:00:00Z"}
spec:
  nodeName: big
  containers: [{name: main, resources: {limits: {nvidia.com/gpu: "2"}}}]
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {namespace: speech, name: standby, creationTimestamp: "2026-07-01T06:00:00Z", annotations: {gputally.io/keep: "true"}}
spec:
  nodeName: small
  containers: [{name: main, resources: {limits: {nvidia.com/gpu: "1"}}}]
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {namespace: speech, name: tune, creationTimestamp: "2026-07-01T07:30:00Z"}
spec:
  nodeSelector: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
  containers: [{name: main, resources: {limits: {nvidia.com/gpu: "2"}}}]
status: {phase: Pending}
