package system_test

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pss_control/certifier"
	"pss_control/config"
	"pss_control/experiment"
	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/controller"
	"pss_control/nodes/internal/fault"
	"pss_control/nodes/recorder"
	"pss_control/nodes/system"
	"pss_control/result"
)

// rig is real nodes on the in-process bus, with the test in between the simulator and the rest.
type rig struct {
	*testing.T
	*bus.Local
	config    *config.Config
	namespace string
	wire      *bus.Endpoint
	endpoints map[string]*bus.Endpoint
	nodes     map[string]nodes.Node
	tap       *tap // the controller's
	publish   func(*msgs.JointState)

	// state edits each state on its way, or drops it by returning false. command edits each command.
	state   func(*msgs.JointState) bool
	command func([]float64)

	truth    msgs.JointState
	commands [][]float64
	sentAt   time.Duration
	status   msgs.Status
	bounds   []msgs.Bound
	runs     []msgs.Samples // the ends of runs
	reports  []msgs.MotionReport
	braked   bool
	breaks   int
	logged   string
}

func newRig(t *testing.T, settings ...string) *rig {
	local := bus.NewLocal()
	local.Epoch = 1_700_000_000e9
	r := newRigOn(t, local, "", settings...)
	local.Logged = func(node string, _ bus.Level, text string) { r.logged += node + ": " + text + "\n" }
	return r
}

func newRigOn(t *testing.T, local *bus.Local, namespace string, settings ...string) *rig {
	c := config.Default()
	c.Safety.Simulated, c.Safety.AutoStart, c.Reference.Duration, c.Learning.Episodes = true, true, 2, 2
	c.Result.Directory, c.Result.Exit = filepath.Join(t.TempDir(), "result"), false
	for _, setting := range settings {
		if strings.Contains(setting, ":=") {
			fixture.Check(t, c.Override(setting))
		} else {
			fixture.Check(t, c.Load(setting, ""))
		}
	}
	r := &rig{
		T:         t,
		Local:     local,
		config:    c,
		namespace: namespace,
		wire:      local.Node(namespace, "test"),
		endpoints: map[string]*bus.Endpoint{},
		nodes:     map[string]nodes.Node{},
	}
	r.publish = bus.Publish[*msgs.JointState](r.wire, nodes.StateTopic(c))
	bus.Receive(r.wire, bus.Topic{Name: "true_states"}, func(m *msgs.JointState) {
		r.truth = msgs.JointState{Header: m.Header, Position: slices.Clone(m.Position), Velocity: slices.Clone(m.Velocity)}
		if r.state == nil || r.state(m) {
			r.publish(m)
		}
	})
	forward := bus.Publish[*msgs.Float64MultiArray](r.wire, bus.Topic{Name: "true_commands"})
	relay := func(command []float64) {
		r.commands, r.sentAt = append(r.commands, slices.Clone(command)), r.wire.Steady()
		if slices.ContainsFunc(command, func(u float64) bool { return math.IsNaN(u) || math.IsInf(u, 0) }) {
			t.Errorf("the command %v is not finite", command)
		}
		if r.command != nil {
			r.command(command)
		}
		forward(&msgs.Float64MultiArray{Data: command})
	}
	bus.Receive(r.wire, nodes.CommandTopic(c), func(m *msgs.Float64MultiArray) { relay(m.Data) })
	bus.Receive(r.wire, nodes.CommandTopic(c), func(m *msgs.JointState) { relay(m.Effort) })
	bus.Receive(r.wire, nodes.StatusTopic, func(m *msgs.Status) { r.status = *m })
	bus.Receive(r.wire, nodes.BoundTopic, func(m *msgs.Bound) { r.bounds = append(r.bounds, *m) })
	bus.Receive(r.wire, nodes.BrakeTopic, func(m *msgs.Bool) { r.braked = m.Data })
	bus.Receive(r.wire, nodes.ReportTopic, func(m *msgs.MotionReport) {
		report := *m
		report.Bound, report.MaxError = slices.Clone(m.Bound), slices.Clone(m.MaxError)
		r.reports = append(r.reports, report)
	})
	bus.Receive(r.wire, nodes.SamplesTopic, func(m *msgs.Samples) {
		if m.First && len(m.Stamp) > 0 {
			r.breaks++
		}
		if m.Outcome != "" && (len(r.runs) == 0 || r.runs[len(r.runs)-1].Origin != m.Origin) {
			r.runs = append(
				r.runs,
				msgs.Samples{Number: m.Number, Kind: m.Kind, Origin: m.Origin, Outcome: m.Outcome, MaxError: slices.Clone(m.MaxError)},
			)
		}
	})
	t.Cleanup(func() {
		for _, n := range r.nodes {
			_ = n.Close() // a killed node's may fail
		}
		if t.Failed() {
			t.Log(r.logged)
		}
	})
	return r
}

