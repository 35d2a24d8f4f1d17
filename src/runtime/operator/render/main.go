// Command eks-access-render turns Helm charts and templated kustomizations into Kubernetes objects. It also reads what
// is too costly or too risky to parse in the operator itself (see tasks.go).
//
// The operator starts it and talks to it over its standard input and output (see pipe.go). It works on one
// render at a time, so that a render which runs away can be ended with its process and takes no other along.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
)

func main() {
	memoryMiB := flag.Int64("memory-mib", 256, "exit when a render makes the process larger than this")
	flag.Parse()

	parent := newPipe(os.Stdin, os.Stdout)
	// The libraries' warnings can quote values, and a stray print would corrupt the protocol.
	log.SetOutput(io.Discard)
	os.Stdout = os.Stderr
	confine()

	if err := serve(parent, *memoryMiB<<20); !errors.Is(err, io.EOF) {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(parent *pipe, memoryLimit int64) error {
	guard := newWatchdog(memoryLimit)
	sources := newSourceCache(memoryLimit / 4)
	discovery := &discoveryCache{}
	if err := parent.send(message{Type: "ready", Protocol: protocolVersion}); err != nil {
		return err
	}
	for {
		j := &job{parent: parent, discovery: discovery}
		if err := parent.receive(&j.request); err != nil {
			return err
		}
		stop := guard.watch()
		outcome := j.run(sources)
		stop()
		if err := parent.send(outcome); err != nil {
			return err
		}
		guard.release()
	}
}
