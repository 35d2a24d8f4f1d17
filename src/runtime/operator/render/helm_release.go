package main

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// helmRelease is what a takeover needs of the record that Helm keeps of a release.
type helmRelease struct {
	Namespace string   `json:"namespace"`
	Version   string   `json:"version"`
	Objects   []object `json:"objects"`
	Hooks     []object `json:"hooks"`
}

// A record holds the chart as well as its output.
const maxRecordBytes = 4 * maxOutputBytes

// The parsers' own errors would quote the record, which holds Secrets.
var errNotRelease = errors.New("it is not a release as Helm writes them")

func readHelmRelease(_ *job, data []byte) (any, error) {
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(string(data))))
	if err != nil {
		return nil, errNotRelease
	}
	var record struct {
		Namespace, Manifest string
		Hooks               []struct{ Manifest string }
		Chart               struct{ Metadata struct{ Version string } }
	}
	if json.NewDecoder(io.LimitReader(unpacked, maxRecordBytes)).Decode(&record) != nil {
		return nil, errNotRelease
	}
	texts := []string{record.Manifest}
	for _, hook := range record.Hooks {
		texts = append(texts, hook.Manifest)
	}
	all, err := decodeManifests(map[string]string{"manifest": strings.Join(texts, "\n---\n")})
	if err != nil {
		return nil, errNotRelease
	}
	objects, hooks := splitHooks(all)
	return helmRelease{record.Namespace, record.Chart.Metadata.Version, append([]object{}, objects...), append([]object{}, hooks...)}, nil
}
