package fit

import (
	"cmp"
	"slices"
	"sort"

	"github.com/gputally/gputally/internal/fleet"
)

// The columns of a vGPU card in its node's row.
const (
	cardSlots = iota
	cardMemory
	cardCores
	cardColumns
)

const (
	// exclusiveCores is the request that shares its card with nobody.
	exclusiveCores = 100
	// unknownMemory stands in for a card's memory where its node does not state it.
	unknownMemory = 1 << 40
	// legacySlots stands in for the slots of a card under Volcano's legacy sharing, where only memory is a limit.
	legacySlots = 1 << 10
)

func slotsOf(card fleet.VGPUCard) int64 {
	if card.Resource == fleet.ResourceLegacyCards {
		return legacySlots
	}
	return int64(card.Slots)
}

// cardRow is what is free on one vGPU card.
type cardRow []int64

func (c *cluster) cardRow(row []int64, card int) cardRow {
	return row[c.width+card*cardColumns:][:cardColumns]
}

func (r cardRow) add(sign, memory int64, cores int) {
	r[cardSlots] += sign
	r[cardMemory] += sign * memory
	r[cardCores] += sign * int64(cores)
}

// usedUp reports whether the card takes no more slots, however small.
func (r cardRow) usedUp() bool {
	return r[cardSlots] <= 0 || r[cardMemory] <= 0 || r[cardCores] <= 0
}

// room returns how many slots of one size the card still takes.
func (r cardRow) room(card fleet.VGPUCard, request fleet.SlotRequest) int {
	if r.usedUp() {
		return 0
	}
	slots := min(r[cardSlots], r[cardMemory]/max(slotSize(card, request.Memory, request.MemoryPercent), 1))
	switch {
	case request.Cores >= exclusiveCores && r[cardSlots] < slotsOf(card):
		return 0
	case request.Cores >= exclusiveCores:
		slots = min(slots, 1)
	case request.Cores > 0:
		slots = min(slots, r[cardCores]/int64(request.Cores))
	}
	return int(slots)
}

func slotSize(card fleet.VGPUCard, memory int64, percent int) int64 {
	switch {
	case memory > 0:
		return memory
	case percent > 0:
		return card.Memory * int64(percent) / 100
	}
	return card.Memory
}

// cardOf finds the card of a held slot, or returns -1.
func cardOf(node *fleet.Node, slot fleet.Slot) int {
	if slot.UUID != "" {
		return slices.IndexFunc(node.VGPUCards, func(card fleet.VGPUCard) bool { return card.UUID == slot.UUID })
	}
	if slot.Index < len(node.VGPUCards) {
		return slot.Index
	}
	return -1
}

// slotsOn returns the vGPU slots that the pod needs on a node. HAMi reads a
// plain count of GPUs as that many slots with all of their cards' memory.
func (d *demand) slotsOn(node *fleet.Node) []fleet.SlotRequest {
	if len(d.slots) > 0 || len(node.VGPUCards) == 0 {
		return d.slots
	}
	if cards := d.of(node.VGPUCards[0].Resource); cards > 0 {
		return []fleet.SlotRequest{{Cards: int(cards)}}
	}
	return nil
}

// slotRoom returns the most pods that the cards take, judging each container alone.
func (c *cluster) slotRoom(requests []fleet.SlotRequest, cards []fleet.VGPUCard, row []int64) int {
	pods := mostPods
	for _, request := range requests {
		// A container's slots are on different cards, so a card gives n pods at most n slots.
		slotsFor := func(n int) (slots int) {
			for i, card := range cards {
				slots += min(n, c.cardRow(row, i).room(card, request))
			}
			return slots
		}
		each := max(request.Cards, 1)
		most := min(pods, slotsFor(mostPods)/each)
		if each > 1 {
			most = sort.Search(most, func(n int) bool { return slotsFor(n+1) < (n+1)*each })
		}
		pods = most
	}
	return pods
}

// takeSlots gives one container the cards with the most room, which leaves the
// most room for more of its kind.
func (c *cluster) takeSlots(request fleet.SlotRequest, cards []fleet.VGPUCard, row []int64) bool {
	room := func(i int) int { return c.cardRow(row, i).room(cards[i], request) }
	var open []int
	for i := range cards {
		if room(i) > 0 {
			open = append(open, i)
		}
	}
	if len(open) < request.Cards {
		return false
	}
	slices.SortStableFunc(open, func(a, b int) int { return cmp.Compare(room(b), room(a)) })
	for _, i := range open[:request.Cards] {
		cores := request.Cores
		if cores >= exclusiveCores {
			cores = cards[i].Cores
		}
		c.cardRow(row, i).add(-1, slotSize(cards[i], request.Memory, request.MemoryPercent), cores)
	}
	return true
}
