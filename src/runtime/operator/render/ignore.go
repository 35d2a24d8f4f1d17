package main

import (
	"path"
	"slices"
	"strings"
)

// ignoreRules is a file in the syntax of .gitignore.
type ignoreRules []ignoreRule

type ignoreRule struct {
	segments    []string
	negated     bool
	foldersOnly bool
}

func parseIgnoreRules(data []byte) (rules ignoreRules) {
	for line := range strings.Lines(string(asText(data))) {
		line = strings.TrimRight(line, " \t\r\n")
		if line == "" || line[0] == '#' {
			continue
		}
		var rule ignoreRule
		line, rule.negated = strings.CutPrefix(line, "!")
		line, rule.foldersOnly = strings.CutSuffix(line, "/")
		if !strings.Contains(line, "/") {
			line = "**/" + line
		}
		if strings.HasSuffix(line, "/**") {
			line += "/*"
		}
		rule.segments = strings.Split(strings.ReplaceAll(strings.TrimPrefix(line, "/"), "[!", "[^"), "/")
		rules = append(rules, rule)
	}
	return rules
}

// ignores follows git: the last rule that matches decides, and nothing comes back from an ignored folder.
func (rules ignoreRules) ignores(name string) bool {
	segments := strings.Split(name, "/")
	for length := 1; length <= len(segments); length++ {
		for _, rule := range slices.Backward(rules) {
			if rule.foldersOnly && length == len(segments) || !matchSegments(rule.segments, segments[:length]) {
				continue
			}
			if !rule.negated {
				return true
			}
			break
		}
	}
	return false
}

func matchSegments(pattern, segments []string) bool {
	if len(pattern) == 0 {
		return len(segments) == 0
	}
	if pattern[0] == "**" {
		return matchSegments(pattern[1:], segments) || len(segments) > 0 && matchSegments(pattern, segments[1:])
	}
	if len(segments) == 0 {
		return false
	}
	matched, _ := path.Match(pattern[0], segments[0])
	return matched && matchSegments(pattern[1:], segments[1:])
}
