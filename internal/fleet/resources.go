package fleet

import "strings"

// Resources are amounts by resource name: CPU in thousandths of a core, memory
// in bytes, all others in their own whole units.
type Resources map[string]int64

// Resource names. The two DRA ones are device classes, counted like resources.
const (
	ResourceCPU          = "cpu"
	ResourceMemory       = "memory"
	ResourcePods         = "pods"
	ResourceGPU          = "nvidia.com/gpu"
	ResourceSharedGPU    = "nvidia.com/gpu.shared"
	ResourceMIGPrefix    = "nvidia.com/mig-"
	ResourceVGPU         = "volcano.sh/vgpu-number"
	ResourceLegacyCards  = "volcano.sh/gpu-number"
	ResourceLegacyMemory = "volcano.sh/gpu-memory"
	ResourceDRAGPU       = "gpu.nvidia.com"
	ResourceDRAMIG       = "mig.nvidia.com"
)

// IsGPUResource reports whether a resource counts GPU units, as opposed to CPU,
// memory or the size of a vGPU slot.
func IsGPUResource(name string) bool {
	switch name {
	case ResourceGPU, ResourceSharedGPU, ResourceVGPU, ResourceLegacyCards, ResourceDRAGPU, ResourceDRAMIG:
		return true
	}
	return strings.HasPrefix(name, ResourceMIGPrefix)
}

// GPUUnits sums the GPU resources.
func (r Resources) GPUUnits() int64 {
	var units int64
	for name, amount := range r {
		if IsGPUResource(name) {
			units += amount
		}
	}
	return units
}
