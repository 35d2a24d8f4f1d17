package main

import (
	"bytes"
	"fmt"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	maxOutputBytes  = 16 << 20
	maxObjects      = 5000
	maxNesting      = 200
	maxAliasedNodes = 500_000
	maxIncludeDepth = 200
	maxStackBytes   = 32 << 20

	// exitOutOfMemory must equal EXIT_OUT_OF_MEMORY in ../generate/protocol.ts.
	exitOutOfMemory = 3
)

// limitError says that a render is too large, which is not to say that it is wrong.
type limitError string

func (e limitError) Error() string { return string(e) }

var (
	errTooDeep       = limitError("the templates call each other too deeply: look for an include, template or tpl that never ends")
	errTooMuchOutput = limitError(fmt.Sprintf("the output is larger than %d MiB: split the source over several Components", maxOutputBytes>>20))
)

// boundedBuffer fails a template as soon as it has written too much.
type boundedBuffer struct {
	written bytes.Buffer
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.written.Len()+len(p) > maxOutputBytes {
		return 0, errTooMuchOutput
	}
	return b.written.Write(p)
}

// watchdog ends the process when a render outgrows it. Go can neither stop a goroutine nor fail an allocation.
type watchdog struct {
	limit  int64
	parent int
}

func newWatchdog(limit int64) *watchdog {
	// The collector works harder from here on, so that garbage alone does not reach the limit.
	debug.SetMemoryLimit(limit / 4 * 3)
	debug.SetMaxStack(maxStackBytes)
	return &watchdog{limit: limit, parent: os.Getppid()}
}

func (w *watchdog) watch() (stop func()) {
	done := make(chan struct{})
	go func() {
		ticker := time.NewTicker(5 * time.Millisecond)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			if memoryInUse() > w.limit {
				os.Exit(exitOutOfMemory)
			}
			// The operator keeps the time limit. If it was killed, nobody else would end an endless loop.
			if os.Getppid() != w.parent {
				os.Exit(1)
			}
		}
	}()
	return func() { close(done) }
}

// release hands back what a large render took, so that the next one does not start near the limit.
func (w *watchdog) release() {
	if memoryInUse() > w.limit/2 {
		debug.FreeOSMemory()
	}
}

func memoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
