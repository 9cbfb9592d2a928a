package ros

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"pss_control/certifier"
	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/result"
)

const (
	rigPeriod   = 2 * time.Millisecond
	worstError  = 0.001 // rad
	widestBound = 0.010
	// The reference swings this far about the rig's home, and the motions stay inside.
	swing = 0.5
)

// pendulumRig is a command with the arguments of pss-rig: that of PSS_RIG, or else the project's own pendulum.
type pendulumRig struct {
	command, urdf string
	joints        []string
	home          float64
}

func newPendulumRig(t *testing.T) pendulumRig {
	own := filepath.Join(os.Getenv(buildsVariable), "pss-rig")
	shell(t, fmt.Sprintf("go build -C %s -o %s ./cmd/pss-rig", fixture.Root(), own))
	r := pendulumRig{command: cmp.Or(os.Getenv("PSS_RIG"), own+" pendulum"), urdf: filepath.Join(t.TempDir(), "rig.urdf")}
	shell(t, r.command+" --urdf > "+r.urdf)
	firstState, err := exec.Command("sh", "-c", r.command).Output()
	fixture.Check(t, err)
	columns := strings.Split(string(firstState), ",")
	r.joints = []string{strings.TrimSuffix(columns[1], ".position")}
	r.home = numbers(t, string(firstState))[0][1]
	return r
}

// numbers parses a CSV text below its header.
func numbers(t *testing.T, text string) (rows [][]float64) {
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	fixture.Check(t, err)
	for _, record := range records[1:] {
		row := make([]float64, len(record))
		for i, cell := range record {
			row[i], err = strconv.ParseFloat(cell, 64)
			fixture.Check(t, err)
		}
		rows = append(rows, row)
	}
	return rows
}

func (r pendulumRig) reference(t *testing.T) string {
	text := "time," + r.joints[0] + ".position\n"
	for i := range 501 {
		seconds := float64(i) / 100
		const peak = 0.77 // of the product of the sines
		shape := math.Sin(0.4*math.Pi*seconds) * math.Sin(0.2*math.Pi*seconds) / peak
		text += fmt.Sprintf("%g,%.9f\n", seconds, r.home+swing*shape)
	}
	return fixture.Write(t, "reference.csv", text)
}

// pickAndPlace goes to a place, dwells, moves by a few mrad and dwells again. Each move has the least jerk.
type pickAndPlace struct{ from, place, nudged float64 }

const moveTime, dwellTime, nudgeTime = 1.5, 0.3, 0.4

func (m pickAndPlace) at(seconds float64) (position, velocity, acceleration float64) {
	from, to, duration := m.from, m.place, moveTime
	if seconds > moveTime+dwellTime {
		from, to, duration, seconds = m.place, m.nudged, nudgeTime, seconds-moveTime-dwellTime
	}
	s, span := min(max(seconds/duration, 0), 1), to-from
	return from + span*s*s*s*(10-15*s+6*s*s),
		span / duration * 30 * s * s * (1 - s) * (1 - s),
		span / duration / duration * 60 * s * (1 - s) * (1 - 2*s)
}

func (m pickAndPlace) message(joints []string) *msgs.JointTrajectory {
	const spacing = 10 * time.Millisecond
	trajectory := &msgs.JointTrajectory{JointNames: joints}
	for when := time.Duration(0); when.Seconds() <= moveTime+nudgeTime+2*dwellTime; when += spacing {
		position, velocity, acceleration := m.at(when.Seconds())
		trajectory.Points = append(trajectory.Points, msgs.TrajectoryPoint{
			Positions: []float64{position}, Velocities: []float64{velocity}, Accelerations: []float64{acceleration},
			TimeFromStart: int64(when),
		})
	}
	return trajectory
}