func (r *rig) start(kinds ...string) *rig {
	r.Helper()
	if kinds == nil {
		kinds = []string{"simulator", "controller", "watchdog", "learner", "certifier", "recorder"}
	}
	for _, kind := range kinds {
		c := r.config.Clone()
		if kind == "simulator" {
			c.Rig.StateTopic, c.Rig.CommandTopic, c.Rig.CommandType = "true_states", "true_commands", "array"
		}
		r.endpoints[kind] = r.Node(r.namespace, kind)
		var b bus.Bus = r.endpoints[kind]
		if kind == "controller" {
			r.tap = &tap{Bus: b}
			b = r.tap
		}
		n, err := system.Start(kind, b, c)
		fixture.Check(r, err)
		r.nodes[kind] = n
	}
	return r
}

func (r *rig) wait(d time.Duration) {
	r.Helper()
	_, err := r.Local.Run(r.Context(), d)
	fixture.Check(r, err)
}

func (r *rig) until(what string, holds func() bool) {
	r.Helper()
	for start := r.wire.Steady(); !holds(); r.wait(time.Millisecond) {
		if r.wire.Steady()-start > 4*time.Minute {
			r.Fatalf("never happened: %s; the controller is %s: %s", what, r.status.State, r.status.Message)
		}
	}
}

// reach runs until the controller is in that state, and then for a while.
func (r *rig) reach(wanted controller.State, more time.Duration) {
	r.Helper()
	r.until(string(wanted), func() bool { return r.now() == wanted })
	r.wait(more)
}

func (r *rig) now() controller.State { return controller.State(r.status.State) }

func (r *rig) expect(wanted controller.State, code fault.Code, words ...string) {
	r.Helper()
	if r.now() != wanted || fault.Code(r.status.Code) != code {
		r.Fatalf("the controller is %s with %q (%s); want %s with %q", r.status.State, r.status.Code, r.status.Message, wanted, code)
	}
	fixture.Mentions(r, r.status.Message, words...)
}

func (r *rig) call(service string) {
	r.Helper()
	_, err := r.Call(filepath.Join("/", r.namespace, service))
	fixture.Check(r, err)
}

func (r *rig) last() []float64 { return r.commands[len(r.commands)-1] }

// finish runs to the result.
func (r *rig) finish() *result.Summary {
	r.Helper()
	r.until("the result", func() bool { return r.nodes["recorder"].(*recorder.Recorder).Finished() })
	summary, err := result.ReadSummary(r.config.Result.Directory)
	fixture.Check(r, err)
	return summary
}

// learns requires a finished run that tracks to within that RMS error, with that status.
func (r *rig) learns(limit float64, status certifier.Status) *result.Summary {
	r.Helper()
	s := r.finish()
	if got := slices.Max(s.Runs[experiment.KindLearned].RMSError); got > limit || s.Certificate.Status != status {
		r.Errorf("RMS error %g, and %s: %s", got, s.Certificate.Status, s.Certificate.Reason)
	}
	return s
}

// hardware gives the simulator the protections of a real robot, and plain episodes. It starts disarmed.
var hardware = []string{"safety.simulated:=false", "safety.auto_start:=false", "safety.check_effort:=0"}
