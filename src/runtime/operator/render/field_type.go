package main

import (
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"
)

// fieldType is the Go type that Kubernetes gives a field. Helm links those types in anyway. The zero value is an unknown field.
type fieldType struct {
	t reflect.Type
}

type scalarKind int

const (
	unknownKind scalarKind = iota
	textKind
	numberKind
	booleanKind
	numberOrTextKind
)

// typeOf knows built-in kinds entirely, and the metadata of the others.
func typeOf(o object) fieldType {
	if t, ok := scheme.Scheme.AllKnownTypes()[schema.FromAPIVersionAndKind(o.apiVersion(), o.kind())]; ok {
		return fieldType{t}
	}
	return fieldType{reflect.TypeFor[metav1.PartialObjectMetadata]()}
}

func newFieldType(t reflect.Type) fieldType {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return fieldType{t}
}

func (f fieldType) is(kind reflect.Kind) bool {
	return f.t != nil && f.t.Kind() == kind
}

func (f fieldType) field(name string) fieldType {
	if f.is(reflect.Map) {
		return newFieldType(f.t.Elem())
	}
	if f.is(reflect.Struct) {
		for i := range f.t.NumField() {
			field := f.t.Field(i)
			tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if tag == "" && field.Anonymous {
				if inlined := newFieldType(field.Type).field(name); inlined.t != nil {
					return inlined
				}
			} else if tag == name {
				return newFieldType(field.Type)
			}
		}
	}
	return fieldType{}
}

func (f fieldType) item() fieldType {
	if f.is(reflect.Slice) {
		return newFieldType(f.t.Elem())
	}
	return fieldType{}
}

func (f fieldType) scalarKind() scalarKind {
	switch {
	case f.t == nil:
		return unknownKind
	case f.t == reflect.TypeFor[intstr.IntOrString]():
		return numberOrTextKind
	case f.is(reflect.Bool):
		return booleanKind
	case f.is(reflect.Int32), f.is(reflect.Int64), f.is(reflect.Float64):
		return numberKind
	}
	// Quantities, times and bytes are text in JSON too.
	return textKind
}
