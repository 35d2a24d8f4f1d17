package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/types"
)

const annotationPrefix = "eks-access.dev/"

type request struct {
	// Task is empty for a render. Any other task has its Input, and Size bytes follow the request.
	Task  string          `json:"task"`
	Input json.RawMessage `json:"input"`
	Size  int             `json:"size"`

	// Untemplated takes the files of a kustomization as they are.
	Untemplated bool `json:"untemplated"`
	// CRDsDone says that a chart's crds/ have been seen to.
	CRDsDone bool  `json:"crdsDone"`
	Draws    drawn `json:"draws"`

	Digest  string          `json:"digest"`
	Path    string          `json:"path"`
	Values  json.RawMessage `json:"values"`
	Release struct {
		Name            string `json:"name"`
		Namespace       string `json:"namespace"`
		Revision        int64  `json:"revision"`
		ComponentDigest string `json:"componentDigest"`
	} `json:"release"`
	PostBuild struct {
		Substitute map[string]string `json:"substitute"`
		Patches    []types.Patch     `json:"patches"`
		Images     []types.Image     `json:"images"`
	} `json:"postBuild"`
}

// generator is a parsed folder of a source. Tenants share it, so a render must leave it as it was.
type generator interface {
	generate(j *job) ([]object, error)
	// finish runs after the post-build step.
	finish(all []object) (objects, hooks []object)
}

// job is one render.
type job struct {
	request
	parent    *pipe
	discovery *discoveryCache
	draws     draws
	// secrets holds the values of Secrets that this render produced, for the operator to mask in an error.
	secrets []string
}

func (j *job) run(sources *sourceCache) (outcome message) {
	defer func() {
		if cause := recover(); cause != nil {
			outcome = j.failure(fmt.Errorf("the source could not be processed: %v", cause))
		}
	}()
	var err error
	if j.Task == "" {
		outcome, err = j.render(sources)
	} else {
		outcome.Value, err = j.runTask()
	}
	if err != nil {
		return j.failure(err)
	}
	outcome.Type = "done"
	return outcome
}

func (j *job) render(sources *sourceCache) (outcome message, err error) {
	g, err := sources.generator(j.parent, j.Digest, j.Path, j.Untemplated)
	if err != nil {
		return outcome, err
	}
	if chart, isChart := g.(*helmChart); isChart && !j.CRDsDone {
		crds, err := chart.crds(j)
		if err != nil {
			return outcome, err
		}
		if len(crds) > 0 {
			outcome.CRDsFirst = true
			outcome.Objects, outcome.Integers, err = encodeObjects(crds)
			return outcome, err
		}
	}
	j.draws = draws{earlier: j.Draws, current: drawn{}}
	all, err := g.generate(j)
	if err != nil {
		return outcome, err
	}
	if all, err = j.postBuild(all); err != nil {
		return outcome, err
	}
	objects, hooks := g.finish(all)
	outcome = message{Hooks: len(hooks), Draws: j.draws.current, DrawsShifted: j.draws.shifted()}
	outcome.Objects, outcome.Integers, err = encodeObjects(append(objects, hooks...))
	return outcome, err
}

func (j *job) postBuild(objects []object) ([]object, error) {
	if len(objects) > maxObjects {
		return nil, limitError(fmt.Sprintf("the source renders %d objects, and the limit is %d: split it over several Components", len(objects), maxObjects))
	}
	j.noteSecrets(objects)
	if err := substitute(objects, j.PostBuild.Substitute); err != nil {
		return nil, err
	}
	return patch(objects, j.PostBuild.Patches, j.PostBuild.Images)
}

// values returns a fresh copy of the request's values, with whole numbers as int64.
func (j *job) values() (map[string]any, error) {
	values := map[string]any{}
	if err := kjson.Unmarshal(j.Values, &values); err != nil {
		return nil, errors.New("the values must be a mapping")
	}
	return values, nil
}

func (j *job) noteSecrets(objects []object) {
	for _, o := range objects {
		if o.kind() != "Secret" {
			continue
		}
		for _, field := range []string{"data", "stringData"} {
			entries, _ := o[field].(map[string]any)
			for _, value := range entries {
				j.secrets = append(j.secrets, fmt.Sprint(value))
			}
		}
	}
}

func (j *job) failure(err error) message {
	reason, text := "Invalid", err.Error()
	if limit, ok := errors.AsType[limitError](err); ok {
		reason, text = "LimitExceeded", string(limit)
	} else if strings.Contains(text, "has a nested reference name") || strings.Contains(text, "exceeded maximum template depth") {
		// Helm and text/template have no error type for these.
		reason, text = "LimitExceeded", string(errTooDeep)
	}
	// kyaml appends the node that it stumbled over.
	text, _, _ = strings.Cut(text, "node contents:")
	const kept = 1000
	if len(text) > 2*kept {
		text = text[:kept] + " ... " + text[len(text)-kept:]
	}
	return message{Type: "failed", Reason: reason, Message: text, Secrets: j.secrets}
}
