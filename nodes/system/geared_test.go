package system_test

import (
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"

	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/controller"
	"pss_control/plant"
	"pss_control/robot"
)

// machinery is a real robot under the test rig: a geared one, whose states carry no mark.
type machinery struct {
	*rig
	q, v    []float64 // the truth
	fastest float64
}

// newMachinery takes changes of the robot as key=value, and parameters as name:=value. It is braked until commanded.
func newMachinery(t *testing.T, name string, day uint64, changes []string, settings ...string) *machinery {
	spec, err := plant.ShippedGearbox(name)
	fixture.Check(t, err)
	for _, change := range changes {
		fixture.Check(t, spec.Set(change))
	}
	geared, err := plant.NewGeared(spec, day)
	fixture.Check(t, err)
	model, err := robot.Load(spec.URDF, nil)
	fixture.Check(t, err)
	n := len(model.Joints)
	r := newRig(t, append([]string{"robot.urdf:=" + spec.URDF, "safety.simulated:=false", "exploration.reach:=0.3"}, settings...)...)
	m := &machinery{rig: r, q: make([]float64, n), v: make([]float64, n)}

	var command []float64
	bus.Receive(r.wire, bus.Topic{Name: "true_commands"}, func(m *msgs.Float64MultiArray) { command = slices.Clone(m.Data) })
	publish := bus.Publish[*msgs.JointState](r.wire, bus.Topic{Name: "true_states"})
	state := &msgs.JointState{Name: model.Names(), Position: make([]float64, n), Velocity: make([]float64, n)}
	r.wire.Every(nodes.Seconds(1/spec.Rate), func() {
		if command != nil {
			fixture.Check(t, geared.Advance(command))
		}
		geared.State(m.q, m.v)
		m.fastest = max(m.fastest, slices.Max(m.v), -slices.Min(m.v))
		state.Stamp = r.wire.Now()
		if lost := geared.Sense(state.Position, state.Velocity); !lost {
			publish(state)
		}
	})
	return m
}

func (m *machinery) launch() *machinery {
	m.start("controller", "watchdog", "learner", "certifier", "recorder")
	return m
}

// strays runs for a while, and returns how far any joint got from where it was.
func (m *machinery) strays(d time.Duration) (furthest float64) {
	from := slices.Clone(m.q)
	for range d / (10 * time.Millisecond) {
		m.wait(10 * time.Millisecond)
		for j, q := range m.q {
			furthest = max(furthest, math.Abs(q-from[j]))
		}
	}
	return furthest
}

var (
	scratch     string
	learnedOnce sync.Once
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // the heap is small, and a fifth of the time went into collecting it
	scratch, _ = os.MkdirTemp("", "nodes")
	status := m.Run()
	_ = os.RemoveAll(scratch)
	os.Exit(status)
}

// learnedPendulum is the result of the whole job on the geared pendulum.
func learnedPendulum(t *testing.T) string {
	directory := filepath.Join(scratch, "learned")
	learnedOnce.Do(func() {
		newMachinery(t, "pendulum", 0, nil, "result.directory:="+directory).launch().finish()
	})
	return directory
}

// deployed returns the geared pendulum on another day, holding still under its result.
func deployed(t *testing.T, changes ...string) *machinery {
	return deployedWith(t, changes, "result.deploy:="+learnedPendulum(t))
}

func deployedWith(t *testing.T, changes []string, settings ...string) *machinery {
	m := newMachinery(t, "pendulum", 2, changes, settings...).launch()
	m.reach(controller.Checking, 0)
	m.until("the end of the recheck", func() bool { return m.now() != controller.Checking })
	m.wait(300 * time.Millisecond)
	return m
}

// move sends a trajectory, and returns the report on it.
func (r *rig) move(poses ...float64) msgs.MotionReport {
	r.Helper()
	before := len(r.reports)
	r.send(poses...)
	r.until("a report", func() bool { return len(r.reports) > before })
	r.wait(200 * time.Millisecond)
	return r.reports[len(r.reports)-1]
}
