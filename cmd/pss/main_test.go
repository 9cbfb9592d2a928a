package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/config"
	"pss_control/internal/testkit/fixture"
	"pss_control/internal/testkit/scenario"
	"pss_control/result"
	"pss_control/urdf"
)

// TestMain lets a test run the command as a process of its own.
func TestMain(m *testing.M) {
	if os.Getenv("PSS_TEST_ROLE") == "command" {
		main()
	}
	if len(os.Args) > 1 && os.Args[1] == rigRole {
		os.Exit(beRig(os.Args[2:]))
	}
	os.Exit(m.Run())
}

// pss runs the command, requires that exit status, and returns all that it printed.
func pss(t *testing.T, status int, args ...string) string {
	t.Helper()
	var out bytes.Buffer
	if got := execute(t.Context(), args, &out, &out); got != status {
		t.Fatalf("pss %s: exit %d, want %d\n%s", strings.Join(args, " "), got, status, &out)
	}
	return out.String()
}

// process is the command as a process of its own.
func process(t *testing.T, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), os.Args[0], args...)
	command.Env = append(os.Environ(), "PSS_TEST_ROLE=command")
	return command
}

// into runs the command with a new result directory, and returns that.
func into(t *testing.T, status int, args ...string) string {
	t.Helper()
	directory := filepath.Join(t.TempDir(), "out")
	pss(t, status, append(args, "--out", directory)...)
	return directory
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	fixture.Check(t, err)
	return string(text)
}

func shipped(t *testing.T, name string, replacements ...string) string {
	t.Helper()
	description, err := urdf.Load(name)
	fixture.Check(t, err)
	return fixture.Write(t, name+".urdf", strings.NewReplacer(replacements...).Replace(description.Text))
}

func TestTheSameSeedAndTheSameDataGiveTheSameResult(t *testing.T) {
	args := []string{"run", "--config", "rough", "--episodes", "2", "--seed", "3"}
	first, second := into(t, 0, args...), into(t, 0, args...)
	for _, file := range []string{result.SummaryName, result.EstimatorName, result.CertificateName, result.ReportName} {
		if read(t, first, file) != read(t, second, file) {
			t.Errorf("%s differs between two runs", file)
		}
	}
	if read(t, into(t, 0, "certify", first), result.CertificateName) != read(t, first, result.CertificateName) {
		t.Error("certify gives another certificate than the run")
	}
	other := into(t, 0, "run", "--config", "rough", "--episodes", "2")
	if read(t, other, result.EstimatorName) == read(t, first, result.EstimatorName) {
		t.Error("the seed changes nothing")
	}
	fixture.Mentions(t, pss(t, 1, append(args, "--out", first)...), "never overwritten")
}

func TestASavedEstimatorRunsWithoutTraining(t *testing.T) {
	learned := filepath.Join(into(t, 0, "run", "--episodes", "1"), result.EstimatorName)
	swing := fixture.Write(t, "t.csv", "time,hinge.position\n0,0\n1.5,-2\n3,1\n")
	o := scenario.Read(t, into(t, 0, "run", "--episodes", "0", "--estimator", learned, "--trajectory", swing))
	if o.Error("learned") > 1e-4 || len(o.Summary.Episodes) > 0 || len(o.Summary.Runs) != 3 ||
		read(t, learned) != read(t, o.Directory, result.EstimatorName) {
		t.Errorf("%+v", o.Summary)
	}
}

