package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
)

// protocolVersion must equal PROTOCOL_VERSION in ../generate/protocol.ts, which describes the messages.
const protocolVersion = 2

// message is a line to the operator.
type message struct {
	Type     string          `json:"type"`
	Protocol int             `json:"protocol,omitempty"`
	Client   string          `json:"client,omitempty"`
	Query    *query          `json:"query,omitempty"`
	Objects  json.RawMessage `json:"objects,omitempty"`
	Integers []bigInteger    `json:"integers,omitempty"`
	// Hooks counts the objects, at the end of the list, that are a chart's hooks.
	Hooks int `json:"hooks,omitempty"`
	// CRDsFirst says that the objects are those of a chart's crds/, and that the rest awaits them.
	CRDsFirst    bool     `json:"crdsFirst,omitempty"`
	Draws        drawn    `json:"draws,omitempty"`
	DrawsShifted bool     `json:"drawsShifted,omitempty"`
	Value        any      `json:"value,omitempty"`
	Reason       string   `json:"reason,omitempty"`
	Message      string   `json:"message,omitempty"`
	Secrets      []string `json:"secrets,omitempty"`
}

// errCallFailed stands for an error that the operator holds, and reports in place of ours.
var errCallFailed = errors.New("the operator could not answer")

// pipe carries one JSON document a line.
type pipe struct {
	in  *bufio.Reader
	out *json.Encoder
}

func newPipe(in io.Reader, out io.Writer) *pipe {
	return &pipe{in: bufio.NewReaderSize(in, 64<<10), out: json.NewEncoder(out)}
}

func (p *pipe) send(m message) error {
	return p.out.Encode(m)
}

func (p *pipe) receive(into any) error {
	line, err := p.in.ReadBytes('\n')
	if err != nil {
		return err
	}
	return json.Unmarshal(line, into)
}

// receiveBytes reads raw bytes that follow a line.
func (p *pipe) receiveBytes(size int) ([]byte, error) {
	data := make([]byte, size)
	_, err := io.ReadFull(p.in, data)
	return data, err
}

// call asks the operator and waits. The answer is empty if there is nothing to tell.
func (p *pipe) call(m message) (json.RawMessage, error) {
	if err := p.send(m); err != nil {
		return nil, err
	}
	var reply struct {
		Value  json.RawMessage `json:"value"`
		Failed bool            `json:"failed"`
	}
	if err := p.receive(&reply); err != nil {
		return nil, err
	}
	if reply.Failed {
		return nil, errCallFailed
	}
	return reply.Value, nil
}
