//go:build !linux

package main

// denySystemCalls does nothing here: seccomp is Linux's.
func denySystemCalls() {}
