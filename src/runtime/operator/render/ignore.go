package main

import (
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
)

// ignoreRules is a file in the syntax of .gitignore.
type ignoreRules struct {
	matcher gitignore.Matcher
}

func parseIgnoreRules(data []byte) ignoreRules {
	var patterns []gitignore.Pattern
	for line := range strings.Lines(string(asText(data))) {
		if line = strings.TrimRight(line, " \t\r\n"); line != "" && line[0] != '#' {
			patterns = append(patterns, gitignore.ParsePattern(strings.ReplaceAll(line, "[!", "[^"), nil))
		}
	}
	return ignoreRules{gitignore.NewMatcher(patterns)}
}

// ignores asks about each folder on the way, because nothing comes back from an ignored folder.
func (rules ignoreRules) ignores(name string) bool {
	segments := strings.Split(name, "/")
	for length := 1; length <= len(segments); length++ {
		if rules.matcher.Match(segments[:length], length < len(segments)) {
			return true
		}
	}
	return false
}
