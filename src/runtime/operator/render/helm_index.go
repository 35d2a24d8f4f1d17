package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"
)

// chartVersion is what a download needs of an entry in a Helm repository's index.
type chartVersion struct {
	Version string   `json:"version"`
	Digest  string   `json:"digest,omitempty"`
	URLs    []string `json:"urls"`
}

type helmIndex struct {
	Entries map[string][]chartVersion `json:"entries"`
}

const indexPieceBytes = 64 << 10

func readHelmIndex(_ *job, data []byte) (any, error) {
	data = asText(data)
	var index helmIndex
	var err error
	if json.Valid(data) {
		err = json.Unmarshal(data, &index)
	} else if index, err = readIndexInPieces(data); err != nil {
		// Anchors or flow style can tie one piece to another.
		index = helmIndex{}
		err = yaml.Unmarshal(data, &index)
	}
	if err != nil || index.Entries == nil {
		// The parser's error would quote what the server sent.
		return nil, errors.New("it is not the index of a Helm repository")
	}
	return index.Entries, nil
}

// readIndexInPieces cuts the entries apart between versions, because a parsed YAML tree takes many times the room of its text.
func readIndexInPieces(data []byte) (helmIndex, error) {
	entries := map[string][]chartVersion{}
	var piece, chartLine []byte
	flush := func() error {
		var parsed map[string][]chartVersion
		err := yaml.Unmarshal(piece, &parsed)
		for name, versions := range parsed {
			entries[name] = append(entries[name], versions...)
		}
		piece = piece[:0]
		return err
	}
	inEntries := false
	chartIndent, itemIndent := -1, -1
	for line := range bytes.Lines(data) {
		content := bytes.TrimLeft(line, " ")
		indent := len(line) - len(content)
		content = bytes.TrimSpace(content)
		if len(content) > 0 && content[0] != '#' {
			if indent == 0 {
				inEntries = string(content) == "entries:"
				continue
			}
			if inEntries && chartIndent < 0 {
				chartIndent = indent
			}
			switch {
			case !inEntries:
			case indent == chartIndent && content[0] != '-':
				chartLine, itemIndent = line, -1
			case itemIndent < 0:
				itemIndent = indent
			case indent == itemIndent && content[0] == '-' && len(piece) > indexPieceBytes:
				if err := flush(); err != nil {
					return helmIndex{}, err
				}
				piece = append(piece, chartLine...)
			}
		}
		if inEntries {
			piece = append(piece, line...)
		}
	}
	if chartIndent < 0 {
		return helmIndex{}, errors.New("there is no block of entries")
	}
	return helmIndex{entries}, flush()
}

// selectVersion chooses as Helm does: the version that is spelled as the range is, or else the highest within it. None is "".
func selectVersion(j *job, _ []byte) (any, error) {
	var input struct {
		Range    string   `json:"range"`
		Versions []string `json:"versions"`
	}
	if err := json.Unmarshal(j.Input, &input); err != nil {
		return nil, err
	}
	if slices.Contains(input.Versions, input.Range) {
		return input.Range, nil
	}
	constraint, err := semver.NewConstraint(input.Range)
	if err != nil {
		return nil, fmt.Errorf("%q is no version and no range of versions: give one such as 1.2.3, 1.x or >=1.2 <2", input.Range)
	}
	var best *semver.Version
	for _, spelled := range input.Versions {
		version, err := semver.NewVersion(spelled)
		if err == nil && constraint.Check(version) && (best == nil || version.GreaterThan(best)) {
			best = version
		}
	}
	if best == nil {
		return "", nil
	}
	return best.Original(), nil
}
