package promapi

import (
	"fmt"
	"regexp"
	"strings"
)

const matcher = `(?:[a-zA-Z_]\w*|"(?:[^"\\]|\\.)+")\s*(?:=~|!~|!=|=)\s*(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')`

var matchers = regexp.MustCompile(`^` + matcher + `(?:\s*,\s*` + matcher + `)*$`)

// ParseSelector checks label matchers such as cluster="east", with or without
// braces, and returns them ready to stand between the braces of a query.
func ParseSelector(selector string) (string, error) {
	bare := strings.TrimSpace(selector)
	if strings.HasPrefix(bare, "{") && strings.HasSuffix(bare, "}") {
		bare = bare[1 : len(bare)-1]
	}
	bare = strings.Trim(bare, ", \t")
	if bare != "" && !matchers.MatchString(bare) {
		return "", fmt.Errorf(`the selector %q is not a list of label matchers; write it like 'cluster="east",job=~"dcgm.*"'`, selector)
	}
	return bare, nil
}
