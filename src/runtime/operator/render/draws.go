package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
)

const maxDraws = 50_000

// randomFunctions holds the template functions that give another result at each call.
var randomFunctions = func() map[string]reflect.Value {
	all, chosen := sprig.TxtFuncMap(), map[string]reflect.Value{}
	for _, name := range []string{
		"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "randInt", "uuidv4", "shuffle",
		"htpasswd", "bcrypt", "encryptAES", "genPrivateKey",
		"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
	} {
		chosen[name] = reflect.ValueOf(all[name])
	}
	return chosen
}()

// drawn lists the results of random functions in the order of their calls, by function and arguments.
type drawn map[string][]json.RawMessage

// draws makes a render repeatable. Given what an earlier render drew, the same calls get the same results.
type draws struct {
	earlier drawn
	current drawn
	count   int
}

func (d *draws) functions() template.FuncMap {
	functions := template.FuncMap{
		"now": d.now,
		// sprig gives these in the order of a Go map, which differs from call to call.
		"keys":   sortedKeys,
		"values": valuesByKey,
	}
	for name, function := range randomFunctions {
		functions[name] = reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
			return d.call(name, function, args)
		}).Interface()
	}
	return functions
}

// call panics on an error, which text/template turns into the error of the call.
func (d *draws) call(name string, function reflect.Value, args []reflect.Value) []reflect.Value {
	if d.count++; d.count > maxDraws {
		panic(limitError(fmt.Sprintf("the templates draw more than %d random values", maxDraws)))
	}
	key := drawKey(name, args)
	results := d.replay(key, function.Type())
	if results == nil {
		results = function.Call(args)
	}
	encoded, err := json.Marshal(results[0].Interface())
	if err != nil {
		panic(err)
	}
	d.current[key] = append(d.current[key], encoded)
	return results
}

func (d *draws) replay(key string, signature reflect.Type) []reflect.Value {
	position := len(d.current[key])
	value := reflect.New(signature.Out(0))
	if position >= len(d.earlier[key]) || json.Unmarshal(d.earlier[key][position], value.Interface()) != nil {
		return nil
	}
	if signature.NumOut() == 2 {
		return []reflect.Value{value.Elem(), reflect.Zero(signature.Out(1))}
	}
	return []reflect.Value{value.Elem()}
}

// now is one instant for the whole of a revision.
func (d *draws) now() (instant time.Time, err error) {
	if d.current["now"] == nil {
		d.current["now"] = d.earlier["now"]
	}
	if len(d.current["now"]) == 0 {
		encoded, _ := json.Marshal(time.Now())
		d.current["now"] = []json.RawMessage{encoded}
	}
	err = json.Unmarshal(d.current["now"][0], &instant)
	return instant, err
}

// shifted reports whether a call was added among equal ones, or dropped, so that a result may have gone to another's place.
func (d *draws) shifted() bool {
	for key, results := range d.current {
		if before := len(d.earlier[key]); before > 0 && before != len(results) {
			return true
		}
	}
	return false
}

func drawKey(name string, args []reflect.Value) string {
	hash := sha256.New()
	for _, arg := range args {
		fmt.Fprintf(hash, "%#v\x00", arg.Interface())
	}
	return fmt.Sprintf("%s %x", name, hash.Sum(nil)[:12])
}

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func valuesByKey(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}
