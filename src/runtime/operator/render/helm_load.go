package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/ignore"
)

// helmChart is a loaded chart with its subcharts.
type helmChart struct {
	chart *chart.Chart
	// schemas holds each values.schema.json that was needed so far, by its text.
	schemas map[string]*jsonschema.Schema
	// needsDiscovery is false if no file can lead to .Capabilities, which saves the operator its discovery requests.
	needsDiscovery bool
}

func loadChart(folder files) (generator, int64, error) {
	rules, err := ignore.Parse(bytes.NewReader(asText(folder[ignore.HelmIgnore])))
	if err != nil {
		return nil, 0, fmt.Errorf("%s: %w", ignore.HelmIgnore, err)
	}
	rules.AddDefaults()
	var buffered []*archive.BufferedFile
	for _, name := range slices.Sorted(maps.Keys(folder)) {
		if helmIgnores(rules, name) {
			continue
		}
		data := bytes.TrimPrefix(folder[name], []byte("\uFEFF"))
		if isManifest(name) || strings.Contains("/"+name, "/templates/") {
			data = asText(data)
		}
		buffered = append(buffered, &archive.BufferedFile{Name: name, Data: data})
	}
	loaded, err := loader.LoadFiles(buffered)
	if err != nil {
		return nil, 0, err
	}
	if err := checkInstallable(loaded); err != nil {
		return nil, 0, fmt.Errorf("chart %s: %w", loaded.Name(), err)
	}
	h := &helmChart{chart: loaded, schemas: map[string]*jsonschema.Schema{}, needsDiscovery: loaded.Metadata.KubeVersion != ""}
	return h, h.survey(loaded), nil
}

// survey sets needsDiscovery, and estimates the chart's size in memory, with packed subcharts unpacked.
func (h *helmChart) survey(c *chart.Chart) (cost int64) {
	for _, file := range c.Raw {
		// What a lookup returns can be passed to tpl.
		h.needsDiscovery = h.needsDiscovery || mentionsCapabilities(file.Data) || bytes.Contains(file.Data, []byte("ookup"))
		cost += int64(len(file.Data))
	}
	cost += 8<<10 + 10*int64(len(c.Schema))
	for _, subchart := range c.Dependencies() {
		cost += h.survey(subchart)
	}
	return cost
}

func mentionsCapabilities(data []byte) bool {
	return bytes.Contains(data, []byte("Capabilities"))
}

func checkInstallable(c *chart.Chart) error {
	if version := c.Metadata.APIVersion; version != chart.APIVersionV1 && version != chart.APIVersionV2 {
		return fmt.Errorf("apiVersion %q is not supported: use v2", version)
	}
	if c.Metadata.Type == "library" {
		return errors.New("a library chart cannot be installed: name a chart that uses it")
	}
	for _, wanted := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(present *chart.Chart) bool { return present.Name() == wanted.Name }) {
			return fmt.Errorf("dependency %s is not in charts/, and nothing is downloaded: run 'helm dependency build' and ship the result", wanted.Name)
		}
	}
	return nil
}

func helmIgnores(rules *ignore.Rules, name string) bool {
	for entry := name; entry != "."; entry = path.Dir(entry) {
		if rules.Ignore(entry, entryKind{isDir: entry != name}) {
			return true
		}
	}
	return false
}

// entryKind answers the one question that Helm's ignore rules ask of a file.
type entryKind struct {
	fs.FileInfo
	isDir bool
}

func (e entryKind) IsDir() bool { return e.isDir }

// cloneChart copies all that Helm changes when it resolves conditions, aliases and imported values.
func cloneChart(original *chart.Chart) *chart.Chart {
	clone, metadata := *original, *original.Metadata
	clone.Metadata = &metadata
	clone.Values = copyValues(original.Values)
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, dependency := range metadata.Dependencies {
		copied := *dependency
		copied.ImportValues = copyValue(dependency.ImportValues, nil).([]any)
		metadata.Dependencies[i] = &copied
	}
	clone.SetDependencies()
	for _, subchart := range original.Dependencies() {
		clone.AddDependency(cloneChart(subchart))
	}
	return &clone
}

// validate checks values against each chart's schema. Helm's own check would follow a $ref to the disk or the network.
func (h *helmChart) validate(c *chart.Chart, values map[string]any) error {
	if len(c.Schema) > 0 {
		schema, err := h.compile(c.Schema)
		if err != nil {
			return fmt.Errorf("values.schema.json of chart %s: %w", c.Name(), err)
		}
		if err := schema.Validate(values); err != nil {
			_, problems, _ := strings.Cut(err.Error(), "\n")
			return fmt.Errorf("the values do not fit the schema of chart %s: %s", c.Name(), problems)
		}
	}
	for _, subchart := range c.Dependencies() {
		if own, err := common.Values(values).Table(subchart.Name()); err == nil {
			if err := h.validate(subchart, own); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *helmChart) compile(data []byte) (*jsonschema.Schema, error) {
	if schema, ok := h.schemas[string(data)]; ok {
		return schema, nil
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	const location = "file:///values.schema.json"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(noOtherSchemas{})
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(location)
	if err == nil {
		h.schemas[string(data)] = schema
	}
	return schema, err
}

type noOtherSchemas struct{}

func (noOtherSchemas) Load(string) (any, error) {
	return nil, errors.New("a $ref must stay within the schema: copy its target into $defs")
}
