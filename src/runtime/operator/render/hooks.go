package main

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
)

const hookAnnotation = "helm.sh/hook"

var (
	// The operator runs these.
	releaseEvents = []string{
		"pre-install", "post-install", "pre-upgrade", "post-upgrade",
		"pre-rollback", "post-rollback", "pre-delete", "post-delete",
	}
	testEvents = []string{"test", "test-success"}
)

func annotationList(o object, key string) (items []string) {
	for item := range strings.SplitSeq(o.annotation(key), ",") {
		items = append(items, strings.ToLower(strings.TrimSpace(item)))
	}
	return items
}

func isHook(o object) bool {
	_, annotated := o.annotations()[hookAnnotation]
	return annotated
}

// isIdleHook reports whether the object is a hook that never runs: a test or, as in Helm, one that names an unknown event.
func isIdleHook(o object) bool {
	if !isHook(o) {
		return false
	}
	runs := false
	for _, event := range annotationList(o, hookAnnotation) {
		if slices.Contains(releaseEvents, event) {
			runs = true
		} else if !slices.Contains(testEvents, event) {
			return true
		}
	}
	return !runs
}

// splitHooks takes the hooks out, in the order in which Helm runs them: by weight, then name, then kind.
func splitHooks(all []object) (objects, hooks []object) {
	for _, o := range all {
		if !isHook(o) {
			objects = append(objects, o)
		} else if !isIdleHook(o) {
			hooks = append(hooks, o)
		}
	}
	slices.SortStableFunc(hooks, func(a, b object) int {
		return cmp.Or(
			cmp.Compare(hookWeight(a), hookWeight(b)),
			cmp.Compare(text(a.metadata()["name"]), text(b.metadata()["name"])),
			cmp.Compare(installRank(a), installRank(b)),
			cmp.Compare(a.kind(), b.kind()),
		)
	})
	return objects, hooks
}

// hookWeight counts a weight that is no number as 0, as Helm does.
func hookWeight(o object) int {
	weight, _ := strconv.Atoi(o.annotation("helm.sh/hook-weight"))
	return weight
}

func installRank(o object) int {
	if rank := slices.Index(releaseutil.InstallOrder, o.kind()); rank >= 0 {
		return rank
	}
	return len(releaseutil.InstallOrder)
}
