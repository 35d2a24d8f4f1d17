package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
)

func (k *kustomization) generate(j *job) ([]object, error) {
	rendered := files{}
	for i, f := range k.folders {
		own, err := f.render(j)
		if err != nil {
			return nil, err
		}
		if !hasKustomization(own, ".") {
			resources, plain := findResources(own)
			// With nothing to transform, kustomize would only cost time.
			if plain && i == 0 {
				return decodePlain(own, resources)
			}
			if own[konfig.DefaultKustomizationFileName()], err = json.Marshal(map[string]any{"resources": resources}); err != nil {
				return nil, err
			}
		}
		for name, data := range own {
			rendered[path.Join(f.path, name)] = data
		}
	}

	tree := newMemoryFS(k.withNeighbours(rendered))
	tree.untemplated = func(name string) bool { return !k.untemplated && rendered[name] == nil }
	objects, err := tree.build(k.folders[0].path)
	if err != nil {
		// kustomize's errors can quote what it read.
		for _, data := range tree.read {
			read, _ := new(decoder).decode(nil, data)
			j.noteSecrets(read)
		}
		j.secrets = append(j.secrets, tree.secrets...)
		return nil, err
	}
	if len(j.PostBuild.Substitute) > 0 {
		restoreQuotes(objects, tree.read)
	}
	return objects, nil
}

func (k *kustomization) finish(all []object) (objects, hooks []object) {
	return all, nil
}

// withNeighbours adds the rest of the source as it is, so that an ordinary overlay finds its ../base.
func (k *kustomization) withNeighbours(rendered files) files {
	all := maps.Clone(rendered)
	for name, data := range k.source {
		if !slices.ContainsFunc(k.folders, func(f *folder) bool { return contains(f.path, name) }) {
			all[name] = data
		}
	}
	return all
}

func hasKustomization(f files, folder string) bool {
	return slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool {
		_, ok := f[path.Join(folder, name)]
		return ok
	})
}

// findResources lists the YAML files of a folder that has no kustomization. A subfolder that has one stands for its files.
func findResources(f files) (resources []string, plain bool) {
	found := map[string]bool{}
	plain = true
	for name := range f {
		if strings.Contains("/"+name, "/.") {
			continue
		}
		resource := name
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			if hasKustomization(f, folder) {
				resource, plain = folder, false
			}
		}
		if extension := path.Ext(name); resource != name || extension == ".yaml" || extension == ".yml" {
			found["./"+resource] = true
		}
	}
	return append([]string{}, slices.Sorted(maps.Keys(found))...), plain
}

func decodePlain(f files, names []string) (objects []object, err error) {
	var d decoder
	for _, name := range names {
		name = path.Clean(name)
		if objects, err = d.decode(objects, f[name]); err != nil {
			return nil, fmt.Errorf("%s as rendered: %w (list a file that holds no objects in %s)", name, err, ignoreFile)
		}
	}
	return slices.DeleteFunc(objects, func(o object) bool {
		local := o.annotation(konfig.IgnoredByKustomizeAnnotation)
		return local != "" && local != "false"
	}), nil
}

// restoreQuotes undoes what a JSON patch does to its target: it drops the quotes of "${X}". A placeholder stays
// bare only if some file has it bare.
func restoreQuotes(objects []object, read [][]byte) {
	written := map[bare]bool{}
	for i, o := range objects {
		objects[i] = copyValue(map[string]any(o), func(value any) any {
			placeholder, ok := value.(bare)
			if !ok {
				return value
			}
			if _, known := written[placeholder]; !known {
				written[placeholder] = slices.ContainsFunc(read, func(data []byte) bool { return bytes.Contains(data, []byte(" "+placeholder)) })
			}
			if written[placeholder] {
				return value
			}
			return string(placeholder)
		}).(map[string]any)
	}
}
