package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	hookAnnotation = "helm.sh/hook"
	maxHookWeight  = 100
)

// These belong to operations that a Component does not have.
var idleEvents = []string{"test", "test-success", "test-failure", "pre-rollback", "post-rollback", "crd-install"}

func annotationList(o object, key string) []string {
	return strings.FieldsFunc(strings.ToLower(o.annotation(key)), func(r rune) bool { return strings.ContainsRune(", \t\r\n", r) })
}

// isIdleHook reports whether the object is a hook that has nothing to do at this revision.
func isIdleHook(o object, revision int64) bool {
	events := annotationList(o, hookAnnotation)
	return len(events) > 0 && !slices.ContainsFunc(events, func(event string) bool {
		isUpgrade := event == "pre-upgrade" || event == "post-upgrade"
		return !slices.Contains(idleEvents, event) && (!isUpgrade || revision > 1)
	})
}

// translateHelmAnnotations says in the apply engine's annotations what Helm's say. Those set by a patch are kept.
func translateHelmAnnotations(o object, revision int64) error {
	set := func(key, value string) { o.annotateIfUnset(annotationPrefix+key, value) }
	if slices.Contains(annotationList(o, "helm.sh/resource-policy"), "keep") {
		set("delete-policy", "orphan")
	}
	events := annotationList(o, hookAnnotation)
	if len(events) == 0 {
		return nil
	}
	for _, event := range events {
		if !slices.Contains(idleEvents, event) && !slices.Contains([]string{"pre-install", "post-install", "pre-upgrade", "post-upgrade"}, event) {
			return fmt.Errorf("the hook %s is not supported: turn it off in the values, or remove it in postBuild.patches", event)
		}
	}
	// Helm too counts a weight that is no number as 0.
	weight, _ := strconv.Atoi(strings.TrimSpace(o.annotation("helm.sh/hook-weight")))
	if weight < -maxHookWeight || weight > maxHookWeight {
		return fmt.Errorf("the hook weight %d is not between -%d and %[2]d: change it in postBuild.patches", weight, maxHookWeight)
	}

	upgrades := slices.Contains(events, "pre-upgrade") || slices.Contains(events, "post-upgrade")
	operation := "install"
	if upgrades && revision > 1 {
		operation = "upgrade"
	}
	before, after := slices.Contains(events, "pre-"+operation), slices.Contains(events, "post-"+operation)
	if before {
		set("apply-order", strconv.Itoa(weight-maxHookWeight-1))
	} else {
		set("apply-order", strconv.Itoa(weight+maxHookWeight+1))
	}
	if upgrades {
		set("reconcile-policy", "on-object-or-component-change")
	} else {
		set("reconcile-policy", "once")
	}

	policies := annotationList(o, "helm.sh/hook-delete-policy")
	if len(policies) == 0 {
		policies = []string{"before-hook-creation"}
	}
	for _, policy := range policies {
		switch {
		case policy == "before-hook-creation":
			set("update-policy", "recreate")
		case policy == "hook-succeeded" && !after:
			set("purge-order", "-1")
		case policy == "hook-succeeded":
			set("purge-order", strconv.Itoa(2*maxHookWeight+1))
		default:
			return errors.New("the hook delete policy " + policy + " is not supported: remove it in postBuild.patches")
		}
	}
	return nil
}
