package system_test

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pss_control/certifier"
	"pss_control/config"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/controller"
	"pss_control/nodes/internal/fault"
	"pss_control/nodes/system"
	"pss_control/result"
)

func TestKilledNodesRejoin(t *testing.T) {
	undisturbed := newRig(t, "pendulum").start().learns(1e-4, certifier.Proved)
	for _, kind := range []string{"learner", "certifier"} {
		r := newRig(t, "pendulum").start()
		r.until("episode 2", func() bool { return r.now() == controller.Running && r.status.Number == 2 })
		r.endpoints[kind].Kill()
		r.wait(time.Second)
		r.expect(controller.Running, "")
		if s := r.start(kind).
			learns(1e-4, certifier.Proved); len(r.runs) != 5 ||
			!slices.Equal(s.Certificate.MaxError, undisturbed.Certificate.MaxError) {
			t.Errorf(
				"without the %s: %d runs, and the bound %v, not %v",
				kind,
				len(r.runs),
				s.Certificate.MaxError,
				undisturbed.Certificate.MaxError,
			)
		}
	}
}

func TestLostSamplesAreCountedAndNeverBridged(t *testing.T) {
	r, random := newRig(t, "pendulum").start(), rand.New(rand.NewPCG(1, 0))
	for _, kind := range []string{"learner", "certifier", "recorder"} {
		r.endpoints[kind].Drop = func(topic string) bool { return topic == "/pss/samples" && random.IntN(5) == 0 }
	}
	if s := r.learns(1e-4, certifier.Proved); s.LostSamples < 1000 || s.LostSamples > 3000 {
		t.Errorf("%d samples counted as lost, of about 2000", s.LostSamples)
	}
}

func TestTwoRobotsDoNotMix(t *testing.T) {
	local := bus.NewLocal()
	local.Epoch = 1e18
	left, right := newRigOn(t, local, "left", "pendulum").start(), newRigOn(t, local, "right", "robot.urdf:=pendulum").start()
	if a, b := left.learns(
		1e-4,
		certifier.Proved,
	), right.learns(
		1e-4,
		certifier.Proved,
	); a.Validation.Nominal[0] == b.Validation.Nominal[0] {
		t.Error("both learned the same robot")
	}
}

func TestSaveWritesWhatThereIsSoFar(t *testing.T) {
	r := newRig(t, "pendulum").start()
	r.until("a verdict", func() bool { return len(r.bounds) > 0 })
	directory, err := r.Call("/pss/save")
	fixture.Check(t, err)
	if s, err := result.ReadSummary(directory); err != nil || len(s.Episodes) != 1 || s.Certificate.Status != certifier.Proved {
		t.Errorf("%+v, %v", s, err)
	}
	r.learns(1e-4, certifier.Proved)
}

func TestALiveCertificateIsWithdrawn(t *testing.T) {
	for words, spoil := range map[string]func(*rig){
		"left the funnel": func(r *rig) { r.command = func(u []float64) { u[0] += 0.2 } },
		"ms apart": func(r *rig) {
			r.state = func(*msgs.JointState) bool { return r.wire.Steady()%(50*time.Millisecond) > 0 }
		},
		"new data contradict": func(r *rig) { // too quick to move the robot out of the funnel
			r.command = func(u []float64) { u[0] += math.Copysign(0.008, math.Sin(float64(r.wire.Steady())/1e9*150)) }
		},
		"weights changed": func(r *rig) {
			text, _ := r.nodes["controller"].(*controller.Controller).Experiment.Start().JSON()
			bus.Publish[*msgs.Estimator](r.wire, nodes.EstimatorTopic)(&msgs.Estimator{Version: 9, SHA256: control.Hash(text), JSON: text})
		},
	} {
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			r, valid := newRig(t, "pendulum", "reference.duration:=3", "plant.free_running:=true").start(), 0
			bus.Receive(r.wire, nodes.FunnelTopic, func(m *msgs.Funnel) {
				if m.Valid && m.Value[0] < m.Level[0] {
					valid++
				}
			})
			r.until("the final run", func() bool { return r.now() == controller.Running && r.status.Number == 5 })
			r.wait(500 * time.Millisecond)
			before := len(r.bounds)
			spoil(r)
			s := r.finish()
			fixture.Mentions(t, r.bounds[before].Reason, words)
			if r.bounds[before].Status != certifier.Withdrawn || valid < 5 {
				t.Errorf("%s, after %d valid reports", r.bounds[before].Status, valid)
			}
			if s.Certificate.Status == certifier.Proved && words != "weights changed" {
				t.Error("the result still holds a proof")
			}
		})
	}
}

