// Package conformance builds the upstream Gateway API suite into a program. main.ts gives it a cluster and its flags.
package conformance

import (
	"testing"

	upstream "sigs.k8s.io/gateway-api/conformance"
)

func TestConformance(t *testing.T) {
	upstream.RunConformance(t)
}
