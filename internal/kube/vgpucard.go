package kube

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gputally/gputally/internal/fleet"
)

// Node annotations that list cards.
const (
	volcanoRegister = "volcano.sh/node-vgpu-register"
	hamiRegister    = "hami.io/node-nvidia-register"
	oldHAMiRegister = "4pd.io/node-nvidia-register"
	legacyUnhealthy = "volcano.sh/gpu-unhealthy-ids"
)

const (
	wholeCard    = 100 // cores, or percent of the memory
	defaultSplit = 10  // slots per card
)

// readVGPUCards finds the cards that a vGPU plugin gives out. Annotations
// outlive their plugin, so they count only with a resource to match.
func (n *node) readVGPUCards(annotations map[string]string) error {
	var flaws error
	for _, plugin := range []struct{ annotation, resource string }{
		{volcanoRegister, fleet.ResourceVGPU},
		{hamiRegister, fleet.ResourceGPU},
		{oldHAMiRegister, fleet.ResourceGPU},
	} {
		cards, err := parseRegister(annotations[plugin.annotation])
		if err != nil {
			flaws = errors.Join(flaws, fmt.Errorf("annotation %s: %w", plugin.annotation, err))
		}
		if len(cards) == 0 {
			continue
		}
		resource := n.slotResource(plugin.resource, cards)
		for i := range cards {
			cards[i].Resource = cmp.Or(resource, plugin.resource)
		}
		if resource != "" {
			n.setVGPUCards(cards)
			return flaws
		}
		if n.dormant == nil && n.capacity[plugin.resource] == 0 {
			n.dormant = cards
		}
	}
	if n.capacity[fleet.ResourceVGPU] > 0 {
		n.setVGPUCards(n.unregisteredCards())
	} else if n.capacity[fleet.ResourceLegacyCards] > 0 {
		n.setVGPUCards(n.legacyCards(annotations[legacyUnhealthy]))
	}
	return flaws
}

// slotResource returns the resource that counts the cards' slots, if any does.
func (n *node) slotResource(usual string, cards []fleet.VGPUCard) string {
	var slots int64
	for _, card := range cards {
		slots += int64(card.Slots)
	}
	switch capacity := n.capacity[usual]; {
	case capacity > 0 && (usual != fleet.ResourceGPU || capacity == slots):
		return usual
	case capacity > int64(len(cards)) && n.offerOf(usual).Mode == fleet.ModeFull:
		return usual // more than NVIDIA's own plugin would advertise
	}
	for _, renamed := range slices.Sorted(maps.Keys(n.capacity)) {
		if n.capacity[renamed] == slots && slots > int64(len(cards)) && strings.HasSuffix(renamed, "gpu") &&
			n.offerOf(renamed).Mode == fleet.ModeFull {
			return renamed
		}
	}
	return ""
}

// setVGPUCards also marks cards whose slots the kubelet does not count as allocatable.
func (n *node) setVGPUCards(cards []fleet.VGPUCard) {
	n.VGPUCards, n.dormant = cards, nil
	n.Model = cmp.Or(n.Model, cards[0].Model)
	if n.Allocatable[cards[0].Resource] == 0 {
		for i := range cards {
			cards[i].Healthy = false
		}
	}
}

// discountVGPUCards counts a card once where NVIDIA's plugin advertises it as well.
func (n *node) discountVGPUCards() {
	if len(n.VGPUCards) == 0 {
		return
	}
	if len(n.VGPUCards) >= n.Cards && n.Cards > 0 {
		n.Offers = nil
		return
	}
	n.discount(fleet.Profile{}, len(n.VGPUCards))
}

// unregisteredCards works the cards out from the resources, for want of a readable annotation.
func (n *node) unregisteredCards() []fleet.VGPUCard {
	slots := int(n.capacity[fleet.ResourceVGPU])
	count := cmp.Or(int(n.capacity[volcanoCores]/wholeCard), n.Cards, ceilDiv(slots, defaultSplit))
	count = min(count, slots, maxCards)
	return slices.Repeat([]fleet.VGPUCard{{
		Model: n.Model, Resource: fleet.ResourceVGPU, Slots: slots / count,
		Memory: n.capacity[volcanoMemory] / int64(count), Cores: wholeCard, Healthy: true,
	}}, count)
}