func TestDeployment(t *testing.T) {
	settings := append([]string{"rough", "assume.start_error:=0.01", "safety.lower:=-2", "safety.upper:=2"}, hardware...)
	learning := newRig(t, settings...).start()
	learning.wait(100 * time.Millisecond)
	learning.call("pss/start")
	learning.learns(2e-3, certifier.Proved)
	saved := learning.config.Result.Directory

	r := newRig(t, append(settings, "result.deploy:="+saved)...).start()
	r.wait(100 * time.Millisecond)
	r.call("pss/start")
	r.reach(controller.Holding, time.Second)
	r.send(0.8, -0.5)
	r.reach(controller.Running, 0)
	r.reach(controller.Holding, 2*time.Second)
	bound := r.bounds[len(r.bounds)-1]
	if bound.Status != certifier.Proved || r.runs[0].MaxError[0] > bound.MaxError[0] || math.Abs(r.truth.Position[0]+0.5) > 0.005 {
		t.Fatalf(
			"%s to %v; the error reached %v, and the robot holds %v",
			bound.Status,
			bound.MaxError,
			r.runs[0].MaxError,
			r.truth.Position,
		)
	}
	for words, poses := range map[string][]msgs.TrajectoryPoint{
		"effort limit":      {{Positions: []float64{1}, TimeFromStart: 3e8}},
		"outside its range": {{Positions: []float64{2.5}, TimeFromStart: 3e9}},
		"finite":            {{Positions: []float64{math.NaN()}, TimeFromStart: 3e9}},
	} {
		trajectory := &msgs.JointTrajectory{JointNames: []string{"hinge"}, Points: poses}
		bus.Publish[*msgs.JointTrajectory](r.wire, nodes.ReferenceTopic)(trajectory)
		r.wait(time.Second)
		r.expect(controller.Holding, fault.Reference, words)
		if len(r.runs) != 1 || math.Abs(r.truth.Position[0]+0.5) > 0.005 {
			t.Errorf("%s: the robot moved to %v", words, r.truth.Position)
		}
	}
	// A push breaks the assumptions: the motion stops, and no further one is certified.
	r.send(0.5, 0)
	r.reach(controller.Running, 300*time.Millisecond)
	r.command = func(u []float64) { u[0] += 0.3 }
	r.reach(controller.Holding, 0)
	r.command = nil
	r.wait(time.Second)
	r.send(0)
	r.wait(time.Second)
	r.expect(controller.Holding, fault.Reference, "withdrawn")

	deploy := func(overrides ...string) error {
		other := newRig(t, slices.Concat(settings, []string{"result.deploy:=" + saved}, overrides)...)
		_, err := system.Start("controller", other.wire, other.config)
		return err
	}
	fixture.Fails(t, deploy("control.kp:=50"), "controller or estimator")
	file := filepath.Join(saved, result.EstimatorName)
	text, err := os.ReadFile(file)
	fixture.Check(t, err)
	fixture.Check(t, os.WriteFile(file, []byte(strings.Replace(string(text), `"delay":0.001`, `"delay":0.002`, 1)), 0o600))
	fixture.Fails(t, deploy(), "controller or estimator")
}

func TestADryRunListensAndProposes(t *testing.T) {
	r := newRig(
		t,
		"pendulum",
		"safety.simulated:=false",
		"safety.dry_run:=true",
		"listen.duration:=3",
		"control.rate:=500",
		"plant.velocity_noise:=0.02",
	)
	r.start("simulator", "controller", "listener")
	_, err := r.Call("/pss/start")
	fixture.Fails(t, err, "dry run")
	r.wait(4 * time.Second)
	proposed := config.Default()
	fixture.Check(t, proposed.Load(filepath.Join(r.config.Result.Directory, result.ProposalName), ""))
	a := proposed.Assume
	if len(r.commands) > 0 || proposed.Control.Rate != 500 || a.VelocityError[0] < 0.02 || a.VelocityError[0] > 0.1 ||
		a.Period < 0.002 ||
		a.Delay < 0.002 {
		t.Errorf("%d commands; proposed %+v", len(r.commands), a)
	}
	r = newRig(t, "pendulum", "safety.dry_run:=true", "listen.duration:=1")
	r.state = func(m *msgs.JointState) bool { m.Name[0] = "Hinge"; return true }
	_, err = r.start("simulator", "controller", "listener").Local.Run(t.Context(), 2*time.Second)
	fixture.Fails(t, err, `"hinge"`, `"Hinge"`)
}

func TestReplayLearnsFromAnotherControllersTopics(t *testing.T) {
	r := newRig(t, "pendulum", "safety.dry_run:=true").start("simulator", "controller", "listener", "learner", "certifier", "recorder")
	random, dither, publish := rand.New(rand.NewPCG(1, 0)), 0.0, bus.Publish[*msgs.Float64MultiArray](r.wire, nodes.CommandTopic(r.config))
	bus.Receive(r.wire, nodes.StateTopic(r.config), func(m *msgs.JointState) {
		if len(r.commands)%20 == 0 {
			dither = random.Float64() - 0.5
		}
		publish(
			&msgs.Float64MultiArray{Data: []float64{dither - 4*(m.Position[0]-math.Sin(float64(len(r.commands))/500)) - 0.5*m.Velocity[0]}},
		)
	})
	r.wait(10 * time.Second)
	r.endpoints["simulator"].Kill()
	sent := len(r.commands)
	if s := r.finish(); s.Certificate.Status != certifier.Proved || s.Certificate.MaxError[0] > 0.01 || len(r.commands) != sent ||
		r.runs[0].Kind != experiment.KindRecording {
		t.Errorf("%+v", s.Certificate)
	}
}
