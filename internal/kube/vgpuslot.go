package kube

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/gputally/gputally/internal/fleet"
)

// Resources that size a slot.
const (
	volcanoMemory  = "volcano.sh/vgpu-memory"
	volcanoPercent = "volcano.sh/vgpu-memory-percentage"
	volcanoCores   = "volcano.sh/vgpu-cores"
	hamiMemory     = "nvidia.com/gpumem"
	hamiPercent    = "nvidia.com/gpumem-percentage"
	hamiCores      = "nvidia.com/gpucores"
)

// Pod annotations that record slots.
const (
	volcanoAllocated = "volcano.sh/vgpu-ids-new"
	hamiAllocated    = "hami.io/vgpu-devices-allocated"
	oldHAMiAllocated = "4pd.io/vgpu-devices-allocated"
	hamiMIGAllocated = "hami.io/vgpu-mig-allocations"
	legacyIndexes    = "volcano.sh/gpu-index"
)

// maxSlots is the most that one pod is taken to hold.
const maxSlots = 1024

// addImpliedRequests gives one slot to a container that only says how large it is.
func addImpliedRequests(requests corev1.ResourceList) {
	imply := func(slots corev1.ResourceName, sizes ...corev1.ResourceName) {
		if _, given := requests[slots]; !given && firstAmount(requests, sizes...) > 0 {
			requests[slots] = *resource.NewQuantity(1, resource.DecimalSI)
		}
	}
	imply(fleet.ResourceVGPU, volcanoMemory, volcanoPercent)
	imply(fleet.ResourceGPU, hamiMemory, hamiPercent, hamiCores)
	imply(fleet.ResourceLegacyCards, fleet.ResourceLegacyMemory)
}

// firstAmount returns the first of the resources that is asked for.
func firstAmount(requests corev1.ResourceList, names ...corev1.ResourceName) int64 {
	for _, name := range names {
		if amount := amountOf(name, requests[name]); amount > 0 {
			return amount
		}
	}
	return 0
}

// slotRequestsOf returns nil for a pod that asks for nothing but nvidia.com/gpu:
// only its node can tell whether that means slots.
func slotRequestsOf(spec *corev1.PodSpec, total fleet.Resources) []fleet.SlotRequest {
	var counter corev1.ResourceName
	switch {
	case total[fleet.ResourceVGPU] > 0:
		counter = fleet.ResourceVGPU
	case total[fleet.ResourceLegacyCards] > 0:
		counter = fleet.ResourceLegacyCards
	case total[hamiMemory]+total[hamiPercent]+total[hamiCores] > 0:
		counter = fleet.ResourceGPU
	default:
		return nil
	}
	var lasting, passing []fleet.SlotRequest
	for i, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		requests := container.Resources.Requests
		request := fleet.SlotRequest{
			Cards:         int(firstAmount(requests, counter)),
			Memory:        firstAmount(requests, volcanoMemory, hamiMemory, fleet.ResourceLegacyMemory),
			MemoryPercent: int(min(firstAmount(requests, volcanoPercent, hamiPercent), wholeCard)),
			Cores:         int(min(firstAmount(requests, volcanoCores, hamiCores), wholeCard)),
		}
		switch {
		case request.Cards == 0:
		case endsBeforeStart(spec, i):
			passing = []fleet.SlotRequest{request}
		default:
			lasting = append(lasting, request)
		}
	}
	if lasting == nil {
		return passing
	}
	return lasting
}

// endsBeforeStart reports whether the i-th container, counting init containers
// first, is an init container other than a sidecar.
func endsBeforeStart(spec *corev1.PodSpec, i int) bool {
	if i >= len(spec.InitContainers) {
		return false
	}
	policy := spec.InitContainers[i].RestartPolicy
	return policy == nil || *policy != corev1.ContainerRestartPolicyAlways
}

// requestedSlots returns the slots that are asked for, on cards unknown.
func requestedSlots(requests []fleet.SlotRequest) []fleet.Slot {
	var slots []fleet.Slot
	for _, r := range requests {
		for range min(r.Cards, maxSlots-len(slots)) {
			slots = append(slots, fleet.Slot{Index: -1, Memory: r.Memory, MemoryPercent: r.MemoryPercent, Cores: r.Cores})
		}
	}
	return slots
}

// recordedSlots reads the slots that a scheduler wrote on a bound pod.
func recordedSlots(object *corev1.Pod, requests []fleet.SlotRequest) ([]fleet.Slot, error) {
	requested := requestedSlots(requests)
	if text := object.Annotations[legacyIndexes]; text != "" && len(requested) > 0 {
		return legacySlots(text, requested)
	}
	for _, annotation := range []string{volcanoAllocated, hamiAllocated, oldHAMiAllocated} {
		slots, err := parseAllocation(object.Annotations[annotation], &object.Spec)
		if err != nil {
			return nil, fmt.Errorf("annotation %s: %w", annotation, err)
		}
		if len(slots) == 0 {
			continue
		}
		for i := range min(len(slots), len(requested)) {
			if slots[i].Memory == 0 {
				slots[i].MemoryPercent = requested[i].MemoryPercent
			}
		}
		return slots, addProfiles(slots, object.Annotations[hamiMIGAllocated])
	}
	return nil, nil
}

