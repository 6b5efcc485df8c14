package suggest

import (
	"slices"
	"testing"
)

func TestClosest(t *testing.T) {
	names := []string{"train-llm", "train-llm", "train-a", "train-b", "notebook-ana", "ads"}
	for typed, want := range map[string][]string{
		"trian-llm": {"train-llm"},
		"TRAIN-LLM": {"train-llm"},
		"train-c":   {"train-a", "train-b"},
		"notebook":  {"notebook-ana"},
		"ad":        {"ads"},
		"inference": nil,
		"":          nil,
	} {
		if got := Closest(typed, names); !slices.Equal(got, want) {
			t.Errorf("Closest(%q) = %q, want %q", typed, got, want)
		}
	}
}
