package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

var (
	envMAC = regexp.MustCompile(`(?m)^sops_mac=`)
	// An env file spells sops.age[0].enc as sops_age__list_0__map_enc.
	envStep = regexp.MustCompile(`__(list|map)_`)

	errNotSOPS = errors.New("it is not a YAML, JSON or env file as sops writes them")
)

// file returns the plain text in the file's own format.
func (d *decrypter) file(name string, data []byte) ([]byte, error) {
	if envMAC.Match(data) {
		return d.envFile(string(data))
	}
	documents, err := d.documents(data)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	if first := documents[0]; json.Valid(data) {
		// SOPS wraps a file of any other format in JSON, as one value.
		if path.Ext(name) != ".json" && len(first.Content) == 2 && first.Content[0].Value == "data" && first.Content[1].Kind == yaml.ScalarNode {
			return []byte(first.Content[1].Value), nil
		}
		value, err := new(decoder).value(first, 0, false)
		if err != nil {
			return nil, err
		}
		return json.Marshal(value)
	}
	encoder := yaml.NewEncoder(&out)
	for _, document := range documents {
		if encoder.Encode(document) != nil {
			return nil, errNotSOPS
		}
	}
	err = encoder.Close()
	return out.Bytes(), err
}

// documents decrypts a YAML stream, or JSON. Each document repeats the metadata, and one MAC covers them all.
func (d *decrypter) documents(data []byte) (documents []*yaml.Node, err error) {
	for stream := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := stream.Decode(&document); errors.Is(err, io.EOF) && len(documents) > 0 {
			return documents, nil
		} else if err != nil || document.Content[0].Kind != yaml.MappingNode {
			return nil, errNotSOPS
		}
		root := document.Content[0]
		metadata := takeField(root, "sops")
		if len(documents) == 0 {
			if metadata == nil || metadata.Decode(&d.metadata) != nil {
				return nil, errNotSOPS
			}
			if err := d.begin(); err != nil {
				return nil, err
			}
		}
		if err := d.node(root, nil); err != nil {
			return nil, err
		}
		documents = append(documents, root)
	}
}

func takeField(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if value := mapping.Content[i+1]; mapping.Content[i].Value == key {
			mapping.Content = slices.Delete(mapping.Content, i, i+2)
			return value
		}
	}
	return nil
}

// node decrypts in place, and drops comments, which are encrypted too.
func (d *decrypter) node(node *yaml.Node, at []string) error {
	dropComments(node)
	switch node.Kind {
	case yaml.MappingNode:
		for i := 0; i+1 < len(node.Content); i += 2 {
			dropComments(node.Content[i])
			if err := d.node(node.Content[i+1], append(at, node.Content[i].Value)); err != nil {
				return err
			}
		}
	case yaml.SequenceNode:
		// In a list, an encrypted comment is an item.
		node.Content = slices.DeleteFunc(node.Content, func(item *yaml.Node) bool { return strings.HasSuffix(item.Value, ",type:comment]") })
		for _, item := range node.Content {
			if err := d.node(item, at); err != nil {
				return err
			}
		}
	case yaml.ScalarNode:
		return d.scalar(node, at)
	default:
		return errNotSOPS
	}
	return nil
}

func dropComments(node *yaml.Node) {
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
}

func (d *decrypter) scalar(node *yaml.Node, at []string) error {
	plain, kind, err := d.leaf(summedForm(node), at)
	switch kind {
	case "":
	case "int", "float", "bool":
		*node = yaml.Node{Kind: yaml.ScalarNode, Value: strings.ToLower(plain)}
	default:
		*node = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: plain}
	}
	return err
}

// summedForm spells a scalar as SOPS does for the MAC.
func summedForm(node *yaml.Node) string {
	var value any
	_ = node.Decode(&value)
	switch v := value.(type) {
	case nil:
		return ""
	case bool:
		if v {
			return "True"
		}
		return "False"
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case time.Time:
		return v.Format(time.RFC3339Nano)
	}
	return text(value)
}

func (d *decrypter) envFile(content string) ([]byte, error) {
	metadata := &yaml.Node{Kind: yaml.MappingNode}
	var variables [][2]string
	for line := range strings.Lines(content) {
		name, value, found := strings.Cut(strings.TrimRight(line, "\r\n"), "=")
		if !found || strings.HasPrefix(name, "#") {
			continue
		}
		value = strings.ReplaceAll(value, `\n`, "\n")
		if field, isMetadata := strings.CutPrefix(name, "sops_"); isMetadata {
			*descend(metadata, field) = yaml.Node{Kind: yaml.ScalarNode, Value: value}
		} else {
			variables = append(variables, [2]string{name, value})
		}
	}
	if metadata.Decode(&d.metadata) != nil {
		return nil, errNotSOPS
	}
	if err := d.begin(); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	for _, variable := range variables {
		plain, _, err := d.leaf(variable[1], variable[:1])
		if err != nil {
			return nil, err
		}
		out.WriteString(variable[0] + "=" + strings.ReplaceAll(plain, "\n", `\n`) + "\n")
	}
	return out.Bytes(), nil
}

// descend finds or makes the node that a flattened name stands for.
func descend(node *yaml.Node, name string) *yaml.Node {
	const maxKeys = 1000
	separators := envStep.FindAllString(name, -1)
	for i, step := range envStep.Split(name, -1) {
		if index, err := strconv.Atoi(step); err == nil && i > 0 && separators[i-1] == "__list_" && index >= 0 && index < maxKeys {
			node.Kind = yaml.SequenceNode
			for len(node.Content) <= index {
				node.Content = append(node.Content, &yaml.Node{Kind: yaml.MappingNode})
			}
			node = node.Content[index]
			continue
		}
		child := takeField(node, step)
		if child == nil {
			child = &yaml.Node{Kind: yaml.MappingNode}
		}
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: step}, child)
		node = child
	}
	return node
}
