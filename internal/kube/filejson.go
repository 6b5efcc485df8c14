package kube

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// jsonStream walks JSON of any size, and holds one object of it at a time.
type jsonStream struct {
	*json.Decoder
	budget *limitedReader
}

func newJSONStream(in io.Reader) *jsonStream {
	budget := &limitedReader{in, maxObjectBytes, errObjectTooLarge}
	return &jsonStream{json.NewDecoder(budget), budget}
}

// items calls each for the elements of an array whose [ has been read.
func (s *jsonStream) items(each func(item []byte)) error {
	var item json.RawMessage
	for s.More() {
		if err := s.Decode(&item); err != nil {
			return err
		}
		s.budget.left = maxObjectBytes
		each(item)
	}
	_, err := s.Token()
	return err
}

// object reads an object whose { has been read. It passes each of its items to
// each, with the fields that came before, and returns all fields but the items.
func (s *jsonStream) object(each func(item []byte, list *header)) ([]byte, error) {
	fields := []byte("{")
	closed := func() []byte { return append(bytes.Clone(bytes.TrimSuffix(fields, []byte(","))), '}') }
	for s.More() {
		name, err := s.Token()
		if err != nil {
			return nil, err
		}
		if name == "items" {
			var list header
			_ = Decode(closed(), &list) // a flaw shows again when the whole is read
			if err := s.itemsField(func(item []byte) { each(item, &list) }); err != nil {
				return nil, err
			}
			continue
		}
		var value json.RawMessage
		if err := s.Decode(&value); err != nil {
			return nil, err
		}
		quoted, _ := json.Marshal(name)
		if fields = fmt.Appendf(fields, "%s:%s,", quoted, []byte(value)); len(fields) > maxObjectBytes {
			return nil, errObjectTooLarge
		}
	}
	_, err := s.Token()
	s.budget.left = maxObjectBytes
	return closed(), err
}

func (s *jsonStream) itemsField(each func(item []byte)) error {
	switch token, err := s.Token(); {
	case err != nil || token == nil:
		return err
	case token != json.Delim('['):
		return errors.New("items is not a list")
	}
	return s.items(each)
}

// readJSON reads any run of objects, lists and arrays.
func (l *loader) readJSON(in io.Reader) error {
	lines := &lineCounter{Reader: in}
	stream := newJSONStream(lines)
	for {
		if unread := stream.yamlMarker(); unread != nil {
			return l.readYAML(io.MultiReader(bytes.NewReader(unread), in), lines.count-bytes.Count(unread, []byte("\n"))+1)
		}
		token, err := stream.Token()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case token == json.Delim('['):
			err = stream.items(func(item []byte) { l.object(item) })
		case token == json.Delim('{'):
			err = l.readJSONObject(stream)
		default:
			err = fmt.Errorf("%.40q stands outside any object", fmt.Sprint(token))
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("it is cut off at line %d; save it again", lines.count+1)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", lineOf(err, stream, lines), err)
		}
	}
}

// yamlMarker returns what is buffered if a --- comes next: then the JSON was a YAML document.
func (s *jsonStream) yamlMarker() []byte {
	s.More() // skips blanks
	var next [1]byte
	if _, err := s.Buffered().Read(next[:]); err != nil || next[0] != '-' {
		return nil
	}
	unread, _ := io.ReadAll(s.Buffered())
	return unread
}

func (l *loader) readJSONObject(stream *jsonStream) error {
	var items untypedItems
	rest, err := stream.object(func(item []byte, list *header) { items.add(l, item, list) })
	if err != nil {
		return err
	}
	return items.finish(l, rest)
}

// untypedItems holds back the items that have no kind until their list gives
// its own, which comes after them once a tool has sorted the keys.
type untypedItems struct {
	held [][]byte
	size int
}

func (u *untypedItems) add(l *loader, item []byte, list *header) {
	if l.item(item, list) {
		return
	}
	const overhead = 64 // bytes that holding an item costs, however small it is
	if u.size += len(item) + overhead; u.size <= maxHeldBytes {
		u.held = append(u.held, bytes.Clone(item))
	}
}

// finish takes what the list or object holds besides its items.
func (u *untypedItems) finish(l *loader, rest []byte) error {
	if u.size > maxHeldBytes {
		return fmt.Errorf("more than %d MiB of items do not say their kind; save them with `kubectl get -o json`", maxHeldBytes>>20)
	}
	list := l.object(rest)
	for _, item := range u.held {
		l.item(item, list)
	}
	return nil
}

type lineCounter struct {
	io.Reader
	count int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.count += bytes.Count(p[:n], []byte("\n"))
	return n, err
}

// lineOf finds the line of a failure. The decoder stops before the value that it
// could not read, so a syntax error is looked for again from there.
func lineOf(err error, stream *jsonStream, lines *lineCounter) int {
	unread, _ := io.ReadAll(stream.Buffered())
	var syntax *json.SyntaxError
	if errors.As(err, &syntax) && errors.As(json.NewDecoder(bytes.NewReader(unread)).Decode(new(json.RawMessage)), &syntax) {
		unread = unread[max(syntax.Offset-1, 0):]
	}
	return lines.count - bytes.Count(unread, []byte("\n")) + 1
}
