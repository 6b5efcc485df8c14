package terminal

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// Progress returns a function that shows how much of a wait is over: as a bar
// that is wiped at the end on a terminal, and as one line elsewhere.
func Progress(w io.Writer, what string) func(elapsed, total time.Duration) {
	_, interactive := descriptor(w)
	announced := false
	// A bar that cannot be drawn is no reason to stop waiting.
	return func(elapsed, total time.Duration) {
		switch {
		case interactive && elapsed >= total:
			_, _ = io.WriteString(w, "\r\x1b[K")
		case interactive:
			_, _ = io.WriteString(w, "\r"+progressBar(what, elapsed, total, max(Of(w).Width, minWidth))+"\x1b[K")
		case !announced:
			announced = true
			_, _ = fmt.Fprintf(w, "%s for %s\n", what, Duration(total))
		}
	}
}

func progressBar(what string, elapsed, total time.Duration, width int) string {
	left := (total - elapsed).Round(time.Second)
	clock := fmt.Sprintf("%2d:%02d left", left/time.Minute, left%time.Minute/time.Second)
	cells := max(min(width-Width(what)-len(clock)-3, 40), 0)
	done := int(float64(cells) * float64(max(elapsed, 0)) / float64(total))
	return what + " " + strings.Repeat("█", done) + strings.Repeat("░", cells-done) + " " + clock
}
