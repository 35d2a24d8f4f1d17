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
	Namespace string      `json:"namespace"`
	Objects   []objectRef `json:"objects"`
}

type objectRef struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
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
	var record struct{ Namespace, Manifest string }
	if json.NewDecoder(io.LimitReader(unpacked, maxRecordBytes)).Decode(&record) != nil {
		return nil, errNotRelease
	}
	objects, err := decodeManifests(map[string]string{"manifest": record.Manifest})
	if err != nil {
		return nil, errNotRelease
	}
	release := helmRelease{Namespace: record.Namespace, Objects: []objectRef{}}
	for _, o := range objects {
		release.Objects = append(release.Objects, objectRef{o.apiVersion(), o.kind(), text(o.metadata()["namespace"]), text(o.metadata()["name"])})
	}
	return release, nil
}
