package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// object is a Kubernetes object as plain data.
type object map[string]any

func (o object) apiVersion() string { return text(o["apiVersion"]) }

func (o object) kind() string { return text(o["kind"]) }

func (o object) metadata() map[string]any {
	metadata, _ := o["metadata"].(map[string]any)
	return metadata
}

func (o object) annotations() map[string]any {
	annotations, _ := o.metadata()["annotations"].(map[string]any)
	return annotations
}

func (o object) annotation(key string) string { return text(o.annotations()[key]) }

// annotateIfUnset leaves an annotation that is already there.
func (o object) annotateIfUnset(key, value string) {
	if o.annotations() == nil {
		o.metadata()["annotations"] = map[string]any{}
	}
	if _, ok := o.annotations()[key]; !ok {
		o.annotations()[key] = value
	}
}

func (o object) String() string {
	name := text(o.metadata()["name"])
	if namespace := text(o.metadata()["namespace"]); namespace != "" {
		name = namespace + "/" + name
	}
	return o.kind() + " " + name
}

// text spells a scalar, and is empty for anything else.
func text(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case nil, map[string]any, []any:
		return ""
	default:
		return fmt.Sprint(v)
	}
}

// appendObjects checks a decoded document and adds it, or its items if it is a list.
func appendObjects(objects []object, document any) ([]object, error) {
	fields, ok := document.(map[string]any)
	if !ok {
		return nil, errors.New("a document is not a Kubernetes object: it must be a mapping with apiVersion, kind and metadata")
	}
	o := object(fields)
	if value, has := o["items"]; has && strings.HasSuffix(o.kind(), "List") {
		items, isList := value.([]any)
		if !isList && value != nil {
			return nil, fmt.Errorf("the items of a %s must be a list", o.kind())
		}
		for _, item := range items {
			var err error
			if objects, err = appendObjects(objects, item); err != nil {
				return nil, err
			}
		}
		return objects, nil
	}
	switch {
	case o.kind() == "":
		return nil, errors.New("an object has no kind")
	case o.apiVersion() == "":
		return nil, fmt.Errorf("%s has no apiVersion", o)
	case o.metadata() == nil:
		return nil, fmt.Errorf("a %s has no metadata", o.kind())
	}
	return append(objects, o), nil
}

// bigInteger is a number that the operator, being JavaScript, would round if it read it from the objects' JSON.
type bigInteger struct {
	Path   []any  `json:"path"`
	Digits string `json:"digits"`
}

func encodeObjects(objects []object) (json.RawMessage, []bigInteger, error) {
	out := []byte{'['}
	var integers []bigInteger
	for i, o := range objects {
		// A CRD's bounds, which are often the largest int64, are floating-point fields anyway.
		if o.kind() != "CustomResourceDefinition" {
			integers = append(integers, within(i, findBigIntegers(map[string]any(o)))...)
		}
		encoded, err := json.Marshal(o)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", o, err)
		}
		if i > 0 {
			out = append(out, ',')
		}
		if out = append(out, encoded...); len(out) > maxOutputBytes {
			return nil, nil, errTooMuchOutput
		}
	}
	return append(out, ']'), integers, nil
}

func findBigIntegers(value any) (found []bigInteger) {
	switch v := value.(type) {
	case map[string]any:
		for key, child := range v {
			found = append(found, within(key, findBigIntegers(child))...)
		}
	case []any:
		for i, child := range v {
			found = append(found, within(i, findBigIntegers(child))...)
		}
	case int64:
		if v > 1<<53 || v < -(1<<53) {
			return []bigInteger{{Digits: fmt.Sprint(v)}}
		}
	case uint64:
		return []bigInteger{{Digits: fmt.Sprint(v)}}
	}
	return found
}

func within[Key int | string](key Key, integers []bigInteger) []bigInteger {
	for i := range integers {
		integers[i].Path = append([]any{key}, integers[i].Path...)
	}
	return integers
}

// copyValue copies plain data deeply, passing each scalar through convert if there is one.
func copyValue(value any, convert func(any) any) any {
	switch v := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(v))
		for key, child := range v {
			copied[key] = copyValue(child, convert)
		}
		return copied
	case []any:
		copied := make([]any, len(v))
		for i, child := range v {
			copied[i] = copyValue(child, convert)
		}
		return copied
	}
	if convert != nil {
		return convert(value)
	}
	return value
}

func copyValues(values map[string]any) map[string]any {
	return copyValue(values, nil).(map[string]any)
}