func (n *node) legacyCards(unhealthy string) []fleet.VGPUCard {
	count := min(n.capacity[fleet.ResourceLegacyCards], maxCards)
	cards := slices.Repeat([]fleet.VGPUCard{{
		Model: n.Model, Resource: fleet.ResourceLegacyCards, Slots: 1,
		Memory: n.capacity[fleet.ResourceLegacyMemory] / count, Cores: wholeCard, Healthy: true,
	}}, int(count))
	for text := range strings.SplitSeq(unhealthy, ",") {
		if i, err := strconv.Atoi(strings.TrimSpace(text)); err == nil && i >= 0 && i < len(cards) {
			cards[i].Healthy = false
		}
	}
	return cards
}

// registeredCard is one card of a node annotation, with HAMi's JSON names.
type registeredCard struct {
	UUID    string `json:"id"`
	Slots   int    `json:"count"`
	Memory  int64  `json:"devmem"`
	Cores   int    `json:"devcore"`
	Type    string `json:"type"`
	Healthy bool   `json:"health"`
}

// parseRegister reads a node annotation of any plugin and version. It returns
// the cards that it could read, even with an error.
func parseRegister(text string) ([]fleet.VGPUCard, error) {
	entries, flaw := registerEntries(strings.TrimSpace(text))
	if len(entries) > maxCards {
		return nil, fmt.Errorf("it lists %d cards, and the limit is %d", len(entries), maxCards)
	}
	var cards []fleet.VGPUCard
	for _, e := range entries {
		switch {
		case e.UUID == "" || e.Slots < 1 || e.Slots > maxSlots || !inRange(e.Memory) || !inRange(int64(e.Cores)):
			flaw = fmt.Errorf("card %q has no id, or an impossible size", e.UUID)
		case !slices.ContainsFunc(cards, func(c fleet.VGPUCard) bool { return c.UUID == e.UUID }):
			cards = append(cards, fleet.VGPUCard{
				UUID: e.UUID, Model: fleet.ModelOf(e.Type), Slots: e.Slots,
				Memory: e.Memory, Cores: cmp.Or(e.Cores, wholeCard), Healthy: e.Healthy,
			})
		}
	}
	return cards, flaw
}

func inRange(amount int64) bool { return amount >= 0 && amount <= maxAmount }

func registerEntries(text string) (entries []registeredCard, flaw error) {
	if strings.HasPrefix(text, "[") {
		if err := Decode([]byte(text), &entries); err != nil {
			return nil, err
		}
		return entries, nil
	}
	for entry := range strings.SplitSeq(text, ":") {
		if entry == "" {
			continue
		}
		if card, ok := parseRegisterEntry(strings.Split(entry, ",")); ok {
			entries = append(entries, card)
		} else {
			flaw = fmt.Errorf("%q does not describe a card", entry)
		}
	}
	return entries, flaw
}

// parseRegisterEntry reads Volcano's UUID,slots,memory,type,healthy[,mode] and
// HAMi's UUID,slots,memory,cores,type[,numa],healthy[,index,mode].
func parseRegisterEntry(fields []string) (card registeredCard, ok bool) {
	if len(fields) < 5 {
		return card, false
	}
	slots, slotsErr := strconv.Atoi(fields[1])
	memory, memoryErr := strconv.ParseInt(fields[2], 10, 64)
	card = registeredCard{UUID: strings.TrimSpace(fields[0]), Slots: slots, Memory: memory}
	rest := fields[3:]
	if cores, err := strconv.Atoi(rest[0]); err == nil {
		card.Cores, rest = cores, rest[1:]
	}
	card.Type, card.Healthy = rest[0], slices.Contains(rest, "true")
	return card, slotsErr == nil && memoryErr == nil && (card.Healthy || slices.Contains(rest, "false"))
}
