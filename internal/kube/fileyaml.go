package kube

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"sigs.k8s.io/yaml"
)

// yamlDocument gathers one document line by line. A parser needs some fifty
// times a document's size, so the items of a list are parsed one by one.
type yamlDocument struct {
	loader *loader
	rest   yamlChunk // all but the items
	item   yamlChunk
	items  untypedItems

	inItems bool
	indent  int // of the items' dashes; -1 until the first
}

// yamlChunk is a piece of YAML and the line at which it starts.
type yamlChunk struct {
	text []byte
	line int
}

// readYAML reads a run of documents, each an object, a list or a sequence.
func (l *loader) readYAML(in io.Reader) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxObjectBytes)
	document := &yamlDocument{loader: l}
	number := 1
	for ; lines.Scan(); number++ {
		line := lines.Bytes()
		// `kubectl get -o yaml >> file` puts no marker between two documents.
		marker, appended := isMarker(line), document.restarts(line)
		if marker || appended {
			if err := document.finish(); err != nil {
				return err
			}
			document = &yamlDocument{loader: l}
		}
		if marker {
			line = bytes.TrimSpace(line[3:])
		}
		if err := document.add(line, number); err != nil {
			return err
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("line %d: %w", number, errObjectTooLarge)
	} else if err != nil {
		return err
	}
	return document.finish()
}

func isMarker(line []byte) bool {
	return (bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("..."))) &&
		(len(line) == 3 || line[3] == ' ' || line[3] == '\t')
}

func (d *yamlDocument) restarts(line []byte) bool {
	const first = "apiVersion:"
	return bytes.HasPrefix(line, []byte(first)) &&
		(bytes.HasPrefix(d.rest.text, []byte(first)) || bytes.Contains(d.rest.text, []byte("\n"+first)))
}

func (d *yamlDocument) add(line []byte, number int) error {
	content := bytes.TrimLeft(line, " ")
	indent := len(line) - len(content)
	content = bytes.TrimSpace(content)
	blank := len(content) == 0 || content[0] == '#'
	dash := bytes.HasPrefix(content, []byte("- ")) || string(content) == "-"
	if d.rest.text == nil && !d.inItems {
		if blank || content[0] == '%' {
			return nil
		}
		d.inItems, d.indent = dash, -1
	}

	if d.inItems && dash && d.indent < 0 {
		d.indent = indent
	}
	if d.inItems && !blank && (d.indent < 0 || indent <= d.indent) {
		if err := d.finishItem(); err != nil {
			return err
		}
		d.inItems = dash && indent == d.indent
	}
	if d.inItems {
		return d.item.add(line, number)
	}
	if indent == 0 && string(content) == "items:" {
		d.inItems, d.indent = true, -1
	}
	return d.rest.add(line, number)
}

func (d *yamlDocument) finishItem() error {
	data, err := d.item.toJSON()
	if err != nil {
		return err
	}
	d.item = yamlChunk{}
	var one []json.RawMessage
	_ = Decode(data, &one) // it starts with a dash, or is blank
	for _, item := range one {
		d.items.add(d.loader, item, &header{})
	}
	return nil
}

func (d *yamlDocument) finish() error {
	if err := d.finishItem(); err != nil {
		return err
	}
	rest, err := d.rest.toJSON()
	if err != nil {
		if !d.loader.found && !bytes.Contains(d.rest.text, []byte("kind")) {
			return errNotObjects
		}
		return err
	}
	return d.items.finish(d.loader, rest)
}

func (c *yamlChunk) add(line []byte, number int) error {
	if c.text == nil {
		c.line = number
	}
	if len(c.text)+len(line) > maxYAMLBytes {
		return fmt.Errorf("line %d: an object is larger than the limit of %d MiB for YAML; save the file with -o json", c.line, maxYAMLBytes>>20)
	}
	c.text = append(append(c.text, line...), '\n')
	return nil
}

var yamlErrorPattern = regexp.MustCompile(`^yaml: line (\d+): (.*)`)

func (c *yamlChunk) toJSON() ([]byte, error) {
	data, err := yaml.YAMLToJSON(c.text)
	if err == nil {
		return data, nil
	}
	if parts := yamlErrorPattern.FindStringSubmatch(err.Error()); parts != nil {
		offset, _ := strconv.Atoi(parts[1])
		return nil, fmt.Errorf("near line %d: %s", c.line+offset-1, parts[2])
	}
	return nil, fmt.Errorf("from line %d: %w", c.line, err)
}
