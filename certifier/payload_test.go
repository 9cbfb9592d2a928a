package certifier_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"pss_control/certifier"
	"pss_control/internal/geom"
	"pss_control/internal/testkit/fixture"
	"pss_control/robot"
	"pss_control/trace"
	"pss_control/urdf"
)

// handleLoad makes an adversary pick up and put down the heaviest load, at its furthest, about every half second.
func (a *adversary) handleLoad() {
	body, part, _ := a.Model.Find(a.Tip)
	bare, next, held := *a.robot.Nominal.Body(body), 0.0, true
	angle := 2 * math.Pi * a.random.Float64()
	load := urdf.Inertial{Centre: geom.Vec{X: math.Cos(angle), Z: math.Sin(angle)}.Scale(a.Load.Reach)}
	a.change = func(now float64, theta robot.Parameters) {
		if now < next {
			return
		}
		next, held, load.Mass = now+0.3+0.4*a.random.Float64(), !held, a.Load.Least
		if held {
			load.Mass = a.Load.Most
		}
		*theta.Body(body) = bare
		theta.Body(body).Add(1, robot.NewInertia(load, part.Frame))
	}
}

// worstShare is the largest share of a bound that the robot's runs with a changing load reach.
func worstShare(t *testing.T, p *certifier.Problem, m *robot.Model, startLevels, bound []float64) (used float64) {
	for seed := range uint64(4) {
		a := &adversary{
			Problem:     p,
			robot:       m,
			random:      rand.New(rand.NewPCG(seed, 2)),
			startLevels: startLevels,
			joint:       int(seed) % len(bound),
		}
		a.handleLoad()
		fixture.Check(t, a.run(p.Reference, func(_ float64, e, _ []float64) {
			for j := range e {
				used = max(used, math.Abs(e[j])/bound[j])
			}
		}))
	}
	return used
}

func TestAProofHoldsWhileALoadComesAndGoes(t *testing.T) {
	t.Parallel()
	c := newCampaign(t, "two_link", "learning.episodes:=2")
	p, bounds := c.problem, map[float64][]float64{}
	for _, least := range []float64{0, 0.02} {
		p.Load = robot.Payload{Least: least, Most: 0.02, Reach: 0.02}
		verdict, err := p.Recertify(t.Context(), c.data, c.set)
		fixture.Check(t, err)
		if verdict.Status != certifier.Proved || verdict.Load != p.Load {
			t.Fatalf("%s for %+v: %s", verdict.Status, verdict.Load, verdict.Reason)
		}
		bounds[least] = verdict.MaxError
		if used := worstShare(t, &p, c.truth, nil, verdict.MaxError); used > 1 || used < 0.15 {
			t.Errorf("with at least %g kg, the worst run reached %.2f of %v", least, used, verdict.MaxError)
		}
	}
	if bounds[0.02][0] > bounds[0][0]/2 {
		t.Errorf("a known load is proved to %v, and an unknown one to %v", bounds[0.02], bounds[0])
	}
}

// The load is as heavy as the arm's own tip, so that only the allowance A11 closes the tube.
func TestAValidatedBoundHoldsWhileAHeavyLoadComesAndGoes(t *testing.T) {
	t.Parallel()
	l := newLogged(t, noisyArm...)
	data := l.data(t, trace.Provenance{Origin: trace.Rig}, nil)
	p, _, _ := l.certify(t, data, "control.kp:=2500", "control.kd:=80", "control.velocity_filter:=0.003", "control.effort_limit:=[90,40]")
	p.Load = robot.Payload{Most: 0.5, Reach: 0.05}
	unchecked, _, err := p.Certify(t.Context(), data)
	fixture.Check(t, err)
	half := func(sample int) bool { return sample < data.Samples/2 }
	p.Trial = &certifier.Trial{Sets: half, Checks: func(sample int) bool { return !half(sample) }, WorstError: []float64{2e-4, 2e-4}}
	verdict, set, err := p.Certify(t.Context(), data)
	fixture.Check(t, err)
	if verdict.Status != certifier.Validated || unchecked.Status != certifier.Refused {
		t.Fatalf("%s with check motions, and %s without: %s", verdict.Status, unchecked.Status, verdict.Reason)
	}
	var startLevels []float64
	p.Assume, startLevels = p.Allowed(set)
	if used := worstShare(t, &p, l.truth, startLevels, verdict.MaxError); used > 1 || used < 0.15 {
		t.Errorf("the worst run reached %.2f of %v", used, verdict.MaxError)
	}
}

func TestNewDataMayShowALoadOnlyWithinItsRange(t *testing.T) {
	t.Parallel()
	proof := newCampaign(t, "two_link", "learning.episodes:=2")
	l := newLogged(t, noisyArm...)
	measuredProblem, _, measuredSet := l.certify(t, l.data(t, commanded, nil))
	measuredProblem.Assume, _ = measuredProblem.Allowed(measuredSet)
	for name, c := range map[string]struct {
		problem certifier.Problem
		truth   *robot.Model
		set     *certifier.Set
	}{"proved": {proof.problem, proof.truth, proof.set}, "validated": {measuredProblem, l.truth, measuredSet}} {
		store, quiet := trace.NewStore(2), make([]float64, 2)
		c.problem.Load = robot.Payload{Most: 0.3, Reach: 0.05}
		a := &c.problem.Assume
		a.Torque, a.PositionError, a.VelocityError, a.StartError, a.Delay, a.DelayMin, a.StickSpeed = quiet, quiet, quiet, quiet, 0, 0, 0
		handler := &adversary{Problem: &c.problem, robot: c.truth, random: rand.New(rand.NewPCG(1, 2)), data: store}
		handler.handleLoad()
		fixture.Check(t, handler.run(c.problem.Reference, func(float64, []float64, []float64) {}))
		data, err := store.Snapshot()
		fixture.Check(t, err)
		if err := c.set.Contradiction(data, c.problem.Load); err != nil {
			t.Errorf("%s: an allowed load: %v", name, err)
		}
		if c.set.Contradiction(data, robot.Payload{Most: 0.03, Reach: 0.05}) == nil {
			t.Errorf("%s: ten times the allowed load went unnoticed", name)
		}
	}
}
