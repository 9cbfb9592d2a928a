package certifier_test

import (
	"math"
	"math/rand/v2"
	"slices"

	"pss_control/certifier"
	"pss_control/certifier/check"
	"pss_control/control"
	"pss_control/plant"
	"pss_control/robot"
	"pss_control/trace"
)

// stickStep resolves the band in which friction is the adversary's, in seconds.
const stickStep = 5e-5

// adversary runs the real controller on a robot, and uses all that the assumptions allow against it:
// the start, the arbitrary torque, friction near rest, the drive's gain, the noise, the delay, the period and lost states.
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
	// startLevels, if set, replace those of the stated assumptions.
	startLevels []float64

	// change, if set, may alter the robot before each command.
	change func(now float64, theta robot.Parameters)

	theta                   robot.Parameters // the engine's
	engine                  *plant.Builtin
	dynamics                *robot.Dynamics
	q, v, e, rate           []float64
	wish, push, held, drive []float64
	on                      control.Point
	pending                 []command
	steady                  bool
	credit                  float64 // lateness that may be spent
}

type command struct {
	acts   int64
	torque []float64
}

func (a *adversary) prepare(reference *control.Reference) {
	n := len(a.Model.Joints)
	for _, vector := range []*[]float64{&a.q, &a.v, &a.e, &a.rate, &a.wish, &a.push, &a.held, &a.drive} {
		*vector = make([]float64, n)
	}
	a.on, a.dynamics, a.pending = reference.Point(0), robot.NewDynamics(a.robot), nil
	a.steady, a.credit = a.random.IntN(2) == 0, a.Assume.Gap
	if a.startLevels == nil {
		a.startLevels = check.StatedLevels(a.Settings, &a.Assume)
	}
	for j, level := range a.startLevels { // on the start set's edge
		clf := &a.Settings.CLF[j]
		x, y := a.random.NormFloat64()*clf.Extent(1, 0), a.random.NormFloat64()*clf.Extent(0, 1)
		scale := math.Sqrt(level / clf.Value(x, y))
		a.q[j], a.v[j] = a.on.Position[j]+scale*x, a.on.Velocity[j]+scale*y
		a.drive[j] = 1 + a.Assume.DriveGain*float64(2*a.random.IntN(2)-1)
	}
	smooth := *a.robot // friction is applied in torques
	smooth.Nominal = slices.Clone(a.robot.Nominal)
	for j := range n {
		smooth.Nominal[smooth.Coulomb(j)] = 0
	}
	a.theta = smooth.Nominal
	a.engine = plant.NewBuiltin(&smooth, a.q)
	a.engine.Place(a.q, a.v)
	a.engine.Extra = a.torques
}

// torques adds all that is no rigid-body torque and no command.
func (a *adversary) torques(q, v, net []float64) {
	for j := range net {
		steady, friction := 0.0, a.robot.Nominal[a.robot.Coulomb(j)]
		if a.residual != nil {
			steady = a.residual(j, q[j])
		}
		sign := math.Copysign(1, v[j])
		if math.Abs(v[j]) < a.Assume.StickSpeed {
			sign = -math.Copysign(1, a.push[j])
		}
		net[j] += math.Copysign(a.Assume.Torque[j], a.push[j]) - steady - sign*friction
	}
}

func (a *adversary) observe(reference *control.Reference, now int64) {
	a.engine.State(a.q, a.v)
	reference.At(float64(now)/1e9, a.on)
	control.TrackingError(a.Model, a.on, a.q, a.v, a.e, a.rate)
}

