package dcgm

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/gputally/gputally/internal/fleet"
)

// instant is a time in nanoseconds since 1970: a third the size of a time.Time.
type instant int64

const (
	never      instant = 0
	staleAfter         = instant(fleet.StaleAfter)
)

func instantOf(t time.Time) instant { return instant(t.UnixNano()) }

// instantOfMillis takes a sample's timestamp, which may be any number.
func instantOfMillis(milliseconds int64) instant {
	const perMilli = int64(time.Millisecond)
	return instant(min(max(milliseconds, 1), math.MaxInt64/perMilli) * perMilli)
}

func (i instant) time() time.Time {
	if i == never {
		return time.Time{}
	}
	return time.Unix(0, int64(i)).UTC()
}

// spareCards keeps the room for points from one scrape to the next.
var spareCards = sync.Pool{New: func() any { return &cardBatch{points: make([]point, 0, fieldCount)} }}

// batch holds what has been read from a source, card by card, until the window
// takes it in. It is filled without a lock.
type batch struct {
	now     time.Time
	lag     time.Duration // how far before now it ends, if it is a piece of the past
	locator *locator
	cards   map[cardKey]*cardBatch

	malformed      int64
	firstMalformed string // where
	unplaced       int    // series whose node could not be told
	early          int    // samples dated well after now
}

// cardKey identifies a card by its UUID, or without one by its index.
type cardKey struct {
	node, uuid string
	index      int
}

// cardBatch is what a batch holds on one card.
type cardBatch struct {
	cardKey
	points    []point
	timed     bool   // the points came with their own times
	cut       bool   // a page with this card broke off
	cutFields uint32 // in a line of these fields
}

// series is what the labels of a series say. Its strings may be parts of a
// longer one, so whoever keeps one clones it.
type series struct {
	card           *cardBatch
	index          int
	model, host    string
	instance       int // its MIG instance, or absent
	profile        string
	namespace, pod string
	replica        string
	code           int
	perPod         bool // its value may be the pod's own, and not the card's
	foreign        bool // its page may not speak for it
}

// point is one value. NaN says that the series was there, but held no reading.
type point struct {
	at    instant
	value float64
	from  *series
	field field
}

func newBatch(loc *locator, now time.Time) *batch {
	return &batch{now: now, locator: loc, cards: map[cardKey]*cardBatch{}}
}

// release ends the use of a batch.
func (b *batch) release() {
	for _, card := range b.cards {
		spareCards.Put(card)
	}
	b.cards = nil
}

// newSeries returns nil where the labels are not those of a card on a known node.
func (b *batch) newSeries(l *labels, node string) *series {
	key := cardKey{node: node, uuid: l[labelUUID]}
	index, instance := l.number(labelIndex), l.number(labelInstanceID)
	if key.uuid == "" {
		if index == absent || l[labelOtherEntity] != "" {
			return nil
		}
		key.index = index
	}
	if instance == absent && l[labelInstanceID] != "" {
		return nil
	}
	if key.node == "" {
		if key.node = b.locator.nodeOf(l); key.node == "" {
			b.unplaced++
			return nil
		}
	}
	card := b.cards[key]
	if card == nil {
		card = spareCards.Get().(*cardBatch)
		*card = cardBatch{cardKey: key, points: card.points[:0]}
		b.cards[key] = card
	}
	return &series{
		card:      card,
		index:     index,
		model:     l[labelModel],
		host:      cmp.Or(l[labelHost], l[labelOldHost]),
		instance:  instance,
		profile:   l[labelProfile],
		namespace: cmp.Or(l[labelExportedNamespace : labelNamespace+1]...),
		pod:       cmp.Or(l[labelExportedPod : labelPod+1]...),
		replica:   l[labelReplica],
		code:      l.number(labelCode),
		perPod:    l[labelPodUID] != "",
	}
}

// add takes one sample. Where it has no time of its own, at is never.
func (b *batch) add(from *series, meaning spelling, value float64, at instant) {
	switch now := instantOf(b.now); {
	case at == never:
		at = now
	case at > now+staleAfter:
		b.early++
		return
	default:
		from.card.timed = true
	}
	from.card.points = append(from.card.points, point{at, meaning.reading(value, from), from, meaning.field})
}

func (b *batch) skip(page string, line int) {
	if b.malformed++; b.malformed == 1 {
		b.firstMalformed = fmt.Sprintf("%s, line %d", page, line)
	}
}

// distrustQuiet voids the points that could make a card look quiet. It is for
// an answer with parts missing, which can still show work.
func (b *batch) distrustQuiet(options Options) {
	for _, card := range b.cards {
		for i, p := range card.points {
			if p.field.showsWork() && !options.isBusy(p.value) {
				card.points[i].value = math.NaN()
			}
		}
	}
}

// tidy puts each card's points in order of time, and drops cards that have none.
func (b *batch) tidy() {
	for key, card := range b.cards {
		card.points = slices.DeleteFunc(card.points, func(p point) bool { return p.from.foreign })
		if card.timed {
			slices.SortFunc(card.points, func(p, q point) int { return cmp.Compare(p.at, q.at) })
		}
		if len(card.points) == 0 {
			delete(b.cards, key)
		}
	}
}

// problem says why a tidied batch holds no present reading, if it holds none.
func (b *batch) problem() error {
	for _, card := range b.cards {
		if instantOf(b.now)-card.points[len(card.points)-1].at <= staleAfter {
			return nil
		}
	}
	switch {
	case len(b.cards) > 0 || b.early > 0:
		return errors.New("its samples are dated more than 2 minutes from now; check the clocks, or give --now for a saved page")
	case b.unplaced > 0:
		return errors.New("its series name no node of the cluster; set NODE_NAME on dcgm-exporter, or put NODE= before a file or address")
	}
	return errors.New("it holds no DCGM series of a GPU")
}
