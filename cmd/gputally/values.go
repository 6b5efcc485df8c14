package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"

	"github.com/gputally/gputally/internal/suggest"
)

// choice is kingpin's enum, with an error that says what was being chosen.
type choice struct {
	noun    string
	options []string
	chosen  string
}

func (c *choice) String() string { return c.chosen }

func (c *choice) Set(text string) error {
	if !slices.Contains(c.options, text) {
		return fmt.Errorf("there is no %s %q; %s", c.noun, text, suggest.Hint(text, c.options, "choose from "+strings.Join(c.options, ", ")))
	}
	c.chosen = text
	return nil
}

// badValue names the flag whose value kingpin could not read, which its own error does not.
func badValue(parsed *kingpin.ParseContext, err error) error {
	for _, element := range parsed.Elements {
		flag, ok := element.Clause.(*kingpin.FlagClause)
		if !ok || element.Value == nil || flag.Model().Value.Set(*element.Value) == nil {
			continue
		}
		switch text := err.Error(); {
		case strings.HasPrefix(text, "time:"):
			return fmt.Errorf("--%s: %q is not a duration such as 30s, 10m or 2h", flag.Model().Name, *element.Value)
		case strings.HasPrefix(text, "strconv."):
			return fmt.Errorf("--%s: %q is not a number of the kind that it takes", flag.Model().Name, *element.Value)
		}
		return fmt.Errorf("--%s: %w", flag.Model().Name, err)
	}
	return err
}
