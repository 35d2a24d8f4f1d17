package main

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"text/template"

	"github.com/gobwas/glob"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/version"
)

// execution is one render of one folder.
type execution struct {
	job    *job
	folder *folder
	depth  int
}

// render returns the folder's files after templating.
func (f *folder) render(j *job) (files, error) {
	rendered := maps.Clone(f.static)
	if len(f.outputs) == 0 {
		return rendered, nil
	}
	values, err := j.values()
	if err != nil {
		return nil, err
	}
	values = loader.MergeMaps(copyValues(f.config.Values), values)
	templates, err := f.templates.Clone()
	if err != nil {
		return nil, err
	}
	e := &execution{job: j, folder: f}
	e.bind(templates)
	size := 0
	for _, output := range slices.Sorted(maps.Keys(f.outputs)) {
		if rendered[output], err = e.execute(templates.Lookup(f.outputs[output]), values); err != nil {
			return nil, err
		}
		if size += len(rendered[output]); size > maxOutputBytes {
			return nil, errTooMuchOutput
		}
	}
	return rendered, nil
}

func (e *execution) execute(t *template.Template, data any) ([]byte, error) {
	if e.depth >= maxIncludeDepth {
		return nil, errTooDeep
	}
	e.depth++
	defer func() { e.depth-- }()
	var out boundedBuffer
	if err := t.Execute(&out, data); err != nil {
		return nil, err
	}
	// This is how text/template prints a missing key of a map[string]any, even with missingkey=zero.
	return bytes.ReplaceAll(out.written.Bytes(), []byte("<no value>"), nil), nil
}

// bind gives a set of templates the functions that depend on the render.
func (e *execution) bind(templates *template.Template) {
	release := e.job.Release
	templates.Option("missingkey=zero").Funcs(e.job.lookupFunctions()).Funcs(e.job.draws.functions()).Funcs(template.FuncMap{
		"include": func(name string, data any) (string, error) {
			included := templates.Lookup(name)
			if included == nil {
				return "", fmt.Errorf("there is no template %q", name)
			}
			out, err := e.execute(included, data)
			return string(out), err
		},
		"tpl": func(input string, data any) (string, error) { return e.tpl(templates, input, data) },

		"name":              func() string { return release.Name },
		"namespace":         func() string { return release.Namespace },
		"componentDigest":   func() string { return release.ComponentDigest },
		"componentRevision": func() int64 { return release.Revision },
		"component":         e.component,
		"kubernetesVersion": e.kubernetesVersion,
		"apiResources":      e.apiResources,
		"readFile":          e.folder.readFile,
		"existsFile":        e.folder.existsFile,
		"listFiles":         e.folder.listFiles,
	})
}

func (e *execution) tpl(templates *template.Template, input string, data any) (string, error) {
	// A copy, so that what the text defines does not outlive the call.
	scope, err := templates.Clone()
	if err != nil {
		return "", err
	}
	e.bind(scope)
	parsed, err := scope.New("tpl").Parse(input)
	if err != nil {
		return "", err
	}
	out, err := e.execute(parsed, data)
	return string(out), err
}

func (e *execution) kubernetesVersion() (*version.Info, error) {
	cluster, err := e.job.discover()
	if err != nil {
		return nil, err
	}
	return new(cluster.Version), nil
}

func (e *execution) apiResources() ([]*metav1.APIResourceList, error) {
	cluster, err := e.job.discover()
	if err != nil {
		return nil, err
	}
	lists := make([]*metav1.APIResourceList, len(cluster.APIResources))
	for i := range lists {
		lists[i] = cluster.APIResources[i].DeepCopy()
	}
	return lists, nil
}

// component returns the Component with its fields under their Go names too, which templates written for SAP's operator use.
func (e *execution) component() (map[string]any, error) {
	answer, err := e.job.parent.call(message{Type: "component"})
	if err != nil {
		return nil, err
	}
	component := map[string]any{}
	if err := kjson.Unmarshal(answer, &component); err != nil {
		return nil, err
	}
	addGoNames(component)
	// The Go type embeds its metadata.
	metadata := object(component).metadata()
	maps.Copy(component, metadata)
	component["ObjectMeta"] = metadata
	return component, nil
}

func addGoNames(value any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			addGoNames(item)
		}
	case map[string]any:
		for _, key := range slices.Collect(maps.Keys(v)) {
			// The keys of these are the user's own.
			if !slices.Contains([]string{"values", "labels", "annotations", "substitute", "managedFields"}, key) {
				addGoNames(v[key])
			}
			switch key {
			case "":
			case "uid":
				v["UID"] = v[key]
			case "apiVersion":
				v["APIVersion"] = v[key]
			default:
				v[strings.ToUpper(key[:1])+key[1:]] = v[key]
			}
		}
	}
}

func (f *folder) readFile(name string) ([]byte, error) {
	if !f.existsFile(name) {
		return nil, fmt.Errorf("there is no file %q: it must be in the folder, or under includedFiles in %s", name, configFile)
	}
	return f.readable[path.Clean(name)], nil
}

func (f *folder) existsFile(name string) bool {
	_, ok := f.readable[path.Clean(name)]
	return ok
}

func (f *folder) listFiles(pattern string) ([]string, error) {
	matcher, err := glob.Compile(pattern, '/')
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.readable)), func(name string) bool { return !matcher.Match(name) }), nil
}
