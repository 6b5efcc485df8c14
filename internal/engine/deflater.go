package engine

import (
	"bytes"
	"hash/maphash"

	"github.com/klauspost/compress/flate"
)

// A piece has at least shortestPiece bytes, and ends with one in linesPerCut of the lines after those.
const (
	shortestPiece = 32 << 10
	linesPerCut   = 128
)

// deflater compresses one page after another. Most of a page is as it was in the
// last, so it compresses piece by piece, and copies the pieces that it has done before.
type deflater struct {
	compressor *flate.Writer
	seed       maphash.Seed
	last, next map[uint64][]byte // deflated pieces, by the hash of their text

	text []byte // not yet in a piece
	out  *bytes.Buffer
}

func newDeflater() *deflater {
	// The fastest level that still finds the long repeats between lines.
	compressor, _ := flate.NewWriter(nil, 2)
	return &deflater{compressor: compressor, seed: maphash.MakeSeed(), out: &bytes.Buffer{}}
}

// start begins a page.
func (d *deflater) start() {
	d.last, d.next = d.next, make(map[uint64][]byte, len(d.next))
	d.text, d.out = d.text[:0], bytes.NewBuffer(make([]byte, 0, d.out.Len()+d.out.Len()/16))
}

func (d *deflater) Write(text []byte) (int, error) {
	d.text = append(d.text, text...)
	for end := d.cut(); end > 0; end = d.cut() {
		if err := d.addPiece(d.text[:end]); err != nil {
			return 0, err
		}
		d.text = append(d.text[:0], d.text[end:]...)
	}
	return len(text), nil
}

// finish returns the page as a deflate stream that is left open.
func (d *deflater) finish() ([]byte, error) {
	err := d.addPiece(d.text)
	d.last = nil
	return d.out.Bytes(), err
}

// cut returns where the first piece ends, or 0 if that is still to come. A series'
// name and labels decide, so that a new line or value moves no later cut.
func (d *deflater) cut() int {
	end := min(shortestPiece, len(d.text))
	end += bytes.IndexByte(d.text[end:], '\n') + 1
	for line := range bytes.Lines(d.text[end:]) {
		end += len(line)
		series := line[:bytes.LastIndexByte(line, ' ')+1]
		if line[len(line)-1] == '\n' && maphash.Bytes(d.seed, series)%linesPerCut == 0 {
			return end
		}
	}
	return 0
}

func (d *deflater) addPiece(text []byte) error {
	hash, start := maphash.Bytes(d.seed, text), d.out.Len()
	if deflated, ok := d.last[hash]; ok {
		d.out.Write(deflated)
	} else {
		d.compressor.Reset(d.out)
		if _, err := d.compressor.Write(text); err != nil {
			return err
		}
		if err := d.compressor.Flush(); err != nil {
			return err
		}
	}
	d.next[hash] = d.out.Bytes()[start:]
	return nil
}
