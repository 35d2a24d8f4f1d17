package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// bare is a scalar written as ${...} with no quotes, which substitution may turn into a number or a boolean.
type bare string

// decoder turns YAML into objects. It reads nodes itself because the libraries forget which scalars were quoted.
type decoder struct {
	// helm reads as Helm does: yes and on are booleans, and a repeated key replaces the first. Kustomize differs in both.
	helm    bool
	aliased int
}

var (
	oldBooleans = map[string]bool{
		"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
		"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
	}
	// Too long for a file mode: an AWS account id, whose zero a number would lose.
	zeroPaddedID = regexp.MustCompile(`^0\d{9,}$`)
)

// decode adds the objects of a stream of documents.
func (d *decoder) decode(objects []object, data []byte) ([]object, error) {
	// YAML is no superset of JSON to this parser: it refuses \/ and surrogate pairs.
	if trimmed := bytes.TrimSpace(data); bytes.HasPrefix(trimmed, []byte("{")) && json.Valid(trimmed) {
		var document any
		if err := kjson.Unmarshal(trimmed, &document); err != nil {
			return nil, err
		}
		if nestsDeeperThan(document, maxNesting) {
			return nil, errTooNested
		}
		return appendObjects(objects, document)
	}
	stream := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var node yaml.Node
		err := stream.Decode(&node)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, explainSyntaxError(err, data)
		}
		if objects, err = d.decodeNode(objects, node.Content[0]); err != nil {
			return nil, err
		}
	}
}

// explainSyntaxError names the usual causes, some of which cannot be seen in an editor.
func explainSyntaxError(err error, data []byte) error {
	lines := "\n" + string(data)
	switch {
	case strings.Contains(err.Error(), "unknown anchor"):
		// The error would quote it, and it may be a password.
		return errors.New("yaml: a value starts with * and names no anchor: quote it")
	case strings.Contains(lines, "\n```"):
		return fmt.Errorf("%w; remove the ``` lines", err)
	case strings.Contains(lines, "\n\t"):
		return fmt.Errorf("%w; indent with spaces, not tabs", err)
	case strings.Contains(lines, ":\u00A0"):
		return fmt.Errorf("%w; replace the no-break space after a colon with a plain one", err)
	}
	return err
}

func (d *decoder) decodeNode(objects []object, node *yaml.Node) ([]object, error) {
	document, err := d.value(node, 0, false)
	if err != nil {
		return nil, err
	}
	if fields, ok := document.(map[string]any); document == nil || ok && len(fields) == 0 {
		return objects, nil
	}
	return appendObjects(objects, document)
}

var errTooNested = limitError(fmt.Sprintf("an object is nested more than %d levels deep", maxNesting))

func (d *decoder) value(node *yaml.Node, depth int, inAlias bool) (any, error) {
	if depth > maxNesting {
		return nil, errTooNested
	}
	if inAlias {
		if d.aliased++; d.aliased > maxAliasedNodes {
			return nil, limitError(fmt.Sprintf("YAML aliases expand to more than %d values", maxAliasedNodes))
		}
	}
	switch node.Kind {
	case yaml.AliasNode:
		return d.value(node.Alias, depth+1, true)
	case yaml.MappingNode:
		return d.mapping(node, depth, inAlias)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, child := range node.Content {
			var err error
			if items[i], err = d.value(child, depth+1, inAlias); err != nil {
				return nil, err
			}
		}
		return items, nil
	}
	return d.scalar(node)
}

func (d *decoder) mapping(node *yaml.Node, depth int, inAlias bool) (map[string]any, error) {
	fields := make(map[string]any, len(node.Content)/2)
	var bases []any
	for i := 0; i+1 < len(node.Content); i += 2 {
		keyNode := node.Content[i]
		value, err := d.value(node.Content[i+1], depth+1, inAlias)
		if err != nil {
			return nil, err
		}
		if keyNode.ShortTag() == "!!merge" {
			if list, ok := value.([]any); ok {
				bases = append(bases, list...)
			} else {
				bases = append(bases, value)
			}
			continue
		}
		if keyNode.Kind == yaml.AliasNode {
			keyNode = keyNode.Alias
		}
		if keyNode.Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("line %d: a key must be text; is this a {{ template }} that was not rendered?", keyNode.Line)
		}
		if _, repeated := fields[keyNode.Value]; repeated && !d.helm {
			return nil, fmt.Errorf("line %d: key %q is given twice: remove one, or put --- between two objects", keyNode.Line, keyNode.Value)
		}
		fields[keyNode.Value] = value
	}
	for _, base := range bases {
		inherited, ok := base.(map[string]any)
		if !ok {
			return nil, fmt.Errorf("line %d: << must name a mapping", node.Line)
		}
		for key, value := range inherited {
			if _, own := fields[key]; !own {
				fields[key] = value
			}
		}
	}
	return fields, nil
}

func (d *decoder) scalar(node *yaml.Node) (any, error) {
	plain := node.Style == 0
	switch tag := node.ShortTag(); {
	case plain && strings.HasPrefix(node.Value, "${"):
		return bare(node.Value), nil
	case tag == "!!str":
		if value, ok := oldBooleans[node.Value]; ok && plain && d.helm {
			return value, nil
		}
		return node.Value, nil
	case tag == "!!timestamp", plain && zeroPaddedID.MatchString(node.Value):
		return node.Value, nil
	}
	var value any
	if node.Decode(&value) != nil {
		return nil, fmt.Errorf("line %d: a value does not fit its tag", node.Line)
	}
	if number, ok := value.(int); ok {
		return int64(number), nil
	}
	return value, nil
}

func nestsDeeperThan(value any, levels int) bool {
	if levels < 0 {
		return true
	}
	switch v := value.(type) {
	case map[string]any:
		for _, child := range v {
			if nestsDeeperThan(child, levels-1) {
				return true
			}
		}
	case []any:
		for _, child := range v {
			if nestsDeeperThan(child, levels-1) {
				return true
			}
		}
	}
	return false
}
