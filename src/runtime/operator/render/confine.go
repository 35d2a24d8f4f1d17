package main

import (
	"errors"
	"net/http"
	"os"
	_ "time/tzdata" // dateInZone must not need the disk.
)

// confine closes the ways out that the libraries have, beyond those that the generators already refuse.
func confine() {
	// With no PATH, kustomize finds no git.
	os.Clearenv()
	http.DefaultTransport = noNetwork{}
	denySystemCalls()
}

type noNetwork struct{}

func (noNetwork) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("remote files are not supported: copy the file into the source")
}
