package main

import (
	"encoding/json"
	"fmt"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
)

// patch passes the objects through kustomize. They go in as JSON, where every string is quoted and so stays one.
func patch(objects []object, patches []types.Patch, images []types.Image) ([]object, error) {
	if len(patches)+len(images) == 0 || len(objects) == 0 {
		return objects, nil
	}
	tree := files{}
	k := types.Kustomization{Patches: patches, Images: images}
	for i, o := range objects {
		name := fmt.Sprintf("object-%d.json", i+1)
		encoded, err := json.Marshal(o)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", o, err)
		}
		tree[name] = encoded
		k.Resources = append(k.Resources, name)
	}
	encoded, err := json.Marshal(k)
	if err != nil {
		return nil, err
	}
	tree[konfig.DefaultKustomizationFileName()] = encoded
	patched, err := newMemoryFS(tree).build(".")
	if err != nil {
		return nil, fmt.Errorf("postBuild: %w", err)
	}
	return patched, nil
}
