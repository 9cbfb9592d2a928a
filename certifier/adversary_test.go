package certifier_test

import (
	"math"
	"math/rand/v2"

	"pss_control/certifier"
	"pss_control/control"
	"pss_control/plant"
	"pss_control/robot"
	"pss_control/trace"
)

// adversary runs the real controller on a robot, and uses all that the assumptions
// allow against it: the start, the arbitrary torque, the noise, the delay and the period.
type adversary struct {
	*certifier.Problem
	robot  *robot.Model
	random *rand.Rand
	// residual is r(q), if there is one.
	residual func(j int, q float64) float64
	// With a joint and a side, it pushes that joint's error steadily that way. With side zero, it pushes V up.
	joint int
	side  float64
	// Data, if set, receives the samples, of a run with dither.
	data *trace.Store
}

// run calls see with the true error after every stretch of constant torque.
func (a *adversary) run(reference *control.Reference, see func(t float64, e, rate []float64)) error {
	n, assume := len(a.Model.Joints), &a.Assume
	vector := func() []float64 { return make([]float64, n) }
	q, v, e, rate, torque, push, held := vector(), vector(), vector(), vector(), vector(), vector(), vector()
	on, inverse, d := reference.Point(0), make([]float64, n*n), robot.NewDynamics(a.robot)
	for j, level := range certifier.StartLevels(a.Settings, assume) { // on the start set's edge
		clf := &a.Settings.CLF[j]
		x, y := a.random.NormFloat64()*clf.Extent(1, 0), a.random.NormFloat64()*clf.Extent(0, 1)
		scale := math.Sqrt(level / clf.Value(x, y))
		q[j], v[j] = on.Position[j]+scale*x, on.Velocity[j]+scale*y
	}
	engine := plant.NewBuiltin(a.robot, q)
	engine.Place(q, v)
	engine.Extra = func(q, _, net []float64) {
		for j := range net {
			if net[j] += push[j]; a.residual != nil {
				net[j] -= a.residual(j, q[j])
			}
		}
	}
	c, dither := control.NewController(a.Model, a.Settings), control.Dither{Seed: a.random.Uint64()}
	if c.Use(a.Estimator); a.data != nil {
		dither.Share = 1
	}
	type command struct {
		acts   int64
		torque []float64
	}
	var pending []command
	period, steady := max(assume.Period, a.Settings.Period), a.random.IntN(2) == 0
	observe := func(now int64) {
		engine.State(q, v)
		reference.At(float64(now)/1e9, on)
		control.TrackingError(a.Model, on, q, v, e, rate)
	}
	for now, end := int64(0), int64(1e9*reference.Duration()); now < end; {
		observe(now)
		d.Pose(q)
		d.InverseMass(a.robot.Nominal, inverse)
		wish := vector() // the direction in which to accelerate each joint
		for j := range wish {
			if _, wish[j] = a.Settings.CLF[j].Gradient(e[j], rate[j]); a.side != 0 {
				wish[j] = a.side * inverse[a.joint*n+j] * 1e-9
			}
		}
		wish[a.joint] += a.side
		clear(push)
		robot.MulAdd(push, 1, inverse, wish)
		for j := range n {
			push[j] = math.Copysign(assume.Torque[j], push[j])
			q[j] -= math.Copysign(assume.PositionError[j], wish[j])
			v[j] -= math.Copysign(assume.VelocityError[j], wish[j])
		}
		if c.Step(reference, float64(now)/1e9, q, v, 1, dither, torque); a.data != nil {
			a.data.Add(now, q, v, torque)
		}
		delay, step := assume.Delay, period
		if !steady {
			delay = assume.DelayMin + (assume.Delay-assume.DelayMin)*float64(a.random.IntN(3))/2
			step *= 1 - 0.3*float64(a.random.IntN(2))
		}
		acts := now + int64(1e9*delay)
		if len(pending) > 0 {
			acts = max(acts, pending[len(pending)-1].acts)
		}
		if pending = append(pending, command{acts, append([]float64(nil), torque...)}); now == 0 {
			copy(held, torque)
		}
		for next := min(now+int64(1e9*step+0.5), end); now < next; {
			for len(pending) > 0 && pending[0].acts <= now {
				held, pending = pending[0].torque, pending[1:]
			}
			until := next
			if len(pending) > 0 {
				until = min(next, pending[0].acts)
			}
			if err := engine.Step(float64(until-now)/1e9, held); err != nil {
				return err
			}
			now = until
			observe(now)
			see(float64(now)/1e9, e, rate)
		}
	}
	return nil
}
