// Package fluxpeer holds no code. Its module pins the kustomize-controller that the benchmark builds.
package fluxpeer
