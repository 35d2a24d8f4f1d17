package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// files holds contents by clean, relative, slash-separated path.
type files map[string][]byte

// under returns the files in a folder, by their path from it.
func (f files) under(folder string) files {
	found := files{}
	for name, data := range f {
		if folder == "." {
			found[name] = data
		} else if rest, ok := strings.CutPrefix(name, folder+"/"); ok {
			found[rest] = data
		}
	}
	return found
}

func (f files) size() (total int64) {
	for name, data := range f {
		total += int64(len(name) + len(data))
	}
	return total
}

// resolve joins a user's path to a folder, and reports whether the result is still in the source.
func resolve(folder, name string) (string, bool) {
	joined := path.Join(folder, name)
	return joined, !path.IsAbs(name) && joined != ".." && !strings.HasPrefix(joined, "../")
}

// asText undoes what Windows tools do to a text file: a byte order mark, and UTF-16.
func asText(data []byte) []byte {
	if bytes.HasPrefix(data, []byte{0xFF, 0xFE}) || bytes.HasPrefix(data, []byte{0xFE, 0xFF}) {
		if decoded, err := unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM).NewDecoder().Bytes(data); err == nil {
			return decoded
		}
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF"))
}

func isManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name))
}

type generatorKey struct {
	folder      string
	untemplated bool
}

type source struct {
	digest     string
	files      files
	generators map[generatorKey]generator
	// cost estimates the bytes that the files and their parsed forms hold.
	cost int64
}

// sourceCache keeps the sources that were used last, within a budget of bytes.
type sourceCache struct {
	budget int64
	recent []*source // The most recently used is last.
}

func newSourceCache(budget int64) *sourceCache {
	return &sourceCache{budget: budget}
}

// generator returns the parsed folder of a source, which it asks the operator for if it must.
func (c *sourceCache) generator(parent *pipe, digest, folder string, untemplated bool) (generator, error) {
	s, err := c.take(parent, digest)
	if err != nil {
		return nil, err
	}
	c.recent = append(c.recent, s)
	defer c.evict()

	clean, inside := resolve(".", strings.TrimLeft(folder, "/"))
	if !inside {
		return nil, fmt.Errorf("path %q leads out of the source: name a folder in it", folder)
	}
	key := generatorKey{clean, untemplated}
	if g, ok := s.generators[key]; ok {
		return g, nil
	}
	own := s.files.under(clean)
	if len(own) == 0 && clean != "." {
		return nil, fmt.Errorf("path %q is not a folder of the source", folder)
	}
	var g generator
	var cost int64
	if _, ok := own["Chart.yaml"]; ok {
		g, cost, err = loadChart(own)
	} else {
		g, cost, err = loadKustomization(s.files, clean, untemplated)
	}
	if err != nil {
		return nil, err
	}
	s.generators[key] = g
	s.cost += cost
	return g, nil
}

func (c *sourceCache) take(parent *pipe, digest string) (*source, error) {
	if i := slices.IndexFunc(c.recent, func(s *source) bool { return s.digest == digest }); i >= 0 {
		s := c.recent[i]
		c.recent = slices.Delete(c.recent, i, i+1)
		return s, nil
	}
	answer, err := parent.call(message{Type: "source"})
	if err != nil {
		return nil, err
	}
	var entries []struct {
		Name string `json:"name"`
		Size int    `json:"size"`
	}
	if err := json.Unmarshal(answer, &entries); err != nil {
		return nil, err
	}
	s := &source{digest: digest, files: files{}, generators: map[generatorKey]generator{}}
	for _, entry := range entries {
		if s.files[entry.Name], err = parent.receiveBytes(entry.Size); err != nil {
			return nil, err
		}
	}
	s.cost = s.files.size() + 1<<10
	return s, nil
}

func (c *sourceCache) evict() {
	var total int64
	for _, s := range c.recent {
		total += s.cost
	}
	for total > c.budget && len(c.recent) > 1 {
		total -= c.recent[0].cost
		c.recent = slices.Delete(c.recent, 0, 1)
	}
	// A repository with a folder for each Component is one source, and would otherwise grow without bound.
	if last := c.recent[0]; total > c.budget && len(last.generators) > 1 {
		clear(last.generators)
		last.cost = last.files.size()
	}
}
