package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

// mountPoint is not the root, so that a path with too many .. leads nowhere instead of stopping at the source's top.
const mountPoint = "/source"

// remote matches what kustomize would fetch or clone.
var remote = regexp.MustCompile(`(?i)^(git::|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@[^/]*:|github\.com[/:])`)

// memoryFS is the whole world of a kustomize build. The library's own refuses file names with a space or an @.
type memoryFS struct {
	filesys.FileSystem // An empty one, for the methods that a build does not call.
	files              files
	folders            map[string]bool
	// untemplated reports whether a file was left out of templating. It may be nil.
	untemplated func(name string) bool

	read    [][]byte
	secrets []string
	// refusal is kept because kustomize hides read errors behind its next guess.
	refusal error
}

func newMemoryFS(f files) *memoryFS {
	m := &memoryFS{FileSystem: filesys.MakeFsInMemory(), files: f, folders: map[string]bool{".": true}}
	for name := range f {
		for folder := path.Dir(name); !m.folders[folder]; folder = path.Dir(folder) {
			m.folders[folder] = true
		}
	}
	return m
}

func (m *memoryFS) build(folder string) (objects []object, err error) {
	// An openapi field changes a global of the library, which the next tenant's build would inherit.
	builtIn := openapi.GetSchemaVersion()
	defer func() {
		if openapi.GetSchemaVersion() != builtIn {
			openapi.ResetOpenAPI()
		}
	}()
	// The default options leave plugins and Helm off. This file system is the only restriction that loads need.
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone
	resources, err := krusty.MakeKustomizer(options).Run(m, path.Join(mountPoint, folder))
	if m.refusal != nil {
		return nil, m.refusal
	}
	if err != nil {
		err = fmt.Errorf("kustomize: %s", strings.ReplaceAll(err.Error(), mountPoint+"/", ""))
		if strings.Contains(err.Error(), "yaml: ") {
			err = explainSyntaxError(err, m.read[len(m.read)-1])
		}
		return nil, err
	}
	var d decoder
	for _, resource := range resources.Resources() {
		if objects, err = d.decodeNode(objects, resource.YNode()); err != nil {
			return nil, fmt.Errorf("%s %s: %w", resource.GetKind(), resource.GetName(), err)
		}
	}
	return objects, nil
}

// locate turns kustomize's path into the source's.
func (m *memoryFS) locate(absolute string) (string, error) {
	rest, inside := strings.CutPrefix(path.Clean(absolute)+"/", mountPoint+"/")
	if !inside {
		return "", m.refuse(fmt.Errorf("a kustomization names %s, which is outside the source", absolute))
	}
	name := path.Clean(rest)
	if _, isFile := m.files[name]; !isFile && !m.folders[name] {
		return "", &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return name, nil
}

func (m *memoryFS) refuse(err error) error {
	if m.refusal == nil {
		m.refusal = err
	}
	return err
}

func (m *memoryFS) CleanedAbs(absolute string) (filesys.ConfirmedDir, string, error) {
	name, err := m.locate(absolute)
	if err != nil {
		return "", "", err
	}
	if m.folders[name] {
		return filesys.ConfirmedDir(path.Join(mountPoint, name)), "", nil
	}
	return filesys.ConfirmedDir(path.Join(mountPoint, path.Dir(name))), path.Base(name), nil
}

func (m *memoryFS) ReadFile(absolute string) ([]byte, error) {
	name, err := m.locate(absolute)
	if err != nil {
		return nil, err
	}
	if m.folders[name] {
		return nil, fmt.Errorf("%s is a folder", name)
	}
	data := m.files[name]
	if isManifest(name) {
		data = asText(data)
	}
	if m.untemplated != nil && m.untemplated(name) && isManifest(name) && bytes.Contains(data, []byte("{{")) {
		return nil, m.refuse(fmt.Errorf("%s looks like a template, and is outside the path: add its folder to includedKustomizations in %s", name, configFile))
	}
	m.read = append(m.read, data)
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name)) {
		return m.admit(name, data)
	}
	return data, nil
}

// admit checks a kustomization file on its way to kustomize. confine() stops whatever else would reach out.
func (m *memoryFS) admit(name string, data []byte) ([]byte, error) {
	var k types.Kustomization
	if err := k.Unmarshal(data); err != nil {
		return nil, m.refuse(fmt.Errorf("%s: %w", name, err))
	}
	for _, generator := range k.SecretGenerator {
		for _, literal := range generator.LiteralSources {
			m.secrets = append(m.secrets, literal[strings.Index(literal, "=")+1:])
		}
	}
	if len(k.HelmCharts)+len(k.HelmChartInflationGenerator) > 0 {
		return nil, m.refuse(errors.New(name + ": helmCharts is not supported: give the chart a Component of its own"))
	}
	for _, entry := range slices.Concat(k.Resources, k.Bases, k.Components, k.Crds, k.Generators, k.Transformers, k.Validators) {
		if remote.MatchString(entry) {
			// A URL may carry a password or a token.
			shown, _, _ := strings.Cut(entry[strings.LastIndex(entry, "@")+1:], "?")
			return nil, m.refuse(fmt.Errorf("%s: %s is remote, and nothing is downloaded: copy it into the source", name, shown))
		}
	}
	// Templates may switch everything off, which kustomize calls an error. The options change nothing.
	if k.CheckEmpty() != nil {
		return []byte("generatorOptions: {}"), nil
	}
	return data, nil
}
