package commission

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pss_control/control"
	"pss_control/internal/testkit/fixture"
	"pss_control/plant"
)

// directDrive takes the gearbox out of a shipped rig.
const directDrive = "rotor_inertia=0 coulomb=0 viscous=0 load_friction=0 ripple=0 offset=0"

// bench runs step machines on a simulated rig, and watches what truly happens.
type bench struct {
	testing.TB
	spec                 *plant.Gearbox
	rig                  *plant.Geared
	settings             *control.Settings
	home, q, v, command  []float64
	read, trueQ, trueV   []float64
	strayed, speed, used float64 // the most from home, and the largest shares of the speed and effort limits
}

func newBench(t testing.TB, name, changes string) *bench {
	t.Helper()
	spec, err := plant.ShippedGearbox(name)
	fixture.Check(t, err)
	for _, change := range strings.Fields(changes) {
		fixture.Check(t, spec.Set(change))
	}
	rig, err := plant.NewGeared(spec, 1)
	fixture.Check(t, err)
	vector := func() []float64 { return make([]float64, len(rig.Model.Joints)) }
	b := &bench{
		TB: t, spec: spec, rig: rig, settings: settings(t, rig.Model, 0.2),
		home: vector(), q: vector(), v: vector(), command: vector(), read: vector(), trueQ: vector(), trueV: vector(),
	}
	rig.State(b.home, b.v)
	rig.Sense(b.q, b.v)
	return b
}

type machine func(t float64, q, v, command []float64) (done bool, err error)

// run steps a machine until it is done, fails, or has had that many seconds.
func (b *bench) run(step machine, seconds float64) (done bool, err error) {
	for began := b.rig.Time(); !done && err == nil && b.rig.Time()-began < seconds; {
		done, err = step(b.rig.Time()-began, b.q, b.v, b.command)
		for lost := true; lost; lost = b.rig.Sense(b.read, b.v) {
			if err := b.rig.Advance(b.command); err != nil {
				b.Fatal(err)
			}
		}
		b.rig.State(b.trueQ, b.trueV)
		for j, joint := range b.rig.Model.Joints {
			b.q[j] += math.Remainder(b.read[j]-b.q[j], 2*math.Pi)
			b.strayed = max(b.strayed, math.Abs(b.trueQ[j]-b.home[j]))
			b.speed = max(b.speed, math.Abs(b.trueV[j])/joint.Speed)
			b.used = max(b.used, math.Abs(b.command[j])/joint.Effort)
		}
	}
	return done, err
}

func (b *bench) contact() (*Contact, error) {
	b.Helper()
	c, err := NewContact(b.rig.Model, b.settings, 0.3, b.q)
	fixture.Check(b, err)
	done, err := b.run(c.Step, 20)
	if !done && err == nil {
		b.Fatal("first contact does not end")
	}
	return c, err
}

// findings makes first contact, and takes on what it found.
func (b *bench) findings() *Findings {
	b.Helper()
	c, err := b.contact()
	fixture.Check(b, err)
	f := c.Findings()
	b.settings.Period, b.settings.DriveGravity = f.Period, f.DriveGravity
	b.settings = f.Gains.Apply(b.settings)
	return f
}

func (b *bench) fault(err error, causes ...Cause) *Fault {
	b.Helper()
	var fault *Fault
	if !errors.As(err, &fault) || !slices.Contains(causes, fault.Cause) {
		b.Fatalf("wanted %v, and got %v", causes, err)
	}
	fixture.Mentions(b, fault.Message, b.rig.Model.Joints[fault.Joint].Name)
	return fault
}

func (b *bench) stayedWithin(distance float64) {
	b.Helper()
	if b.strayed > distance || b.speed > 1 || b.used > 1 {
		b.Errorf("it strayed by %.3g, at %.2g of a speed limit and %.2g of an effort limit", b.strayed, b.speed, b.used)
	}
}

// withoutAllocating fails the test if any step that does not fail allocates.
func withoutAllocating(t *testing.T, step machine) machine {
	return func(now float64, q, v, command []float64) (done bool, err error) {
		warm := false
		allocations := testing.AllocsPerRun(1, func() {
			if warm {
				done, err = step(now, q, v, command)
			}
			warm = true
		})
		if allocations > 0 && err == nil {
			t.Fatalf("the step at %g s allocates", now)
		}
		return done, err
	}
}

func TestStepsDoNotAllocate(t *testing.T) {
	b := newBench(t, "two_link", "rate=250")
	c, err := NewContact(b.rig.Model, b.settings, 0.3, b.q)
	fixture.Check(t, err)
	_, err = b.run(withoutAllocating(t, c.Step), 20)
	fixture.Check(t, err)
	f := c.Findings()
	b.settings.Period = f.Period
	ladder := Planner{Model: b.rig.Model, Settings: f.Gains.Apply(b.settings)}.Ladder(f.Estimator, b.q)
	_, err = b.run(withoutAllocating(t, ladder.Step), 40)
	fixture.Check(t, err)
}

// BenchmarkContact reports the longest step, which is the one that diagnoses a fault.
func BenchmarkContact(b *testing.B) {
	for _, changes := range []string{"serial=1", "torque_scale=[-1,1,1,1,1,1]", "wiring=[0,2,1,3,4,5]"} {
		b.Run(changes, func(b *testing.B) {
			var longest time.Duration
			for b.Loop() {
				rig := newBench(b, "arm6", changes)
				c, err := NewContact(rig.rig.Model, rig.settings, 0.3, rig.q)
				fixture.Check(b, err)
				longest = 0
				_, _ = rig.run(func(t float64, q, v, command []float64) (bool, error) {
					defer func(began time.Time) { longest = max(longest, time.Since(began)) }(time.Now())
					return c.Step(t, q, v, command)
				}, 20)
			}
			b.ReportMetric(float64(longest.Microseconds()), "µs/longest")
		})
	}
}
