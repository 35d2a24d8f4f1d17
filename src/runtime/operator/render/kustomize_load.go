package main

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"text/template"
	"unicode/utf8"

	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

const (
	configFile = ".component-config.yaml"
	ignoreFile = ".component-ignore"
)

type folderConfig struct {
	TemplateSuffix         string         `json:"templateSuffix"`
	LeftTemplateDelimiter  string         `json:"leftTemplateDelimiter"`
	RightTemplateDelimiter string         `json:"rightTemplateDelimiter"`
	IncludedFiles          []string       `json:"includedFiles"`
	IncludedKustomizations []string       `json:"includedKustomizations"`
	Values                 map[string]any `json:"values"`
}

// folder is a parsed folder of templates. It has its own configuration, and its templates see only each other.
type folder struct {
	path   string
	config folderConfig
	// readable is what readFile sees, by path from the folder.
	readable  files
	templates *template.Template
	// outputs names the template of each file that has actions; static holds the other files.
	outputs map[string]string
	static  files
}

// kustomization is the folder that a Component names, followed by those that it includes.
type kustomization struct {
	source      files
	folders     []*folder
	untemplated bool
}

func loadKustomization(source files, root string, untemplated bool) (generator, int64, error) {
	k := &kustomization{source: source, untemplated: untemplated}
	if err := k.add(root); err != nil {
		return nil, 0, err
	}
	var cost int64
	for _, f := range k.folders {
		// The function tables, and parse trees of several times their text.
		cost += 48<<10 + 4*f.readable.size()
	}
	return k, cost, nil
}

func (k *kustomization) add(at string) error {
	for _, known := range k.folders {
		if known.path == at {
			return nil
		}
		if contains(known.path, at) || contains(at, known.path) {
			return fmt.Errorf("includedKustomizations: %s and %s lie within each other, so their files would be rendered twice", known.path, at)
		}
	}
	f, err := loadFolder(k.source, at, k.untemplated)
	if err != nil {
		return err
	}
	k.folders = append(k.folders, f)
	for _, name := range f.config.IncludedKustomizations {
		included, inside := resolve(at, name)
		if !inside || len(k.source.under(included)) == 0 {
			return fmt.Errorf("%s: includedKustomizations: %q is not a folder of the source", path.Join(at, configFile), name)
		}
		if err := k.add(included); err != nil {
			return err
		}
	}
	return nil
}

func contains(folder, name string) bool {
	return folder == "." || strings.HasPrefix(name, folder+"/")
}

func loadFolder(source files, at string, untemplated bool) (*folder, error) {
	own := source.under(at)
	f := &folder{path: at, readable: maps.Clone(own), outputs: map[string]string{}, static: files{}}
	err := f.readConfig(own[configFile])
	if err == nil {
		err = f.includeFiles(source)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path.Join(at, configFile), err)
	}

	f.templates = template.New("").Delims(f.config.LeftTemplateDelimiter, f.config.RightTemplateDelimiter).Funcs(kustomizeFunctions())
	// Parsing only needs the names. Each render binds its own.
	(&execution{job: &job{}, folder: f}).bind(f.templates)
	delimiter := []byte(cmp.Or(f.config.LeftTemplateDelimiter, "{{"))
	rules := parseIgnoreRules(own[ignoreFile])
	origins := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if base := path.Base(name); base == configFile || base == ignoreFile || rules.ignores(name) {
			continue
		}
		output, isTemplate := strings.CutSuffix(name, f.config.TemplateSuffix)
		if other, taken := origins[output]; taken {
			return nil, fmt.Errorf("%s and %s both give the file %s: remove one", other, name, output)
		}
		origins[output] = name
		data := own[name]
		if isManifest(output) || path.Ext(name) == ".tpl" {
			data = asText(data)
		}
		if isTemplate = isTemplate && !untemplated && utf8.Valid(data); isTemplate {
			if _, err := f.templates.New(name).Parse(string(data)); err != nil {
				return nil, err
			}
		}
		if isTemplate && bytes.Contains(data, delimiter) {
			f.outputs[output] = name
		} else {
			f.static[output] = data
		}
	}
	return f, nil
}

func (f *folder) readConfig(data []byte) error {
	converted, err := yaml.YAMLToJSON(asText(data))
	if err != nil {
		return err
	}
	unknown, err := kjson.UnmarshalStrict(converted, &f.config)
	if err == nil && len(unknown) > 0 {
		return unknown[0]
	}
	return err
}

func (f *folder) includeFiles(source files) error {
	for _, name := range f.config.IncludedFiles {
		included, inside := resolve(f.path, name)
		found := source.under(included)
		if data, isFile := source[included]; isFile {
			found["."] = data
		}
		if !inside || len(found) == 0 {
			return fmt.Errorf("includedFiles: %q is not a file or a folder of the source", name)
		}
		for rest, data := range found {
			f.readable[path.Join(name, rest)] = data
		}
	}
	return nil
}
