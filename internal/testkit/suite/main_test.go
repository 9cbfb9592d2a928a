package main

import (
	"strings"
	"testing"

	"pss_control/internal/testkit/fixture"
)

const sample = `package sample

import ("os"; "testing")

func TestPasses(t *testing.T) { t.Log("chatter") }
func TestSkips(t *testing.T) {
	for range 2 {
		t.Run("", func(t *testing.T) { t.Log("chatter"); t.Skip("SKIPPED: no data") })
	}
}
func TestSkipsSilently(t *testing.T) { t.SkipNow() }
func TestFails(t *testing.T) { t.Error("wrong torque") }
func TestExits(t *testing.T) { t.Log("last words"); os.Exit(3) }
`

func TestSkipsAreCountedByReasonAndFailuresFail(t *testing.T) {
	file := fixture.Write(t, "sample_test.go", sample)
	var passing, failing strings.Builder
	fixture.Check(t, run(&passing, []string{"-vet=off", "-run", "Passes|Skips", file}))
	if !strings.HasSuffix(passing.String(), "2 passed, 0 failed, 3 skipped\n    2 skipped: no data\n    1 skipped: no reason given\n") ||
		strings.Contains(passing.String(), "chatter") {
		t.Error(&passing)
	}
	fixture.Fails(t, run(&failing, []string{"-vet=off", file}), "exit status 1")
	fixture.Mentions(t, failing.String(), "wrong torque", "last words", "2 failed")
}