// The launch gets the URDF, a reference and a reach, and nothing else. The deployment is on another day.
// PSS_KEEP names a directory in which the result is kept.
func TestLaunchTheWholeJobOnARig(t *testing.T) {
	installed(t, "pss_control")
	rig, out := newPendulumRig(t), cmp.Or(os.Getenv("PSS_KEEP"), t.TempDir())
	t.Run("learn", func(t *testing.T) {
		o, b := observe(t, nil), newBridge(t, rig.command, rig.joints, rigPeriod)
		launch(t, "hardware", "urdf:="+rig.urdf, "trajectory:="+rig.reference(t),
			"config:="+parameters(t, "exploration.reach: [0.3]"), "out:="+out+"/learned")
		armUntilDone(t, o, out+"/learned")
		b.close(t)
		t.Logf("%.0f s of the robot's time", time.Duration(b.state.Stamp-b.opened).Seconds())
		certificate := finished(t, out+"/learned", worstError).Certificate
		if certificate.Status != certifier.Validated || certificate.MaxError[0] > widestBound {
			t.Errorf("no validated bound within %g rad", widestBound)
		}
	})
	if _, err := result.ReadSummary(out + "/learned"); err == nil {
		t.Run("deploy", func(t *testing.T) { deployMotions(t, rig, out) })
	}
}

func deployMotions(t *testing.T, rig pendulumRig, out string) {
	const count = 20
	reports, truth := make(chan msgs.MotionReport, 4*count), filepath.Join(t.TempDir(), "truth.csv")
	var send func(*msgs.JointTrajectory)
	o := observe(t, func(b bus.Bus) {
		send = bus.Publish[*msgs.JointTrajectory](b, nodes.ReferenceTopic)
		bus.Receive(b, nodes.ReportTopic, func(m *msgs.MotionReport) {
			reports <- *m
			*m = msgs.MotionReport{}
		})
	})
	b := newBridge(t, rig.command+" --day 3 --truth "+truth, rig.joints, rigPeriod)
	p := launch(t, "hardware", "deploy:="+out+"/learned", "out:="+filepath.Join(t.TempDir(), "deployed"))
	arm(t, o, func() bool { return strings.Contains(p.output(), "has passed its check") })

	random, from := rand.New(rand.NewPCG(1, 2)), rig.home
	var motions []pickAndPlace
	var made []msgs.MotionReport
	for gaps := 0; len(made) < count; {
		place := rig.home + swing*(2*random.Float64()-1)
		motion := pickAndPlace{from, place, place + 0.01*(2*random.Float64()-1)}
		arm(t, o, func() bool { return o.status.State == "holding" })
		o.bus.call(func() { send(motion.message(rig.joints)) })
		report := next(t, reports)
		if strings.Contains(report.Reason, "no fresh joint state") && gaps < mostArmings { // a busy machine stood still
			t.Logf("motion %d is %s: %s", report.Number, report.Status, report.Reason)
			gaps++
			time.Sleep(time.Second)
			continue
		}
		if report.Status != certifier.Validated {
			t.Fatalf("motion %d is %s: %s", report.Number, report.Status, report.Reason)
		}
		motions, made, from = append(motions, motion), append(made, report), motion.nudged
	}
	b.close(t)

	text, err := os.ReadFile(truth)
	fixture.Check(t, err)
	states := numbers(t, string(text))
	var worst, widest float64
	for i, report := range made {
		trueError := motions[i].worstError(t, states, report.Start-b.opened, report.End-b.opened)
		if trueError > report.Bound[0] {
			t.Errorf("motion %d was %g rad off, beyond its bound of %g", report.Number, trueError, report.Bound[0])
		}
		worst, widest = max(worst, trueError), max(widest, report.Bound[0])
	}
	t.Logf("%d motions: the worst true error is %.2f mrad, and the widest bound %.2f mrad", count, 1000*worst, 1000*widest)
	if worst > worstError || widest > widestBound {
		t.Errorf("the limits are %g and %g rad", worstError, widestBound)
	}
}

// worstError compares the motion with the rig's true states between two of its times, in ns.
func (m pickAndPlace) worstError(t *testing.T, states [][]float64, start, end int64) (worst float64) {
	compared := 0
	for _, state := range states {
		seconds := state[0] - time.Duration(start).Seconds()
		if seconds >= 0 && seconds <= time.Duration(end-start).Seconds() {
			wanted, _, _ := m.at(seconds)
			worst = max(worst, math.Abs(state[1]-wanted))
			compared++
		}
	}
	if float64(compared) < moveTime/rigPeriod.Seconds() {
		t.Errorf("the truth has only %d states of a motion", compared)
	}
	return worst
}
