package kube

import (
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// maxLoggedFlaws keeps a kind whose every object is malformed from flooding the log.
const maxLoggedFlaws = 20

// Store holds what is kept of a cluster's objects. It is safe for concurrent use.
type Store struct {
	logger  *slog.Logger
	changed chan struct{}
	tables  []*table
	byKind  map[schema.GroupKind]*table

	mu       sync.Mutex // guards the tables' contents too
	interner interner
}

// NewStore returns an empty store for the given kinds.
func NewStore(kinds []*Kind, logger *slog.Logger) *Store {
	s := &Store{logger: logger, changed: make(chan struct{}, 1), byKind: map[schema.GroupKind]*table{}}
	for _, kind := range kinds {
		t := &table{kind: kind, flaws: map[key]string{}}
		s.tables = append(s.tables, t)
		s.byKind[kind.id()] = t
	}
	return s
}

// Changed receives when the next View would differ from the last.
func (s *Store) Changed() <-chan struct{} { return s.changed }

func (s *Store) signal() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// header is what identifies an object.
type header struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Namespace       string `json:"namespace"`
		Name            string `json:"name"`
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
}

func (h *header) key() key { return key{h.Metadata.Namespace, h.Metadata.Name} }

func (h *header) id() schema.GroupKind {
	return schema.FromAPIVersionAndKind(h.APIVersion, h.Kind).GroupKind()
}

// Put adds or replaces one object, given as JSON. An object of an unknown kind
// is skipped. A malformed one is counted and logged, and the flaw is returned.
func (s *Store) Put(object []byte) error {
	var h header
	err := Decode(object, &h)
	return s.put(&h, object, err)
}

// put is Put for an object whose header has been read, as far as that went.
func (s *Store) put(h *header, object []byte, flaw error) error {
	t := s.byKind[h.id()]
	if t == nil {
		return flaw
	}
	var value any
	switch {
	case flaw != nil:
	case h.Metadata.Name == "":
		flaw = errors.New("it has no name")
	default:
		value, flaw = t.kind.Convert(object)
	}
	s.keep(t, h.key(), value, flaw)
	s.mu.Lock()
	t.readable = true
	s.mu.Unlock()
	if flaw != nil {
		return fmt.Errorf("%s %s: %w", h.Kind, h.key(), flaw)
	}
	return nil
}

// Delete removes one object.
func (s *Store) Delete(kind *Kind, namespace, name string) {
	if t := s.byKind[kind.id()]; t != nil {
		s.keep(t, key{namespace, name}, nil, nil)
	}
}

// keep stores a converted object, or removes it if the value is nil.
func (s *Store) keep(t *table, k key, value any, flaw error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.noteFlaw(t, k, flaw)
	if !reflect.DeepEqual(t.get(k), value) {
		t.set(s.interner.row(k, value), value)
		s.signal()
	}
}

// noteFlaw counts and logs a flaw, unless the object already had it.
func (s *Store) noteFlaw(t *table, k key, flaw error) {
	if flaw == nil {
		delete(t.flaws, k)
		return
	}
	text := shorten(flaw.Error())
	if t.flaws[k] == text {
		return
	}
	t.flaws[k] = text
	t.malformed++
	s.signal()
	if len(t.flaws) <= maxLoggedFlaws {
		s.logger.Warn("Skipping what cannot be read of an object", "kind", t.kind.Kind, "object", k.String(), "err", text)
	}
}

// MarkSynced declares that Put has been given the whole cluster. A kind of
// which no object was given counts as not readable, since it may have been left out.
func (s *Store) MarkSynced() { s.MarkSyncedAt(time.Now()) }

// MarkSyncedAt is MarkSynced for a cluster as it was at the given time.
func (s *Store) MarkSyncedAt(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tables {
		t.tried, t.lastSuccess = true, now
		t.readable = t.readable || t.kind.essential
	}
	s.signal()
}

// View returns the store as it is now, or nil until nodes and pods have been
// listed and every other kind has been tried.
func (s *Store) View() *View {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tables {
		if !t.tried || t.kind.essential && !t.readable {
			return nil
		}
	}
	view := &View{tables: make(map[schema.GroupKind]tableView, len(s.tables)), sources: s.sources()}
	for id, t := range s.byKind {
		view.tables[id] = tableView{t.rows(), t.condition}
	}
	return view
}
