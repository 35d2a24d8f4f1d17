package main

import "fmt"

// A task reads bytes that came from outside. It runs here for the renderer's limits of time and memory, and for its confinement.
type task func(j *job, data []byte) (any, error)

var tasks = map[string]task{
	"helmIndex":     readHelmIndex,
	"helmRelease":   readHelmRelease,
	"selectVersion": selectVersion,
	"gitPack":       repackGit,
	"zip":           repackZip,
	"decrypt":       decrypt,
}

func (j *job) runTask() (any, error) {
	data, err := j.parent.receiveBytes(j.Size)
	if err != nil {
		return nil, err
	}
	run, known := tasks[j.Task]
	if !known {
		return nil, fmt.Errorf("there is no task %q", j.Task)
	}
	return run(j, data)
}
