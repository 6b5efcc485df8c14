package dcgm

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/gputally/gputally/internal/fleet"
)

const (
	mostCards = 64 // per node
	// clockSlack is how far the clock may step before it counts as a jump.
	clockSlack = 10 * time.Second
)

// node follows the cards of one node.
type node struct {
	cards []*card
	clock time.Time // when it was last added to
}

// setClock notices a jump. One forward shows against the monotonic clock, where
// the times carry it; otherwise it is a gap like any other.
func (n *node) setClock(now time.Time) {
	if !n.clock.IsZero() {
		byWall := now.Round(0).Sub(n.clock)
		if byWall < -clockSlack || (byWall-now.Sub(n.clock)).Abs() > clockSlack {
			n.rewind(now)
		}
	}
	if now.After(n.clock) {
		n.clock = now
	}
}

func (n *node) rewind(now time.Time) {
	for _, c := range n.cards {
		c.rewind(instantOf(now))
	}
	n.clock = now
}

// card finds or adds a card. It returns nil if the node is full.
func (n *node) card(key cardKey) *card {
	for _, c := range n.cards {
		if c.uuid == key.uuid && (c.uuid != "" || c.index == key.index) {
			return c
		}
	}
	if len(n.cards) == mostCards {
		return nil
	}
	added := &card{uuid: strings.Clone(key.uuid), index: absent}
	n.cards = append(n.cards, added)
	return added
}

// forget drops what was last seen before a time, and each card whose index has
// since gone to another.
func (n *node) forget(before instant) {
	var taken [mostCards]instant // when each index was last taken
	for _, c := range n.cards {
		if uint(c.index) < mostCards {
			taken[c.index] = max(taken[c.index], c.indexed)
		}
	}
	n.cards = slices.DeleteFunc(n.cards, func(c *card) bool {
		c.forget(before)
		return c.seen < before || uint(c.index) < mostCards && c.seen < taken[c.index]
	})
}

func (n *node) read(now instant, options Options) []*fleet.Reading {
	all := make([]fleet.Reading, len(n.cards))
	readings := make([]*fleet.Reading, len(n.cards))
	for i, c := range n.cards {
		all[i] = c.read(now, options)
		readings[i] = &all[i]
	}
	inOrder := func(a, b *fleet.Reading) int {
		return cmp.Or(cmp.Compare(a.Index, b.Index), strings.Compare(a.UUID, b.UUID))
	}
	slices.SortFunc(readings, inOrder)
	// A card with no index of its own takes the lowest unused one.
	previous := absent
	for _, reading := range readings {
		if reading.Index != previous {
			previous = reading.Index
			continue
		}
		free := 0
		for slices.ContainsFunc(readings, func(other *fleet.Reading) bool { return other.Index == free }) {
			free++
		}
		reading.Index = free
	}
	slices.SortFunc(readings, inOrder)
	return readings
}
