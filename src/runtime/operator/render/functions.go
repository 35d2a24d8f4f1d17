package main

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"strconv"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// extraFunctions returns what both generators add to the functions that Helm has.
func extraFunctions() template.FuncMap {
	return template.FuncMap{
		"mustFromYaml":      fromYAML[map[string]any],
		"mustFromYamlArray": fromYAML[[]any],
		"mustFromJsonArray": fromJSON[[]any],
		"bitwiseShiftLeft":  func(count, value any) (uint64, error) { return fold(shiftLeft, value, count) },
		"bitwiseShiftRight": func(count, value any) (uint64, error) { return fold(shiftRight, value, count) },
		"bitwiseAnd":        func(values ...any) (uint64, error) { return fold(func(a, b uint64) uint64 { return a & b }, values...) },
		"bitwiseOr":         func(values ...any) (uint64, error) { return fold(func(a, b uint64) uint64 { return a | b }, values...) },
		"bitwiseXor":        func(values ...any) (uint64, error) { return fold(func(a, b uint64) uint64 { return a ^ b }, values...) },
		"parseIPv4Address":  parseIPv4Address,
		"formatIPv4Address": formatIPv4Address,
	}
}

// kustomizeFunctions returns the functions of a kustomization that are the same for every render.
func kustomizeFunctions() template.FuncMap {
	functions := sprig.TxtFuncMap()
	delete(functions, "env")
	delete(functions, "expandenv")
	delete(functions, "getHostByName")
	maps.Copy(functions, extraFunctions())
	// Unlike Helm's and sprig's, every conversion fails on bad input.
	maps.Copy(functions, template.FuncMap{
		"toYaml":        toYAML,
		"mustToYaml":    toYAML,
		"toJson":        functions["mustToJson"],
		"toPrettyJson":  functions["mustToPrettyJson"],
		"toRawJson":     functions["mustToRawJson"],
		"fromYaml":      fromYAML[map[string]any],
		"fromYamlArray": fromYAML[[]any],
		"fromJson":      fromJSON[any],
		"mustFromJson":  fromJSON[any],
		"fromJsonArray": fromJSON[[]any],
		"required":      required,
	})
	return functions
}

func required(problem string, value any) (any, error) {
	if value == nil || value == "" {
		return nil, errors.New(problem)
	}
	return value, nil
}

func toYAML(value any) (string, error) {
	data, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(data), "\n"), err
}

func fromYAML[T any](input string) (T, error) {
	data, err := yaml.YAMLToJSON([]byte(input))
	if err != nil {
		var none T
		return none, err
	}
	return fromJSON[T](string(data))
}

func fromJSON[T any](input string) (value T, err error) {
	if !json.Valid([]byte(input)) {
		return value, errors.New("the text is not JSON")
	}
	err = kjson.Unmarshal([]byte(input), &value)
	return value, err
}

func shiftLeft(value, count uint64) uint64 { return value << count }

func shiftRight(value, count uint64) uint64 { return value >> count }

func fold(combine func(a, b uint64) uint64, values ...any) (result uint64, err error) {
	for i, value := range values {
		number, err := toUnsigned(value)
		if err != nil {
			return 0, err
		}
		if i == 0 {
			result = number
		} else {
			result = combine(result, number)
		}
	}
	return result, nil
}

func toUnsigned(value any) (uint64, error) {
	spelled := fmt.Sprint(value)
	if number, ok := value.(float64); ok {
		spelled = strconv.FormatFloat(number, 'f', -1, 64)
	}
	number, err := strconv.ParseUint(spelled, 0, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number from 0 up", spelled)
	}
	return number, nil
}

func parseIPv4Address(input string) (uint32, error) {
	address, err := netip.ParseAddr(input)
	if err != nil || !address.Is4() {
		return 0, fmt.Errorf("%q is not an IPv4 address", input)
	}
	return binary.BigEndian.Uint32(address.AsSlice()), nil
}

func formatIPv4Address(value any) (string, error) {
	number, err := toUnsigned(value)
	if err != nil {
		return "", err
	}
	if number > math.MaxUint32 {
		return "", fmt.Errorf("%d is too large for an IPv4 address", number)
	}
	var octets [4]byte
	binary.BigEndian.PutUint32(octets[:], uint32(number))
	return netip.AddrFrom4(octets).String(), nil
}
