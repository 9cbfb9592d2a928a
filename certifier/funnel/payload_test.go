package funnel

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/interval"
	"pss_control/control"
	"pss_control/internal/geom"
	"pss_control/internal/testkit/fixture"
	"pss_control/robot"
	"pss_control/urdf"
)

// loaded adds to a robot one of the loads that the problem allows.
func (r *trial) loaded(theta robot.Parameters) robot.Parameters {
	angle := 2 * math.Pi * r.random.Float64()
	centre := geom.Vec{X: math.Cos(angle), Z: math.Sin(angle)}.Scale(r.Load.Reach)
	load := urdf.Inertial{Mass: either(r.random, r.Load.Least, r.Load.Most), Centre: centre}
	theta = append(robot.Parameters{}, theta...)
	theta.Body(r.tipBody).Add(1, robot.NewInertia(load, r.tipPart.Frame))
	return theta
}

// The oracle is the tip's acceleration in the world, from the Newton-Euler recursion.
func TestTheChainBoundsHowALoadsAccelerationChanges(t *testing.T) {
	for part := range 3 { // position, velocity and acceleration, each alone
		used := 0.0
		for seed := range uint64(40) {
			random := rand.New(rand.NewPCG(seed, 3))
			description, err := urdf.Parse(fixture.Tree(random, 1+int(seed%4)), "tree")
			fixture.Check(t, err)
			m, err := robot.New(description, nil)
			fixture.Check(t, err)
			n := len(m.Joints)
			p := &proof{Problem: &Problem{Model: m}, joints: n}
			p.tipBody, p.tipPart, _ = m.Find("")
			e, c := p.newExpander(), newCell(n, len(m.Bodies))
			acceleration := func(x []float64) geom.Vec {
				e.dynamics.Pose(x[:n])
				e.tip.Follow(e.dynamics, x[n:2*n], x[2*n:])
				rotation := e.dynamics.Frame(p.tipBody).Rotation
				return rotation.Apply(e.tip.Force)
			}
			c.at = fixture.Uniform(random, 3*n, 2)
			if part == 0 && seed%2 == 0 { // so that the third derivative stands alone
				clear(c.at[2*n:])
			}
			centre, step := acceleration(c.at), make([]float64, 3*n)
			e.measureReach(c)
			copy(step[part*n:], fixture.Uniform(random, n, []float64{0.05, 3, 3}[part]))
			distance := make([]float64, 3*n)
			for i, x := range step {
				distance[i] = math.Abs(x)
			}
			chain := (&tube{proof: p}).newChain(c, distance)
			change, bound := acceleration(floats.AddTo(step, step, c.at)).Sub(centre).Norm(), chain.shake(c, distance)
			if change > bound+1e-9 {
				t.Fatalf("seed %d, part %d: the acceleration changes by %g, above %g", seed, part, change, bound)
			}
			used = max(used, change/(bound+1e-9))
		}
		if used < 0.3 {
			t.Errorf("part %d: the truth used only %.2f of the bound", part, used)
		}
	}
}

// A11 on one mode of a loaded robot: a loop whose inertia grows at once, with the load's weight as a step.
func TestALoadThatComesAtOnceSwingsWithinItsAllowance(t *testing.T) {
	var swing, overshoot float64
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 8))
		l, give := randomLoop(random), 0.9*random.Float64()
		clf, frequency := control.FeedbackCLF(l.kp, l.kd), math.Sqrt(l.kp)
		total := newResponse(l, decayRate, &clf, 0, 0, 0.05/frequency, 1000).kernels[outFeedback].total
		s, tick := nominal{loop: l}, 1e-3/frequency
		for range 40_000 {
			unloaded := s.chain[lags-1] - s.damping*s.w
			acceleration := (1 - give) * (unloaded + 1)
			s.step(tick, acceleration-unloaded, 0)
			swing = max(swing, math.Abs(acceleration)/(1-give))
			overshoot = max(overshoot, (-s.outputs(0)[outFeedback]-1)/stepOvershoot(total, give))
		}
	}
	if swing > 1+1e-9 || overshoot > 1 || overshoot < 0.7 {
		t.Errorf("the load swung by %.2f of its first fall, and the feedback used %.2f of its overshoot", swing, overshoot)
	}
}

func TestAJointThatRestsAtItsSagIsInsideItsResponse(t *testing.T) {
	const sag, cells, steps = 0.01, 100, 200
	l := randomLoop(rand.New(rand.NewPCG(1, 1)))
	clf, cell := control.FeedbackCLF(l.kp, l.kd), 0.1/math.Sqrt(l.kp)
	r, s, used := newResponse(l, decayRate, &clf, 0, sag, cell, cells), nominal{loop: l, e: sag}, 0.0
	floats.AddConst(-l.kp*sag, s.chain[:])
	for range cells {
		var bounds [outputs]interval.Interval
		for o := range bounds {
			bounds[o] = r.past(o)
		}
		for range steps {
			s.step(cell/steps, 0, 0)
			for _, o := range []int{outError, outRate} {
				used = max(used, math.Abs(s.outputs(0)[o])/(bounds[o].High+1e-3*sag))
			}
		}
		r.record(r.latest)
	}
	if used > 1.01 || used < 0.9 {
		t.Errorf("the released joint used %.3f of its bound", used)
	}
}

// The arm holds a known load at a steady speed, against friction that grows with the torque.
func TestTheCommandHoldsTheFrictionThatALoadCauses(t *testing.T) {
	const mass, share = 8.0, 0.2
	p := newProblem(t, false, func(p *Problem) {
		weight(p, "load_friction", share)
		p.Estimator.Parameters[p.Model.Rotor(0)], p.Estimator.Parameters[p.Model.Rotor(1)] = 3, 1
		p.Load = robot.Payload{Least: mass, Most: mass}
		p.Learned.Reserve, p.Learned.Tremor = []float64{0, 0}, []float64{0, 0}
	})
	dynamics, torque, used := robot.NewDynamics(p.Model), make([]float64, 2), 0.0
	for time := 0.3; time < 5; time += 0.6 {
		r := newTrial(t, p, time, 1e-9, 1e-9)
		dynamics.Pose(r.c.at[:2])
		dynamics.Inverse(r.loaded(r.theta), r.c.at[2:4], r.c.at[4:], torque)
		needed := math.Abs(torque[0]) + share*math.Abs(torque[0]-r.c.torque[0])
		used = max(used, needed/r.robots.(*learned).reservedCommand(r.tube, r.c, 0))
	}
	if used > 1+1e-9 || used < 0.95 {
		t.Errorf("the loaded arm takes %.3f of the command that is allowed for", used)
	}
}
