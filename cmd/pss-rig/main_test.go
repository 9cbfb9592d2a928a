package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pss_control/internal/testkit/fixture"
)

func TestEachCommandGetsOneStateAndTheTruthIsLogged(t *testing.T) {
	var out, complaints strings.Builder
	truth := filepath.Join(t.TempDir(), "truth.csv")
	arguments := []string{"two_link", "--day", "2", "--truth", truth}
	status := run(arguments, strings.NewReader("1,2\n3, 4\n"), &out, &complaints)
	rows := strings.Fields(out.String())
	if status != 0 || len(rows) != 4 || !strings.HasPrefix(rows[3], "0.004,") {
		t.Fatalf("status %d, with %s and %s", status, &out, &complaints)
	}
	fixture.Mentions(t, rows[0], "time,shoulder.position,elbow.position,shoulder.velocity,elbow.velocity")
	logged, err := os.ReadFile(truth)
	fixture.Check(t, err)
	fixture.Mentions(t, string(logged), "elbow.effort\n0,0.5,0.6,0,0,1,2\n", ",3,4\n")
}

func TestStatusAndMessages(t *testing.T) {
	for _, c := range []struct {
		arguments, input string
		status           int
		words            string
	}{
		{"arm6 --urdf", "", 0, `<robot name="arm6">`},
		{"--help", "", 0, "usage"},
		{"", "", 2, "usage"},
		{"arm7", "", 1, "no rig"},
		{"arm6 --set colour=1", "", 1, "colour"},
		{"arm6 --set coulomb=[1,2]", "", 1, "2 values"},
		{"arm6 --set coulomb=-1", "", 1, "negative"},
		{"arm6 --set loss=1", "", 1, "below 1"},
		{"two_link --set wiring=[0,0]", "", 1, "wiring"},
		{"two_link", "1\n", 1, "2 torques"},
		{"two_link", "1,NaN\n", 1, "finite"},
	} {
		var out strings.Builder
		status := run(strings.Fields(c.arguments), strings.NewReader(c.input), &out, &out)
		if status != c.status || !strings.Contains(out.String(), c.words) {
			t.Errorf("%q gave status %d and %.300q", c.arguments, status, &out)
		}
	}
}
