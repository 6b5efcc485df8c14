package config

import (
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/gputally/gputally/internal/suggest"
	"github.com/gputally/gputally/internal/textfile"
)

// lines holds the line of every key that the file sets, by its dotted path.
// The YAML library's own decoding would name Go types and forget the lines.
type lines map[string]int

func (at lines) decode(node *yaml.Node, target reflect.Value, path string) error {
	line := node.Line
	node = textfile.Resolve(node)
	if target.Kind() == reflect.Struct {
		return at.decodeSection(node, target, path)
	}
	if want := decodeValue(node, target.Addr().Interface()); want != "" {
		return textfile.Errorf(line, "%s must be %s", path, want)
	}
	return nil
}

func (at lines) decodeSection(node *yaml.Node, target reflect.Value, path string) error {
	if textfile.IsNull(node) {
		return nil
	}
	fields := fieldsOf(target)
	known := slices.Sorted(maps.Keys(fields))
	if node.Kind != yaml.MappingNode {
		return textfile.Errorf(node.Line, `expected "key: value" lines with the keys %s`, strings.Join(known, ", "))
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		name := strings.TrimPrefix(path+"."+key.Value, ".")
		field, ok := fields[key.Value]
		if !ok {
			return textfile.Errorf(key.Line, "unknown key %q; %s", name, hint(key.Value, fields, known))
		}
		if first, twice := at[name]; twice {
			return textfile.Errorf(key.Line, "%s is already set on line %d; remove one of them", name, first)
		}
		at[name] = key.Line
		if err := at.decode(pair[1], field, name); err != nil {
			return err
		}
	}
	return nil
}

// hint helps with a key that is misspelt, or that has lost its indentation.
func hint(key string, fields map[string]reflect.Value, known []string) string {
	for _, section := range known {
		if field := fields[section]; field.Kind() == reflect.Struct && fieldsOf(field)[key].IsValid() {
			return "indent it under " + section + ":"
		}
	}
	return suggest.Hint(key, known, "the keys here are "+strings.Join(known, ", "))
}

// fieldsOf returns the fields of a struct by their YAML keys.
func fieldsOf(section reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for _, field := range reflect.VisibleFields(section.Type()) {
		if !field.Anonymous {
			fields[field.Tag.Get("yaml")] = section.FieldByIndex(field.Index)
		}
	}
	return fields
}

// decodeValue sets target, or returns what the value should have been.
func decodeValue(node *yaml.Node, target any) (want string) {
	var err error
	switch target := target.(type) {
	case *int:
		var number int
		if number, err = strconv.Atoi(node.Value); err != nil {
			return "a whole number"
		}
		*target = number
	case *float64:
		if *target, err = strconv.ParseFloat(node.Value, 64); err != nil || math.IsNaN(*target) || math.IsInf(*target, 0) {
			return "a plain number with no unit, such as 85 or 0.95"
		}
	case *time.Duration:
		if *target, err = time.ParseDuration(node.Value); err != nil || *target <= 0 {
			return "a duration above zero, such as 30m or 1h"
		}
	case *string:
		if *target = ""; node.Decode(target) != nil {
			return "the name of one label"
		}
	case *[]string:
		if node.Decode(target) != nil {
			return "a list of label names, such as [owner, team]"
		}
	}
	return ""
}
