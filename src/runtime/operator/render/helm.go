package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"sigs.k8s.io/kustomize/api/types"
)

// fromCRDsFolder marks an object on its way through the post-build step.
const fromCRDsFolder = annotationPrefix + "from-crds"

func (h *helmChart) generate(j *job) ([]object, error) {
	c := cloneChart(h.chart)
	top, err := h.prepare(j, c)
	if err != nil {
		return nil, err
	}
	functions := extraFunctions()
	maps.Copy(functions, j.lookupFunctions())
	maps.Copy(functions, j.draws.functions())
	rendered, err := engine.Engine{CustomTemplateFuncs: functions}.RenderWithContext(context.Background(), c, top)
	if err != nil {
		return nil, err
	}
	objects, err := decodeManifests(rendered)
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		for key := range o.annotations() {
			if strings.HasPrefix(key, annotationPrefix) && key != disableSubstitution {
				return nil, fmt.Errorf("%s: a chart must not set the annotation %s: use a Helm hook, or add it in postBuild.patches", o, key)
			}
		}
	}
	// A patch may be meant for a file of crds/, and must find it.
	if len(j.PostBuild.Patches) > 0 {
		crds, err := decodeCRDs(c)
		if err != nil {
			return nil, err
		}
		for _, crd := range crds {
			crd.annotateIfUnset(fromCRDsFolder, "true")
		}
		objects = append(objects, crds...)
	}
	return slices.DeleteFunc(objects, isIdleHook), nil
}

// finish sets the hooks apart last, so that a patch can change or remove one in somebody else's chart.
func (h *helmChart) finish(all []object) (objects, hooks []object) {
	objects, hooks = splitHooks(slices.DeleteFunc(all, func(o object) bool { return o.annotation(fromCRDsFolder) != "" }))
	for _, o := range objects {
		if slices.Contains(annotationList(o, "helm.sh/resource-policy"), "keep") {
			o.annotateIfUnset(annotationPrefix+"delete-policy", "orphan")
		}
	}
	return objects, hooks
}

// crds returns what is in the crds/ folders of the chart and of its enabled subcharts.
func (h *helmChart) crds(j *job) ([]object, error) {
	if len(h.chart.CRDObjects()) == 0 {
		return nil, nil
	}
	c := cloneChart(h.chart)
	if _, err := enableSubcharts(j, c); err != nil {
		return nil, err
	}
	crds, err := decodeCRDs(c)
	if err != nil {
		return nil, err
	}
	if err := substitute(crds, j.PostBuild.Substitute); err != nil {
		return nil, err
	}
	for _, each := range j.PostBuild.Patches {
		// One that fails here is meant for another object. If it is wrong, the render itself says so.
		if patched, err := patch(crds, []types.Patch{each}, nil); err == nil {
			crds = patched
		}
	}
	return crds, nil
}

// decodeCRDs keeps the first of two that have one name, as aliases of a subchart give.
func decodeCRDs(c *chart.Chart) ([]object, error) {
	texts := map[string]string{}
	for _, crd := range c.CRDObjects() {
		texts[crd.Filename] = string(crd.File.Data)
	}
	crds, err := decodeManifests(texts)
	seen := map[string]bool{}
	return slices.DeleteFunc(crds, func(o object) bool {
		repeated := seen[o.String()]
		seen[o.String()] = true
		return repeated
	}), err
}

// enableSubcharts drops the subcharts of c that the values turn off, and returns those values.
func enableSubcharts(j *job, c *chart.Chart) (map[string]any, error) {
	values, err := j.values()
	if err != nil {
		return nil, err
	}
	values = copyValue(values, asHelmNumber).(map[string]any)
	return values, chartutil.ProcessDependencies(c, values)
}

// prepare returns what the templates of c see as the dot.
func (h *helmChart) prepare(j *job, c *chart.Chart) (common.Values, error) {
	values, err := enableSubcharts(j, c)
	if err != nil {
		return nil, err
	}
	capabilities, err := h.capabilities(j)
	if err != nil {
		return nil, err
	}
	release := common.ReleaseOptions{
		Name:      j.Release.Name,
		Namespace: j.Release.Namespace,
		Revision:  int(j.Release.Revision),
		IsInstall: j.Release.Revision <= 1,
		IsUpgrade: j.Release.Revision > 1,
	}
	const skipSchemaValidation = true
	top, err := commonutil.ToRenderValuesWithSchemaValidation(c, values, release, capabilities, skipSchemaValidation)
	if err != nil {
		return nil, err
	}
	return top, h.validate(c, top["Values"].(common.Values))
}

// asHelmNumber gives a number the type that it has in a values file, float64. From a million up that would print as
// 1e+06 and ruin an account id, so those keep the type that --set gives them.
func asHelmNumber(value any) any {
	if number, ok := value.(int64); ok && number > -1e6 && number < 1e6 {
		return float64(number)
	}
	return value
}

func (h *helmChart) capabilities(j *job) (*common.Capabilities, error) {
	capabilities := &common.Capabilities{HelmVersion: common.DefaultCapabilities.HelmVersion}
	if !h.needsDiscovery && !mentionsCapabilities(j.Values) {
		return capabilities, nil
	}
	cluster, err := j.discover()
	if err != nil {
		return nil, err
	}
	version, err := common.ParseKubeVersion(cluster.Version.GitVersion)
	if err != nil {
		return nil, fmt.Errorf("the cluster's version: %w", err)
	}
	if wanted := h.chart.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
		return nil, fmt.Errorf("chart %s needs Kubernetes %s, and the cluster runs %s", h.chart.Name(), wanted, version.Version)
	}
	capabilities.KubeVersion, capabilities.APIVersions = *version, cluster.apiVersions
	return capabilities, nil
}

func decodeManifests(rendered map[string]string) (objects []object, err error) {
	d := decoder{helm: true}
	size := 0
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		if size += len(rendered[name]); size > maxOutputBytes {
			return nil, errTooMuchOutput
		}
		// Helm's splitter forgives a separator that {{- has glued to the next line, and charts rely on it.
		documents := releaseutil.SplitManifests(rendered[name])
		order := slices.Collect(maps.Keys(documents))
		sort.Sort(releaseutil.BySplitManifestsOrder(order))
		for i, key := range order {
			if objects, err = d.decode(objects, []byte(documents[key])); err != nil {
				return nil, fmt.Errorf("%s, document %d as rendered: %w", name, i+1, err)
			}
		}
	}
	return objects, nil
}
