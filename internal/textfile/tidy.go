package textfile

import (
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"
)

var fence = regexp.MustCompile("(?m)^```\\w*\\r?$")

// Tidy undoes what typing and pasting do to a small file: Windows-1252,
// no-break spaces, full-width characters and a Markdown fence. Lines keep their numbers.
func Tidy(text []byte) []byte {
	if !utf8.Valid(text) {
		text, _ = charmap.Windows1252.NewDecoder().Bytes(text) // every byte has a meaning in it
	}
	return fence.ReplaceAll(norm.NFKC.Bytes(text), nil)
}
