package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"text/template"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/version"
)

type query struct {
	APIVersion    string  `json:"apiVersion"`
	Kind          string  `json:"kind"`
	Namespace     string  `json:"namespace"`
	Name          string  `json:"name,omitempty"`
	LabelSelector *string `json:"labelSelector,omitempty"`
}

// client reads through one of the operator's two clients: "target" or "local".
type client struct {
	job  *job
	name string
}

func (j *job) lookupFunctions() template.FuncMap {
	target, local := client{j, "target"}, client{j, "local"}
	refused := func(...any) (any, error) {
		return nil, errors.New("a template cannot use a kubeconfig of its own: set spec.kubeConfig and call lookup")
	}
	return template.FuncMap{
		"lookup":          target.lookup,
		"mustLookup":      target.mustLookup,
		"lookupList":      target.list,
		"localLookup":     local.lookup,
		"mustLocalLookup": local.mustLookup,
		"localLookupList": local.list,

		"lookupWithKubeConfig":     refused,
		"mustLookupWithKubeConfig": refused,
		"lookupListWithKubeConfig": refused,
	}
}

func (c client) lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	// Charts written for Helm list this way.
	if name == "" {
		items, err := c.list(apiVersion, kind, namespace, "")
		return map[string]any{"apiVersion": apiVersion, "kind": kind + "List", "metadata": map[string]any{}, "items": items}, err
	}
	found := map[string]any{}
	err := c.ask("get", query{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}, &found)
	return found, err
}

func (c client) mustLookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	if name == "" {
		return nil, fmt.Errorf("the name of the %s is empty", kind)
	}
	found, err := c.lookup(apiVersion, kind, namespace, name)
	if err == nil && len(found) == 0 {
		wanted := object{"kind": kind, "metadata": map[string]any{"namespace": namespace, "name": name}}
		return nil, fmt.Errorf("%s was not found", wanted)
	}
	return found, err
}

func (c client) list(apiVersion, kind, namespace, selector string) ([]any, error) {
	items := []any{}
	err := c.ask("list", query{APIVersion: apiVersion, Kind: kind, Namespace: namespace, LabelSelector: &selector}, &items)
	// The API server leaves these out of the items of built-in kinds.
	for _, item := range items {
		if fields, ok := item.(map[string]any); ok {
			fields["apiVersion"], fields["kind"] = apiVersion, kind
		}
	}
	return items, err
}

func (c client) ask(verb string, q query, into any) error {
	answer, err := c.job.parent.call(message{Type: verb, Client: c.name, Query: &q})
	if err != nil || len(answer) == 0 {
		return err
	}
	return kjson.Unmarshal(answer, into)
}

// discoveryCache holds the discovery data that the operator sent last. It sends none while they stay the same.
type discoveryCache struct {
	Version      version.Info             `json:"version"`
	APIResources []metav1.APIResourceList `json:"apiResources"`
	// apiVersions lists each group/version and group/version/Kind, as Helm does.
	apiVersions []string
}

func (j *job) discover() (*discoveryCache, error) {
	answer, err := j.parent.call(message{Type: "capabilities"})
	if err != nil || len(answer) == 0 {
		return j.discovery, err
	}
	d := j.discovery
	*d = discoveryCache{}
	if err := json.Unmarshal(answer, d); err != nil {
		return nil, fmt.Errorf("the cluster's discovery data: %w", err)
	}
	sortResources(d.APIResources)
	for _, list := range d.APIResources {
		d.apiVersions = append(d.apiVersions, list.GroupVersion)
		for _, resource := range list.APIResources {
			d.apiVersions = append(d.apiVersions, list.GroupVersion+"/"+resource.Kind)
		}
	}
	return d, nil
}

// sortResources keeps the output of a template that ranges over them from changing between passes.
func sortResources(lists []metav1.APIResourceList) {
	slices.SortFunc(lists, func(a, b metav1.APIResourceList) int { return cmp.Compare(a.GroupVersion, b.GroupVersion) })
	for _, list := range lists {
		slices.SortFunc(list.APIResources, func(a, b metav1.APIResource) int { return cmp.Compare(a.Name, b.Name) })
	}
}