func TestAnotherRobotsEstimatorIsRefusedOrItsBoundHolds(t *testing.T) {
	run := into(t, 0, "run", "--episodes", "1")
	arm := filepath.Join(into(t, 0, "run", "--config", "two_link", "--episodes", "1"), result.EstimatorName)
	fixture.Mentions(t, read(t, into(t, exitNotProof, "certify", run, "--estimator", arm), result.CertificateName), "another robot")
	fixture.Mentions(t, pss(t, 1, "run", "--estimator", arm), "another robot", arm)

	lighter := filepath.Join(
		into(t, 0, "run", "--episodes", "1", "--plant-urdf", shipped(t, "pendulum_true", "0.23005", "0.21")),
		result.EstimatorName,
	)
	claim, err := result.ReadCertificate(into(t, 0, "certify", run, "--estimator", lighter))
	fixture.Check(t, err)
	seen := scenario.Read(t, into(t, 0, "run", "--episodes", "0", "--estimator", lighter)).Summary.Runs["learned"].MaxError[0]
	if seen > claim.MaxError[0] || seen < 0.02 {
		t.Errorf("the error reaches %g, and the bound is %g", seen, claim.MaxError[0])
	}
}

func TestMistakesGetOneClearError(t *testing.T) {
	wordForGain := fixture.Write(t, "p.yaml", "/**:\n  ros__parameters:\n    control:\n      kp: fast\n")
	wordForPosition := fixture.Write(t, "t.csv", "time,hinge.position\n0,0\n1,x\n")
	for _, c := range []struct {
		status int
		args   []string
		words  []string
	}{
		{2, nil, []string{"run"}},
		{2, []string{"rn"}, []string{"unknown command"}},
		{2, []string{"help", "rn"}, []string{"unknown command"}},
		{2, []string{"run", "--episode", "2"}, []string{"--episode"}},
		{2, []string{"run", "--episodes", "-1"}, []string{"--episodes", "from 0"}},
		{2, []string{"run", "--seed", "1.5"}, []string{"whole number"}},
		{2, []string{"run", "-p", "control.kpp:=2"}, []string{`"control.kp"`}},
		{2, []string{"run", "-p", "control.kp=2"}, []string{"name:=value"}},
		{2, []string{"run", "--config", "ur5"}, []string{"--urdf"}},
		{2, []string{"run", "--rig", "true"}, []string{"--urdf"}},
		{2, []string{"run", "--rig", "true", "--plant-urdf", "pendulum"}, []string{"either"}},
		{2, []string{"deploy", "result", "--rig", "true"}, []string{"--trajectory"}},
		{1, []string{"deploy", "missing", "--rig", "true", "--trajectory", "t.csv"}, []string{"missing"}},
		{2, []string{"learn"}, []string{"missing", "pss learn RECORDING..."}},
		{2, []string{"run", "arm.urdf"}, []string{`"arm.urdf" was not expected`, "pss run [flags]"}},
		{2, []string{"learn", "a.csv"}, []string{"--urdf"}},
		{2, []string{"model", "two_link", "--position", "1"}, []string{"2 finite values", "elbow"}},
		{1, []string{"run", "--urdf", "missing.urdf"}, []string{"missing.urdf"}},
		{1, []string{"run", "--config", "ruogh"}, []string{"rough"}},
		{1, []string{"run", "--config", wordForGain}, []string{"p.yaml:4", "control.kp", "a number"}},
		{1, []string{"run", "-p", "control.kp:=[1,2]"}, []string{"control.kp has 2 values"}},
		{1, []string{"run", "--urdf", "two_link", "-p", "robot.passive:=elbow"}, []string{"underactuated", "robot.locked"}},
		{1, []string{"run", "--plant-urdf", "two_link"}, []string{"shoulder", "hinge"}},
		{1, []string{"run", "--trajectory", wordForPosition}, []string{"t.csv, line 3", "hinge.position"}},
		{1, []string{"inspect", "missing"}, []string{"missing"}},
	} {
		t.Chdir(t.TempDir())
		out := pss(t, c.status, c.args...)
		left, _ := os.ReadDir(".")
		fixture.Mentions(t, out, c.words...)
		if len(left) > 0 || c.status == 1 && strings.Count(out, "\n") != 1 {
			t.Errorf("%v left %v behind, and printed %q", c.args, left, out)
		}
	}
}

