package main

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pss_control/certifier"
	"pss_control/internal/testkit/fixture"
	"pss_control/plant"
	"pss_control/result"
	"pss_control/trace"
)

const rigRole = "be-a-rig"

// beRig is the project's own rig, as a process: NAME DAY TRUTH [KEY=JSON]...
func beRig(args []string) int {
	spec, err := plant.ShippedGearbox(args[0])
	for _, change := range args[3:] {
		if err == nil {
			err = spec.Set(change)
		}
	}
	day, _ := strconv.ParseUint(args[1], 10, 64)
	var geared *plant.Geared
	if err == nil {
		geared, err = plant.NewGeared(spec, day)
	}
	truth, _ := os.Create(args[2])
	if err == nil {
		err = geared.Serve(os.Stdin, os.Stdout, truth)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// ownRig returns the command of a rig, and a reader of what truly happened: rows of time, positions and velocities.
func ownRig(t *testing.T, name string, day int, changes ...string) (command string, truth func() [][]float64) {
	file := filepath.Join(t.TempDir(), "truth.csv")
	command = fmt.Sprintf("'%s' %s %s %d '%s' %s", os.Args[0], rigRole, name, day, file, strings.Join(changes, " "))
	return command, func() (rows [][]float64) {
		lines := bufio.NewScanner(strings.NewReader(read(t, file)))
		for lines.Scan(); lines.Scan(); {
			var row []float64
			for cell := range strings.SplitSeq(lines.Text(), ",") {
				x, _ := strconv.ParseFloat(cell, 64)
				row = append(row, x)
			}
			rows = append(rows, row)
		}
		return rows
	}
}

// smooth goes from one angle to another in two seconds.
func smooth(from, to, at float64) float64 {
	x := min(max(at/2, 0), 1)
	return from + (to-from)*x*x*x*(10-15*x+6*x*x)
}

func smoothFile(t *testing.T, from, to float64) string {
	text := "time,hinge.position\n"
	for k := range 201 {
		text += fmt.Sprintf("%g,%.12f\n", float64(k)/100, smooth(from, to, float64(k)/100))
	}
	return fixture.Write(t, "move.csv", text)
}

func summaryOf(t *testing.T, directory string) *result.Summary {
	summary, err := result.ReadSummary(directory)
	fixture.Check(t, err)
	return summary
}

func TestTheWholeJobOnARig(t *testing.T) {
	rig, truth := ownRig(t, "pendulum", 0)
	learned := filepath.Join(t.TempDir(), "learned")
	printed := pss(t, 0, "run", "--urdf", "pendulum", "--rig", rig, "--trajectory", smoothFile(t, 0, 0.6),
		"-p", "exploration.reach:=0.3", "-p", "safety.simulated:=true", "--out", learned)
	fixture.Mentions(t, printed, "validated", "no proof")
	summary, rows := summaryOf(t, learned), truth()
	if spent := rows[len(rows)-1][0]; spent > 200 || spent < summary.Runs["learned"].End || summary.Provenance.Origin != trace.Rig {
		t.Errorf("%g s of the robot's time, for %+v", spent, summary)
	}
	if slices.ContainsFunc(rows, func(row []float64) bool { return row[1] < -0.3 || row[1] > 0.9 }) {
		t.Error("the robot went further from the reference than its reach")
	}
	certified := into(t, exitNotProof, "certify", learned)
	pss(t, 0, "verify", learned)
	pss(t, 0, "verify", certified)
	if again := summaryOf(t, certified); !slices.Equal(again.Certificate.MaxError, summary.Certificate.MaxError) {
		t.Errorf("certified again to %v, and not %v", again.Certificate, summary.Certificate)
	}

	moves := [][2]float64{{0.1, 0.7}, {0.7, 0.703}, {0.2, 2.5}, {0.5, -0.1}}
	deploy := func(t *testing.T, status int, rig string, moves [][2]float64) string {
		args := []string{"deploy", learned, "--rig", rig}
		for _, move := range moves {
			args = append(args, "--trajectory", smoothFile(t, move[0], move[1]))
		}
		return into(t, status, args...)
	}
	t.Run("deployed on another day", func(t *testing.T) {
		rig, truth := ownRig(t, "pendulum", 3, "loss=0.05")
		motions, rows := summaryOf(t, deploy(t, exitNotProof, rig, moves)).Motions, truth()
		if len(motions) != len(moves) || motions[2].Status != certifier.Refused || rows[len(rows)-1][0] < motions[3].End+0.5 {
			t.Fatalf("the end came at %g s, after %+v", rows[len(rows)-1][0], motions[3])
		}
		for _, i := range []int{0, 1, 3} {
			m, worst := motions[i], 0.0
			for _, row := range rows {
				if row[0] >= m.Start && row[0] <= m.End {
					worst = max(worst, math.Abs(row[1]-smooth(moves[i][0], moves[i][1], row[0]-m.Start)))
				}
			}
			if m.Status != certifier.Validated || worst == 0 || worst > m.Bound[0] || math.Abs(worst-m.MaxError[0]) > 1e-4 {
				t.Errorf("motion %d truly erred by %g: %+v", i+1, worst, m)
			}
		}
	})
	t.Run("gains that never ran are tried first", func(t *testing.T) {
		move := smoothFile(t, 0.1, 0.5)
		certified := into(t, exitNotProof, "certify", filepath.Join(learned, result.BagName), "--urdf", "pendulum", "--trajectory", move,
			"--estimator", filepath.Join(learned, result.EstimatorName), "-p", "control.kp:=900", "-p", "control.kd:=48")
		rig, _ := ownRig(t, "pendulum", 2)
		if m := summaryOf(t, into(t, 0, "deploy", certified, "--rig", rig, "--trajectory", move)).Motions[0]; m.Start < 30 {
			t.Errorf("with no trial: %+v", m)
		}
		rig, _ = ownRig(t, "pendulum", 2, "delay=8")
		m := summaryOf(t, into(t, exitNotProof, "deploy", certified, "--rig", rig, "--trajectory", move)).Motions[0]
		if m.Status != certifier.Refused {
			t.Errorf("on a robot that does not bear them: %+v", m)
		}
	})
	t.Run("gains that made the check motions are not tried again", func(t *testing.T) {
		move := smoothFile(t, 0.1, 0.5)
		certified := into(t, exitNotProof, "certify", learned, "--trajectory", move)
		rig, _ := ownRig(t, "pendulum", 2)
		if m := summaryOf(t, into(t, 0, "deploy", certified, "--rig", rig, "--trajectory", move)).Motions[0]; m.Start > 10 {
			t.Errorf("after a trial: %+v", m)
		}
	})
	t.Run("the same rows give the same bag", func(t *testing.T) {
		rig, _ := ownRig(t, "pendulum", 4)
		first, second := deploy(t, 0, rig, moves[:1]), deploy(t, 0, rig, moves[:1])
		if read(t, first, "bag", "bag_0.mcap") != read(t, second, "bag", "bag_0.mcap") {
			t.Error("the bags differ")
		}
	})
	t.Run("frozen", func(t *testing.T) {
		rig, truth := ownRig(t, "pendulum", 1, "freeze_at=4.5")
		motions, rows := summaryOf(t, deploy(t, exitNotProof, rig, moves[:2])).Motions, truth()
		if motions[0].Status != certifier.Withdrawn || motions[1].Status != certifier.Refused || rows[len(rows)-1][0] > 4.6 {
			t.Errorf("%+v, and the input closed at %g s", motions, rows[len(rows)-1][0])
		}
		fixture.Mentions(t, motions[0].Reason, "frozen")
	})
	t.Run("the rig fails", func(t *testing.T) {
		rig, _ := ownRig(t, "pendulum", 1)
		motions := summaryOf(t, deploy(t, exitFailed, rig+" 2>/dev/null | { sed -u 2300q; echo bus error; }", moves[:2])).Motions
		if motions[0].Status != certifier.Withdrawn || motions[1].Status != certifier.Refused {
			t.Errorf("%+v", motions)
		}
	})
}

func TestAFaultyRobotStopsNearHomeWithTheCause(t *testing.T) {
	for change, words := range map[string][]string{
		"torque_scale=[1,-1]": {`"elbow"`, "reversed"},
		"gravity=[9.81,0,0]":  {"robot.gravity"},
		"freeze_at=1":         {"frozen"},
		"rate=30":             {"30 Hz"},
	} {
		rig, truth := ownRig(t, "two_link", 0, "'"+change+"'")
		fixture.Mentions(t, pss(t, exitFailed, "run", "--urdf", "two_link", "--rig", rig, "--out", t.TempDir()), words...)
		rows := truth()
		for _, row := range rows {
			if max(math.Abs(row[1]-rows[0][1]), math.Abs(row[2]-rows[0][2])) > 0.3 && change != "rate=30" {
				t.Fatalf("%s: the robot got to %v", change, row)
			}
		}
	}
}

func TestARigThatTalksNonsenseIsStoppedWithTheCause(t *testing.T) {
	const header = "echo time,hinge.position,hinge.velocity; echo 0,0,0; read u; "
	for script, words := range map[string][]string{
		"exit 7":                                  {"ended", "exit status 7"},
		"echo Welcome":                            {"Welcome", "header"},
		"echo time,hinge.pos":                     {`"hinge.position"`, `"hinge.pos"`},
		"echo time,hinge.position,hand.position":  {`"hand"`},
		"echo time,hinge.position,hinge.position": {"twice"},
		header:                        {"ended"},
		header + "echo 0.002,0":       {"line 3", "2 values"},
		header + "echo 0.002,nan,0":   {"hinge.position", "finite"},
		header + "echo 0.002,0,fast":  {"hinge.velocity", "fast"},
		header + "echo 5,0,0; read u": {"joint state"},
		header + "echo 0.004,0,0; read u; echo 0.002,0,0; read u": {"must rise"},
		header + "echo 2000,0,0; read u":                          {"in seconds"},
		header + "head -c 100000 /dev/zero":                       {"bytes"},
	} {
		directory := filepath.Join(t.TempDir(), "out")
		fixture.Mentions(t, pss(t, exitFailed, "run", "--urdf", "pendulum", "--rig", script, "--out", directory), words...)
		if _, err := os.Stat(directory); err == nil {
			t.Errorf("%s left a result", script)
		}
	}
}

func TestTorquesComeInTheOrderOfThePositionColumns(t *testing.T) {
	// Under this header the shoulder, which bears more weight, is second.
	answers := filepath.Join(t.TempDir(), "answers")
	script := `printf 'elbow.velocity, elbow.position,time,"shoulder.position",shoulder.velocity\r\n'
		for row in 0,0,1.000,1.5,0 0,0,1.001,1.5,0; do echo $row; read u; echo $u > ` + answers + "; done"
	pss(t, exitFailed, "run", "--urdf", "two_link", "--rig", script, "-p", "safety.check_effort:=0", "--out", t.TempDir())
	var elbow, shoulder float64
	_, err := fmt.Sscanf(read(t, answers), "%g,%g", &elbow, &shoulder)
	if err != nil || math.Abs(shoulder/elbow-4) > 1e-6 { // 0.25 + 0.75 kg·m against 0.25
		t.Errorf("the elbow got %g, and the shoulder %g: %v", elbow, shoulder, err)
	}
}

func TestASuspendedOrInterruptedJobClosesTheRigsInput(t *testing.T) {
	for _, signal := range []string{"TSTP", "INT", "KILL"} {
		closed := filepath.Join(t.TempDir(), "closed")
		script := fmt.Sprintf("echo time,hinge.position; echo 0,0; read u; kill -%s $PPID; read u || touch %s", signal, closed)
		_ = process(t, "run", "--urdf", "pendulum", "--rig", script, "--out", t.TempDir()).Run() // it fails
		for tries := 0; ; tries++ {
			if _, err := os.Stat(closed); err == nil {
				break
			} else if tries == 500 {
				t.Fatalf("after SIG%s the rig's input stays open", signal)
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
}