// scheme chooses the direction of each torque, and spoils the measured state.
func (a *adversary) scheme() {
	n := len(a.q)
	inverse := make([]float64, n*n)
	a.dynamics.Pose(a.q)
	a.dynamics.InverseMass(a.robot.Nominal, inverse)
	for j := range a.wish { // the direction in which to accelerate each joint
		_, a.wish[j] = a.Settings.CLF[j].Gradient(a.e[j], a.rate[j])
		if a.side != 0 {
			a.wish[j] = a.side * inverse[a.joint*n+j] * 1e-9
		}
	}
	a.wish[a.joint] += a.side
	clear(a.push)
	robot.MulAdd(a.push, 1, inverse, a.wish)
	for j, wish := range a.wish {
		a.q[j] -= math.Copysign(a.Assume.PositionError[j], wish)
		a.v[j] -= math.Copysign(a.Assume.VelocityError[j], wish)
	}
}

// timing returns a command's delay, and the time to the next state.
func (a *adversary) timing() (delay, step float64) {
	assume := &a.Assume
	delay, step = assume.Delay, max(assume.Period, a.Settings.Period)
	if !a.steady {
		delay = assume.DelayMin + (assume.Delay-assume.DelayMin)*float64(a.random.IntN(3))/2
		shortest := 0.7 * step
		if slices.Max(a.Settings.Filter) > 0 {
			shortest = 2*a.Settings.Period - step
		}
		step = []float64{step, shortest}[a.random.IntN(2)]
	}
	a.credit = min(a.credit+assume.Loss*step, assume.Gap)
	if assume.Gap > 0 && a.credit == assume.Gap {
		step, a.credit = max(assume.Period, a.Settings.Period)+assume.Gap, 0
	}
	return delay, step
}

// run calls see with the true error after every stretch of constant torque.
func (a *adversary) run(reference *control.Reference, see func(t float64, e, rate []float64)) error {
	a.prepare(reference)
	c, dither := control.NewController(a.Model, a.Settings), control.Dither{Seed: a.random.Uint64()}
	c.Use(a.Estimator)
	c.Carry(a.Load.Least)
	if a.data != nil {
		dither.Share = 1
	}
	for before, now, end := int64(0), int64(0), int64(1e9*reference.Duration()); now < end; {
		a.observe(reference, now)
		if a.change != nil {
			a.change(float64(now)/1e9, a.theta)
		}
		trueVelocity := slices.Clone(a.v)
		a.scheme()
		if now == 0 && slices.Max(a.Settings.Filter) > 0 { // the filter starts inside the start set
			copy(a.v, trueVelocity)
		}
		torque := make([]float64, len(a.q))
		c.Velocity.Sense(float64(now-before)/1e9, a.q)
		c.Step(reference, float64(now)/1e9, a.q, a.v, 1, dither, torque)
		if a.data != nil {
			a.data.Add(now, a.q, a.v, torque)
		}
		delay, step := a.timing()
		a.send(now, delay, torque)
		before = now
		for next := min(now+int64(1e9*step+0.5), end); now < next; {
			until := a.applyCommands(now, next)
			if err := a.engine.Step(float64(until-now)/1e9, a.held); err != nil {
				return err
			}
			now = until
			a.observe(reference, now)
			see(float64(now)/1e9, a.e, a.rate)
		}
	}
	return nil
}

func (a *adversary) send(now int64, delay float64, torque []float64) {
	for j := range torque {
		torque[j] *= a.drive[j]
	}
	acts := now + int64(1e9*delay)
	if len(a.pending) > 0 {
		acts = max(acts, a.pending[len(a.pending)-1].acts)
	}
	a.pending = append(a.pending, command{acts, torque})
	if now == 0 {
		a.held = torque
	}
}

// applyCommands holds the latest command that is due, and returns until when nothing changes.
func (a *adversary) applyCommands(now, next int64) (until int64) {
	for len(a.pending) > 0 && a.pending[0].acts <= now {
		a.held, a.pending = a.pending[0].torque, a.pending[1:]
	}
	until = next
	if len(a.pending) > 0 {
		until = min(next, a.pending[0].acts)
	}
	a.engine.State(a.q, a.v)
	for j, speed := range a.v {
		const nearRest = 0.1
		if a.robot.Nominal[a.robot.Coulomb(j)] > 0 && math.Abs(speed) < nearRest {
			until = min(until, now+stickStep*1e9)
		}
	}
	return until
}
