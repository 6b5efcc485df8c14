package engine

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/flate"
)

func TestDeflaterFollowsAChangingPage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	newLine := func() string {
		return fmt.Sprintf("gputally_gpu_power_watts{node=\"gpu node %d\"} %d\n", random.Int64(), random.IntN(700))
	}
	lines := make([]string, 20_000)
	for i := range lines {
		lines[i] = newLine()
	}

	d, pieces, reused := newDeflater(), 0, 0
	for round := range 10 {
		text, before := []byte(strings.Join(lines, "")), d.next
		d.start()
		for part := range slices.Chunk(text, 1000+random.IntN(100_000)) {
			if _, err := d.Write(part); err != nil {
				t.Fatal(err)
			}
		}
		deflated, err := d.finish()
		if err != nil {
			t.Fatal(err)
		}
		// The stream is left open, so the reader ends with an error either way.
		if got, _ := io.ReadAll(flate.NewReader(bytes.NewReader(deflated))); !bytes.Equal(got, text) {
			t.Fatalf("page %d inflates to %d bytes that differ from its %d", round, len(got), len(text))
		}
		for hash := range d.next {
			if pieces++; before[hash] != nil {
				reused++
			}
		}

		lines = slices.Insert(lines[1:], random.IntN(len(lines)), newLine())
		i := random.IntN(len(lines))
		lines[i] = strings.Replace(lines[i], "} ", "} 1", 1)
	}
	if reused < pieces/2 {
		t.Errorf("only %d of %d pieces were reused, with three lines changed from page to page", reused, pieces)
	}
}
