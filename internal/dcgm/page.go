package dcgm

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"sync"
)

const longestLine = 64 << 10

var errTooLarge = errors.New("past the limit")

// limits bound what one page may hold.
type limits struct {
	bytes, series int
}

var (
	exporterLimits = limits{bytes: 32 << 20, series: 8192}     // one node
	fleetLimits    = limits{bytes: 1 << 30, series: 1_000_000} // a file or an address, which may speak for all
)

var lineReaders = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, longestLine) }}

// page reads Prometheus's text format line by line, so that a bad line costs
// only itself. Most lines repeat the labels of an earlier one; those are
// recognised by their text and not parsed again, which is what makes it fast.
type page struct {
	name   string // for messages
	node   string // where all its cards are; empty where their labels must say
	direct bool   // it comes straight from an exporter pod
	limits limits

	batch  *batch
	series map[string]*series // by the text of their labels; nil for what is no card
}

// read adds a page to a batch. After an error the lines so far have been added.
func (p *page) read(into *batch, body io.Reader) error {
	lines := lineReaders.Get().(*bufio.Reader)
	lines.Reset(body)
	defer func() {
		lines.Reset(nil)
		lineReaders.Put(lines)
	}()
	p.batch, p.series = into, make(map[string]*series, 16)
	defer p.dropOtherNodes()

	overlong := false
	for number, size := 1, 0; ; {
		line, err := lines.ReadSlice('\n')
		size += len(line)
		switch {
		case size > p.limits.bytes:
			return fmt.Errorf("the page is %w of %d MiB", errTooLarge, p.limits.bytes>>20)
		case len(p.series) > p.limits.series:
			return fmt.Errorf("the page is %w of %d sets of labels", errTooLarge, p.limits.series)
		case err == nil:
			if overlong || !p.addLine(line) {
				into.skip(p.name, number)
			}
			number, overlong = number+1, false
		case errors.Is(err, bufio.ErrBufferFull):
			overlong = true
		case errors.Is(err, io.EOF):
			if overlong || len(bytes.TrimSpace(line)) > 0 {
				into.skip(p.name, number)
				p.markCut(line)
			}
			return nil
		default:
			p.markCut(line)
			return err
		}
	}
}

// addLine reports whether a line was well formed.
func (p *page) addLine(line []byte) bool {
	line = bytes.TrimSpace(line)
	if len(line) == 0 || line[0] == '#' {
		return true
	}
	name, rest := cutName(line)
	var labelText []byte
	if len(rest) > 0 && rest[0] == '{' {
		end := bytes.LastIndexByte(rest, '}')
		if end < 0 {
			return false
		}
		labelText, rest = rest[1:end], rest[end+1:]
	}
	value, at, wellFormed := parseSample(rest)
	meaning, wanted := spellings[string(name)]
	if !wanted {
		return wellFormed
	}
	from, ok := p.seriesOf(labelText)
	if from != nil {
		p.batch.add(from, meaning, value, at)
	}
	return ok && wellFormed
}

func (p *page) seriesOf(text []byte) (*series, bool) {
	if known, ok := p.series[string(text)]; ok {
		return known, true
	}
	var parsed labels
	key := string(text)
	if !parsed.parse(key, p.direct) {
		return nil, false
	}
	p.series[key] = p.batch.newSeries(&parsed, p.node)
	return p.series[key], true
}

func cutName(line []byte) (name, rest []byte) {
	end := bytes.IndexByte(line, '{')
	if end < 0 {
		if end = bytes.IndexAny(line, " \t"); end < 0 {
			return line, nil
		}
	}
	return bytes.TrimSpace(line[:end]), line[end:]
}

// parseSample reads a value and its optional timestamp. A bad one reads as NaN.
func parseSample(text []byte) (value float64, at instant, ok bool) {
	number, stamp := skipBlanks(text), []byte(nil)
	for i, c := range number {
		if c == ' ' || c == '\t' {
			number, stamp = number[:i], skipBlanks(number[i:])
			break
		}
	}
	value, err := strconv.ParseFloat(string(number), 64)
	if err != nil {
		return math.NaN(), never, false
	}
	if len(stamp) == 0 {
		return value, never, true
	}
	milliseconds, err := strconv.ParseInt(string(stamp), 10, 64)
	if err != nil {
		return math.NaN(), never, false
	}
	return value, instantOfMillis(milliseconds), true
}

// markCut records that the page broke off in line. The line itself is no
// reading, since 0.83 cut to 0 would parse.
func (p *page) markCut(line []byte) {
	name, _ := cutName(line)
	meaning, wanted := spellings[string(name)]
	for _, from := range p.series {
		if from != nil {
			from.card.cut = true
			if wanted {
				from.card.cutFields |= 1 << meaning.field
			}
		}
	}
}

// dropOtherNodes keeps a page that is about one node from adding to it the
// cards that it says are on another. A page that never names its own node is
// taken whole, since its host name may be anything.
func (p *page) dropOtherNodes() {
	namesItself := false
	for _, from := range p.series {
		namesItself = namesItself || from != nil && from.host == p.node
	}
	if p.node == "" || !namesItself {
		return
	}
	for _, from := range p.series {
		if from != nil && from.host != p.node && p.batch.locator.isNode(from.host) {
			from.foreign = true
		}
	}
}
