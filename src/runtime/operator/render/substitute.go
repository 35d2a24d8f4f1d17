package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
)

const disableSubstitution = annotationPrefix + "disableSubstitution"

var (
	// Only a number's one proper spelling counts, so that 004 and 1.10 stay text.
	canonicalNumber = regexp.MustCompile(`^(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.\d*[1-9])$`)
	variableName    = regexp.MustCompile(`^\$\{#?(\w*)`)
)

// substitution replaces ${...} in each string of an object. A value is never parsed as YAML, so it cannot add fields.
type substitution struct {
	variables map[string]string
	written   int
}

func substitute(objects []object, variables map[string]string) error {
	if len(variables) == 0 {
		return nil
	}
	s := substitution{variables: variables}
	for i, o := range objects {
		if o.annotation(disableSubstitution) == "true" {
			continue
		}
		replaced, err := s.value(map[string]any(o), typeOf(o), "")
		if err != nil {
			return fmt.Errorf("%s: %w", o, err)
		}
		objects[i] = replaced.(map[string]any)
	}
	return nil
}

func (s *substitution) value(value any, t fieldType, at string) (any, error) {
	switch v := value.(type) {
	case map[string]any:
		replaced := make(map[string]any, len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			child := strings.TrimPrefix(at+"."+key, ".")
			name, err := s.expand(key, child)
			if err != nil {
				return nil, err
			}
			if _, taken := replaced[name]; taken {
				return nil, fmt.Errorf("%s: two keys are the same after substitution", child)
			}
			if replaced[name], err = s.value(v[key], t.field(name), child); err != nil {
				return nil, err
			}
		}
		return replaced, nil
	case []any:
		for i, item := range v {
			var err error
			if v[i], err = s.value(item, t.item(), at+"["+strconv.Itoa(i)+"]"); err != nil {
				return nil, err
			}
		}
	case string:
		return s.scalar(v, false, t, at)
	case bare:
		return s.scalar(string(v), true, t, at)
	}
	return value, nil
}

// scalar gives the result the type of its field. Where that is unknown, the quotes decide.
func (s *substitution) scalar(input string, isBare bool, t fieldType, at string) (any, error) {
	result, err := s.expand(input, at)
	if err != nil || result == input {
		return input, err
	}
	typed, isTyped := parseScalar(result)
	_, isBoolean := typed.(bool)
	switch kind := t.scalarKind(); {
	case kind == numberKind && (!isTyped || isBoolean):
		return nil, fmt.Errorf("%s takes a number, and %s does not give one", at, describe(input))
	case kind == booleanKind && !isBoolean:
		return nil, fmt.Errorf("%s takes true or false, and %s gives neither", at, describe(input))
	case kind == numberKind, kind == booleanKind:
		return typed, nil
	case kind == numberOrTextKind && isTyped && !isBoolean:
		return typed, nil
	case kind == unknownKind && isTyped && isBare && expressionEnd(input) == len(input):
		return typed, nil
	}
	return result, nil
}

func parseScalar(input string) (any, bool) {
	if input == "true" || input == "false" {
		return input == "true", true
	}
	if !canonicalNumber.MatchString(input) {
		return nil, false
	}
	if strings.Contains(input, ".") {
		number, err := strconv.ParseFloat(input, 64)
		return number, err == nil
	}
	number, err := strconv.ParseInt(input, 10, 64)
	return number, err == nil
}

// expand gives the library one expression at a time. Given the whole text, it would also halve every $$ in it.
func (s *substitution) expand(input, at string) (string, error) {
	var out strings.Builder
	for {
		start := strings.Index(input, "${")
		if start < 0 {
			if out.Len() == 0 {
				return input, nil
			}
			return out.String() + input, nil
		}
		out.WriteString(input[:start])
		if start > 0 && input[start-1] == '$' {
			out.WriteByte('{')
			input = input[start+2:]
			continue
		}
		input = input[start:]
		end := expressionEnd(input)
		result, err := s.evaluate(input[:end])
		if err != nil {
			return "", fmt.Errorf("%s: %w; write $${...} to keep the text", at, err)
		}
		if s.written += len(result); s.written > maxOutputBytes {
			return "", errTooMuchOutput
		}
		out.WriteString(result)
		input = input[end:]
	}
}

func (s *substitution) evaluate(expression string) (string, error) {
	parsed, err := envsubst.Parse(expression)
	if err != nil {
		return "", fmt.Errorf("%s is not a valid expression", describe(expression))
	}
	unset := ""
	result, err := parsed.Execute(func(name string) (string, bool) {
		value, ok := s.variables[name]
		if !ok {
			unset = name
		}
		return value, ok
	})
	if err != nil {
		return "", fmt.Errorf("the variable %s is not set: set it in postBuild, or give a default as in ${%[1]s:-x}", unset)
	}
	// The library takes these two for a default, which is the opposite of what a shell does with them.
	if operator := expression[len(variableName.FindString(expression)):]; strings.HasPrefix(operator, ":?") || strings.HasPrefix(operator, ":+") {
		return "", fmt.Errorf("%s uses %s, which is not supported", describe(expression), operator[:2])
	}
	return result, nil
}

// expressionEnd finds the end of the ${...} that the text starts with, or of the text if it is never closed.
func expressionEnd(input string) int {
	depth := 0
	for i := range len(input) {
		if strings.HasPrefix(input[i:], "${") {
			depth++
		} else if input[i] == '}' {
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(input)
}

// describe names the first variable of a text, and shows nothing else of it.
func describe(input string) string {
	return "${" + variableName.FindStringSubmatch(input[strings.Index(input, "${"):])[1] + "}"
}
