package main

import (
	"bytes"
	"io/fs"
	"os"
	"testing"

	"pss_control/internal/testkit/fixture"
)

func TestTheCommittedTypesAreCurrent(t *testing.T) {
	folder := os.DirFS("../..")
	want, err := source(folder)
	fixture.Check(t, err)
	got, err := fs.ReadFile(folder, output)
	fixture.Check(t, err)
	if !bytes.Equal(got, want) {
		t.Errorf("%s is out of date: run go generate ./msgs", output)
	}
}

func TestWhatTheCodecCannotCarryIsRefused(t *testing.T) {
	for _, line := range []string{"float32 x", "float64[3] x", "string<=5 x", "uint8 LEVEL=1", "uint8 x 1", "std_msgs/Header h"} {
		_, err := parse("Odd", "bool fine\n"+line)
		fixture.Fails(t, err, "Odd.msg:2", line)
	}
	_, err := parse("Empty", "# Nothing.\n")
	fixture.Fails(t, err, "no field")
}
