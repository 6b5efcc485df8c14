package kube

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// key names an object within its kind.
type key struct{ namespace, name string }

func (k key) compare(other key) int {
	if order := cmp.Compare(k.namespace, other.namespace); order != 0 {
		return order
	}
	return cmp.Compare(k.name, other.name)
}

func (k key) String() string {
	if k.namespace == "" {
		return k.name
	}
	return k.namespace + "/" + k.name
}

type row struct {
	key
	value any
}

// rows are sorted by key and never changed, so that views can share them.
type rows []row

func (r rows) search(k key) (int, bool) {
	return slices.BinarySearchFunc(r, k, func(r row, k key) int { return r.compare(k) })
}

func (r rows) get(k key) any {
	if i, found := r.search(k); found {
		return r[i].value
	}
	return nil
}

// table holds the objects of one kind. Changes gather beside the sorted rows
// and are merged in when a view is taken, which spares sorting them all again.
type table struct {
	kind    *Kind
	sorted  rows
	changes map[key]any    // nil stands for a deletion
	flaws   map[key]string // what has been reported of each malformed object

	condition
	malformed int64
}

// condition is how reading a kind goes.
type condition struct {
	tried       bool // an attempt has ended, and not merely because the whole server was away
	readable    bool // the table is, or once was, a complete list
	state       AccessState
	served      bool // the cluster has said that it has the kind
	problem     string
	lastSuccess time.Time
}

func (t *table) get(k key) any {
	if value, changed := t.changes[k]; changed {
		return value
	}
	return t.sorted.get(k)
}

func (t *table) set(k key, value any) {
	if value == nil && t.sorted.get(k) == nil {
		delete(t.changes, k)
		return
	}
	if t.changes == nil {
		t.changes = map[key]any{}
	}
	t.changes[k] = value
}

// rows merges the changes in and returns the result.
func (t *table) rows() rows {
	if len(t.changes) > 0 {
		merged := make(rows, 0, len(t.sorted)+len(t.changes))
		rest := t.sorted
		for _, k := range slices.SortedFunc(maps.Keys(t.changes), key.compare) {
			i, found := rest.search(k)
			merged = append(merged, rest[:i]...)
			if found {
				i++
			}
			rest = rest[i:]
			if value := t.changes[k]; value != nil {
				merged = append(merged, row{k, value})
			}
		}
		merged = append(merged, rest...)
		t.sorted = merged
		if len(t.sorted) < cap(t.sorted)/2 {
			t.sorted = slices.Clone(t.sorted)
		}
	}
	t.changes = nil
	return t.sorted
}