// parseAllocation reads UUID,vendor,memory,cores: for each card, with ; between or after containers.
func parseAllocation(text string, spec *corev1.PodSpec) ([]fleet.Slot, error) {
	// Only HAMi ends every container with a semicolon, and only lately lists init containers.
	withInit := strings.HasSuffix(text, ";") && strings.Count(text, ";") == len(spec.InitContainers)+len(spec.Containers)
	var lasting, passing []fleet.Slot
	for i, container := range strings.Split(text, ";") {
		slots, err := parseContainerSlots(container)
		switch {
		case err != nil:
			return nil, err
		case len(lasting)+len(slots) > maxSlots:
			return nil, fmt.Errorf("it lists more than %d slots", maxSlots)
		case len(slots) > 0 && withInit && endsBeforeStart(spec, i):
			passing = slots
		default:
			lasting = append(lasting, slots...)
		}
	}
	if lasting == nil {
		return passing, nil
	}
	return lasting, nil
}

func parseContainerSlots(text string) ([]fleet.Slot, error) {
	var slots []fleet.Slot
	for entry := range strings.SplitSeq(text, ":") {
		if strings.Trim(entry, ", \n") == "" {
			continue
		}
		fields := strings.Split(entry, ",")
		if len(fields) < 4 {
			return nil, fmt.Errorf("%q does not describe a slot", entry)
		}
		uuid, _, _ := strings.Cut(strings.TrimSpace(fields[0]), "[") // the rest places a MIG instance
		memory, memoryErr := strconv.ParseInt(fields[2], 10, 64)
		cores, coresErr := strconv.Atoi(fields[3])
		if memoryErr != nil || coresErr != nil || !inRange(memory) || cores < 0 {
			return nil, fmt.Errorf("%q has an impossible size", entry)
		}
		if uuid != "" { // older HAMi writes ,,0,0 for a container without GPUs
			slots = append(slots, fleet.Slot{UUID: uuid, Memory: memory, Cores: min(cores, wholeCard)})
		}
	}
	return slots, nil
}

func addProfiles(slots []fleet.Slot, annotation string) error {
	if annotation == "" {
		return nil
	}
	var instances []struct {
		UUID    string `json:"gpuUUID"`
		Profile string `json:"profile"`
	}
	if err := Decode([]byte(annotation), &instances); err != nil {
		return fmt.Errorf("annotation %s: %w", hamiMIGAllocated, err)
	}
	for _, instance := range instances {
		i := slices.IndexFunc(slots, func(s fleet.Slot) bool { return s.UUID == instance.UUID && !s.Profile.IsMIG() })
		if i >= 0 {
			slots[i].Profile, _ = fleet.ParseProfile(instance.Profile)
		}
	}
	return nil
}

// legacySlots places the requested slots. Containers that share by memory all get the pod's one card.
func legacySlots(text string, slots []fleet.Slot) ([]fleet.Slot, error) {
	indexes := strings.Split(text, ",")
	for i := range slots {
		index, err := strconv.Atoi(strings.TrimSpace(indexes[i%len(indexes)]))
		if err != nil || index < 0 {
			return nil, fmt.Errorf("annotation %s: %q is not a list of indexes", legacyIndexes, text)
		}
		slots[i].Index = index
	}
	return slots, nil
}

// withSlots returns a live pod of this node with the slots that it really holds.
func (n *node) withSlots(p *pod) *fleet.Pod {
	if n.dormant != nil && len(p.Slots) > 0 && len(n.Offers) == 0 {
		n.setVGPUCards(slices.Clone(n.dormant))
	}
	slots := n.slotsOf(&p.Pod)
	if slices.Equal(slots, p.Slots) && (slots == nil || p.Shape.Requests.GPUUnits() > 0) {
		return &p.Pod
	}
	changed := p.Pod
	changed.Slots = slots
	if slots != nil && p.Shape.Requests.GPUUnits() == 0 { // the plugin's resource was renamed
		changed.Shape = withRequests(p.Shape, fleet.Resources{fleet.ResourceVGPU: int64(len(slots))})
	}
	return &changed
}

func (n *node) slotsOf(p *fleet.Pod) []fleet.Slot {
	if len(n.VGPUCards) == 0 {
		return nil
	}
	first := n.VGPUCards[0]
	asked := p.Shape.Requests[first.Resource]
	switch {
	case asked == 0:
		return n.slotsOfOtherPlugin(p)
	case len(p.Slots) == 0 && len(p.Shape.Slots) == 0:
		return requestedSlots([]fleet.SlotRequest{{Cards: int(asked)}})
	case len(p.Slots) == 0:
		return requestedSlots(p.Shape.Slots)
	}
	slots := slices.Clone(p.Slots)
	for i, slot := range slots {
		if (slot.UUID == "") != (first.UUID == "") || slot.Index >= len(n.VGPUCards) {
			slots[i].UUID, slots[i].Index = "", -1
		}
	}
	return slots
}

// slotsOfOtherPlugin covers a pod that was given the vGPU plugin's cards by NVIDIA's own.
func (n *node) slotsOfOtherPlugin(p *fleet.Pod) []fleet.Slot {
	var requests []fleet.SlotRequest
	for _, resource := range []string{fleet.ResourceGPU, fleet.ResourceSharedGPU} {
		if asked := p.Shape.Requests[resource]; asked > 0 && !n.hasOffer(resource) {
			part := max(wholeCard/n.offerOf(resource).Replicas, 1)
			requests = append(requests, fleet.SlotRequest{Cards: int(asked), MemoryPercent: part, Cores: part})
		}
	}
	return requestedSlots(requests)
}

// settleSlots gives each card under Volcano's legacy sharing, which has no limit
// but memory, one slot more than it has holders.
func (n *node) settleSlots() {
	if len(n.VGPUCards) == 0 || n.VGPUCards[0].Resource != fleet.ResourceLegacyCards {
		return
	}
	n.VGPUCards = slices.Clone(n.VGPUCards)
	for _, p := range n.Pods {
		for _, slot := range p.Slots {
			if slot.Index >= 0 {
				n.VGPUCards[slot.Index].Slots++
			}
		}
	}
}
