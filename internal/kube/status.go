package kube

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gputally/gputally/internal/fleet"
)

// Sources tells which inputs can be read. Unlike a View, it answers before the first sync too.
func (s *Store) Sources() []fleet.SourceStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sources()
}

func (s *Store) sources() []fleet.SourceStatus {
	bySource := map[fleet.Source][]*table{}
	for _, t := range s.tables {
		bySource[t.kind.Source] = append(bySource[t.kind.Source], t)
	}
	var statuses []fleet.SourceStatus
	for _, source := range slices.Sorted(maps.Keys(bySource)) {
		tables := bySource[source]
		if source == fleet.SourceKubernetes || slices.ContainsFunc(tables, (*table).installed) {
			statuses = append(statuses, statusOf(source, tables))
		}
	}
	return statuses
}

// installed reports whether the cluster is known to serve the kind.
func (t *table) installed() bool { return !t.missing && (t.readable || t.problem != "") }

// statusOf sums up a source's kinds: it is as fresh as the stalest of them.
func statusOf(source fleet.Source, tables []*table) fleet.SourceStatus {
	status := fleet.SourceStatus{Source: source, Up: true}
	for _, t := range tables {
		status.Malformed += t.malformed
		if t.takesSourceDown() && status.Up {
			status.Up, status.Problem = false, t.problem
		}
		status.Problem = cmp.Or(status.Problem, t.problem)
		if !t.lastSuccess.IsZero() && (status.LastSuccess.IsZero() || t.lastSuccess.Before(status.LastSuccess)) {
			status.LastSuccess = t.lastSuccess
		}
	}
	return status
}

func (t *table) takesSourceDown() bool {
	switch {
	case t.kind.essential:
		return !t.readable || t.problem != ""
	case t.kind.Source == fleet.SourceKubernetes:
		// One that was never readable costs some detail, and nothing is stale for it.
		return t.readable && t.problem != ""
	}
	return t.problem != ""
}
