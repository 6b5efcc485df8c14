// Package suggest finds what a mistyped name was meant to be.
package suggest

import (
	"cmp"
	"slices"
	"strings"
)

// Closest returns the names that are nearest to typed, at most three, or none
// if no name is near. A name that contains what was typed is near.
func Closest(typed string, names []string) []string {
	want := []rune(strings.ToLower(typed))
	limit := max(1, min(len(want)/3, 3))
	distances := map[string]int{}
	var near []string
	for _, name := range names {
		if _, seen := distances[name]; seen {
			continue
		}
		lower := strings.ToLower(name)
		d := distance(want, []rune(lower), limit)
		if d <= limit || len(want) >= 3 && strings.Contains(lower, string(want)) {
			distances[name] = d
			near = append(near, name)
		}
	}
	slices.SortFunc(near, func(a, b string) int {
		return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(a, b))
	})
	near = slices.DeleteFunc(slices.Clone(near), func(name string) bool { return distances[name] > distances[near[0]] })
	return near[:min(len(near), 3)]
}

// Hint returns "did you mean …?" for the closest names, or fallback if there are none.
func Hint(typed string, names []string, fallback string) string {
	if near := Closest(typed, names); len(near) > 0 {
		return "did you mean " + strings.Join(near, " or ") + "?"
	}
	return fallback
}

// Choose is Hint for a few fixed names, all of which it lists if none is near.
func Choose(typed string, names []string) string {
	return Hint(typed, names, "choose from "+strings.Join(names, ", "))
}

// distance counts the insertions, deletions, changes and swaps between a and
// b. Any distance past limit is given as limit+1.
func distance(a, b []rune, limit int) int {
	if max(len(a)-len(b), len(b)-len(a)) > limit {
		return limit + 1
	}
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range b {
			change := previous[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return min(row[len(b)], limit+1)
}