func TestModelPrintsTheDynamics(t *testing.T) {
	var got struct {
		Joints []string
		Mass   [][]float64 `json:"mass_matrix"`
		Bias   []float64
	}
	fixture.Check(t, json.Unmarshal([]byte(pss(t, 0, "model", "two_link", "--position", "-0.5,1", "--velocity", "0,2", "--json")), &got))
	// The textbook formulas for two uniform rods.
	coupling, fall := 0.125*math.Cos(1), 9.81*0.25*math.Sin(0.5)
	want := []float64{5.0/12 + 2*coupling, 1.0/12 + coupling, -0.125*math.Sin(1)*4 - 2*fall, fall}
	if !floats.EqualApprox(append(got.Mass[0], got.Bias...), want, 1e-9) || got.Joints[1] != "elbow" {
		t.Errorf("%+v, want %v", got, want)
	}
	fixture.Mentions(t, pss(t, 0, "model", "pendulum"), "hinge", "continuous", "not stated")
}

func TestNamesStayTextInTheReport(t *testing.T) {
	model := shipped(t, "pendulum",
		`"hinge"`, `"&lt;script&gt;a,b"`, `"pendulum"`, `"&lt;/title&gt;&lt;script&gt;"`, `"rod"`, `"&lt;img src=x&gt;"`)
	run := into(t, 0, "run", "--urdf", model, "--episodes", "1")
	page := read(t, into(t, 0, "certify", run), result.ReportName)
	if strings.Contains(page, "<script") || strings.Contains(page, "<img") || !strings.Contains(page, "&lt;script&gt;a,b") {
		t.Error("a name became markup, or was lost")
	}
}

func TestAnInterruptedRunKeepsItsEpisodesAndPassesForNoResult(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		directory := filepath.Join(t.TempDir(), "out")
		command := process(t, "run", "--episodes", "500", "--out", directory)
		out, err := command.StdoutPipe()
		fixture.Check(t, errors.Join(err, command.Start()))
		_, err = out.Read(make([]byte, 1)) // the first episode's line
		fixture.Check(t, errors.Join(err, command.Process.Signal(signal)))
		_ = command.Wait() // the state tells
		if command.ProcessState.Success() {
			t.Fatal("an interrupted run reported success")
		}
		for _, file := range []string{result.SummaryName, result.CertificateName, result.EstimatorName, result.ReportName} {
			if _, err := os.Stat(filepath.Join(directory, file)); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%v left %s", signal, file)
			}
		}
		learned := filepath.Join(into(t, 0, "learn", directory), result.EstimatorName)
		c, err := result.ReadCertificate(into(t, 0, "certify", directory, "--estimator", learned))
		if err != nil || c.Data.Samples < 5001 || c.Status != certifier.Proved {
			t.Errorf("after %v: %+v, %v", signal, c.Data, err)
		}
	}
}

func TestAFullDiskLeavesNoResult(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	directory := filepath.Join(t.TempDir(), "out")
	// A limit on the file size fails writes as a full disk does, and needs no privilege.
	command := exec.CommandContext(ctx, "sh", "-c", `trap '' XFSZ; ulimit -f 2000; exec "$@"`, "sh", os.Args[0], "run", "--out", directory)
	command.Env = append(os.Environ(), "PSS_TEST_ROLE=command")
	out, _ := command.CombinedOutput()
	if _, err := result.ReadSummary(directory); command.ProcessState.ExitCode() != exitFailed || err == nil {
		t.Fatalf("exit %d: %s", command.ProcessState.ExitCode(), out)
	}
	fixture.Mentions(t, string(out), "too large")
	into(t, 0, "learn", directory)
}

func TestTheParameterPageIsCurrent(t *testing.T) {
	if read(t, fixture.Root(), "docs", "parameters.md") != config.ReferencePage()+"\n" {
		t.Error("run: go run ./cmd/pss parameters > docs/parameters.md")
	}
}
