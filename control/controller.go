package control

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"pss_control/robot"
)

const (
	// LeadIn is for how many seconds before its start a reference is already followed.
	LeadIn = 0.1
	// JumpSize is the least unexplained change of a measured position that stops the controller.
	JumpSize = 0.05
	// rateShare of a feedback CLF's rate is demanded of the QP, so that its target meets the constraint with room to spare.
	rateShare = 0.9
	// quietError is the tracking error below which the tracking law's slack weight stops growing.
	quietError = 0.01
)

// Controller turns a state into a torque without allocating. It is not safe for concurrent use.
type Controller struct {
	*Settings
	dynamics  *robot.Dynamics
	estimator *Estimator
	theta     robot.Parameters
	qp        *QP
	tip       *robot.Tip
	carried   float64 // kg

	// Velocity is the law's own estimate of ė. Controllers that take turns on one robot share one.
	Velocity *VelocityFilter
	// FrictionScale multiplies the friction compensation. It is 1, except in a check motion.
	FrictionScale float64

	// Error and ErrorRate are η at the latest state; Slack is the QP's.
	Error, ErrorRate []float64
	Slack            float64
	// Constrained says that the latest step did not return the QP's target.
	Constrained bool

	now, ahead                 Point
	input                      []float64 // (q, q̇, s) for the model and the networks
	feedforward, feedback      []float64
	mass, inverse, work, drive []float64
	learnedA, learnedB         []float64
	value, drift, decay        float64
	previous                   []float64 // the latest command
	limited                    bool      // previous limits the next command
	elapsed                    float64   // since previous, s
}

// NewController returns a controller without an estimator.
func NewController(m *robot.Model, s *Settings) *Controller {
	n := len(m.Joints)
	vector := func() []float64 { return make([]float64, n) }
	return &Controller{
		Settings: s, dynamics: robot.NewDynamics(m), theta: m.Nominal, qp: NewQP(n), tip: robot.NewTip(m, s.Tip),
		Velocity: NewVelocityFilter(n), FrictionScale: 1,
		Error: vector(), ErrorRate: vector(), now: NewPoint(n), ahead: NewPoint(n), input: make([]float64, 3*n),
		feedforward: vector(), feedback: vector(), mass: make([]float64, n*n), inverse: make([]float64, n*n),
		work: vector(), drive: vector(), learnedA: vector(), learnedB: make([]float64, 1), previous: vector(),
	}
}

// Use swaps the estimator. Nil means the URDF.
func (c *Controller) Use(e *Estimator) { c.estimator, c.theta = e, e.Theta(c.dynamics.Model) }

// Carry makes the law compensate a point mass at the tip. It does so on the reference, and leaves the feedback
// as it is: a load that lies nearer than the tip would otherwise raise the wrist's gain, and could make it unstable.
func (c *Controller) Carry(mass float64) { c.carried = mass }

// compensateLoad adds the carried mass's torque to the feedforward, and leaves the dynamics posed as they were.
func (c *Controller) compensateLoad(position []float64) {
	c.dynamics.Pose(c.ahead.Position)
	c.tip.Follow(c.dynamics, c.ahead.Velocity, c.ahead.Acceleration)
	for j, twist := range c.tip.Joints {
		c.feedforward[j] += c.carried * twist.Velocity.Dot(c.tip.Force)
	}
	c.dynamics.Pose(position)
}

// Lead is how far ahead the feedforward is evaluated: to the middle of the time for which the command will act.
func (l *Law) Lead(e *Estimator) float64 {
	if l.MinNorm {
		return 0
	}
	return l.Period/2 + e.Latency()
}

// Slide is the share of friction that is compensated at a reference speed, with its sign.
func (l *Law) Slide(speed float64) float64 { return min(max(speed/l.FrictionSpeed, -1), 1) }

// TrackingError writes e and ė. A continuous joint's error is the shortest way round.
func TrackingError(m *robot.Model, on Point, q, v, e, rate []float64) {
	for j := range m.Joints {
		e[j], rate[j] = q[j]-on.Position[j], v[j]-on.Velocity[j]
		if m.Joints[j].Continuous && math.Abs(e[j]) > math.Pi {
			e[j] = math.Remainder(e[j], 2*math.Pi)
		}
	}
}

// evaluate prepares V̂̇(u) = drift + sᵀM̂⁻¹(u − feedforward) + learnedA·u + learnedB,
// with the model taken at the reference lead seconds ahead, plus the present error.
func (c *Controller) evaluate(r *Reference, t, lead float64, q, v []float64) {
	n, d := len(q), c.dynamics
	position, velocity, s := c.input[:n], c.input[n:2*n], c.input[2*n:]
	r.Continued(t, c.now)
	r.Continued(t+lead, c.ahead)
	TrackingError(d.Model, c.now, q, v, c.Error, c.ErrorRate)
	c.Velocity.estimate(c.Filter, r, t, c.now, c.ErrorRate)
	c.value, c.drift, c.decay = 0, 0, 0
	for j := range n {
		clf, e, rate := &c.CLF[j], c.Error[j], c.ErrorRate[j]
		position[j], velocity[j] = c.ahead.Position[j]+e, c.ahead.Velocity[j]+rate
		if c.Filter[j] > 0 { // an estimate is too rough for the Coriolis terms
			velocity[j] = c.ahead.Velocity[j]
		}
		c.feedback[j] = -c.Kp[j]*e - c.Kd[j]*rate
		var byError float64
		byError, s[j] = clf.Gradient(e, rate)
		value := clf.Value(e, rate)
		c.value, c.drift, c.decay = c.value+value, c.drift+byError*rate, c.decay+clf.Rate*value
	}
	d.Pose(position)
	d.Inverse(c.theta, velocity, c.ahead.Acceleration, c.feedforward)
	d.Mass(c.theta, c.mass)
	for j := range n {
		drive := c.estimator.Drive(j)
		load := c.feedforward[j] + floats.Dot(c.mass[j*n:(j+1)*n], c.feedback)
		motion := robot.JointMotion{Position: position[j], Speed: c.ahead.Velocity[j], Load: load}
		motion.PartnerSpeed = c.ahead.Velocity[j+drive.Partner]
		friction := c.theta[d.Coulomb(j)] + drive.Sum(robot.Friction, motion)
		damped := motion.Speed // compensated on the reference, viscous friction still damps the error
		if c.MinNorm {
			damped = velocity[j]
		}
		c.feedforward[j] += c.theta[d.Viscous(j)]*damped + drive.Sum(robot.Steady, motion)
		c.feedforward[j] += c.FrictionScale * friction * c.Slide(motion.Speed)
	}
	if c.carried > 0 {
		c.compensateLoad(position)
	}
	clear(c.learnedA)
	c.learnedB[0] = 0
	if e := c.estimator; e != nil && e.Residual != nil {
		e.Residual.Add(c.feedforward, position)
	} else if e != nil && e.Kind == Paper {
		e.A.Add(c.learnedA, c.input)
		e.B.Add(c.learnedB, c.input)
	}
}

// gradient writes ∂V̂̇/∂u and returns V̂̇ at u = 0. It replaces c.mass by its factor, and fails if that is not positive definite.
func (c *Controller) gradient(a []float64) (b float64, ok bool) {
	if robot.Factor(c.mass, len(a)) >= 0 {
		return math.NaN(), false
	}
	copy(a, c.input[2*len(a):])
	robot.Solve(c.mass, a)
	b = c.drift + c.learnedB[0] - floats.Dot(a, c.feedforward)
	floats.Add(a, c.learnedA)
	return b, true
}

// Projection is the CLF at one state, with the estimated derivative V̂̇(u) = A·u + B of (52).
type Projection struct {
	Input       []float64 // (q, q̇, s), the paper's network input
	Gradient, A []float64 // ∇V, and ∂V̂̇/∂u
	V, Decay, B float64   // Decay is the α·V that the QP demands
}

// Project evaluates the CLF and its estimated derivative. The difference to a controller without estimator is (â, b̂).
func (c *Controller) Project(r *Reference, t float64, q, v []float64, p *Projection) {
	c.evaluate(r, t, 0, q, v)
	p.Input, p.Gradient, p.A = append(p.Input[:0], c.input...), p.Gradient[:0], append(p.A[:0], c.work...)
	for j := range q {
		byError, s := c.CLF[j].Gradient(c.Error[j], c.ErrorRate[j])
		p.Gradient = append(p.Gradient, byError, s)
	}
	p.V, p.Decay = c.value, c.demandedDecay()
	p.B, _ = c.gradient(p.A)
}

func (c *Controller) demandedDecay() float64 {
	if c.MinNorm {
		return c.decay
	}
	return rateShare * c.decay
}

// Step writes the torque u₀ + trust·u′ of Algorithm 1 plus the dither, inside
// the effort and effort-rate limits. It includes any gravity torque that the
// drive adds; Command returns what is sent. It reports false, and writes the
// safe torque, if the law has no finite answer.
func (c *Controller) Step(r *Reference, t float64, q, v []float64, trust float64, dither Dither, torque []float64) bool {
	c.bounds(q, c.Period)
	c.evaluate(r, t, c.Lead(c.estimator), q, v)
	c.Slack, c.Constrained = 0, true
	// The rate limit is on the sum. A QP held near the previous sum, with the dither
	// added once more, would run away, so it sees that limit only when it acts alone.
	mixed, limited := trust < 1 || dither.Share > 0, c.limited
	c.limited = limited && !mixed
	clear(torque)
	if trust > 0 && !c.augment(torque) {
		torque[0] = math.NaN()
	}
	c.limited = limited
	if trust < 1 {
		c.baseline(c.work)
		for j, u := range c.work {
			torque[j] = u + trust*(torque[j]-u)
		}
	}
	if dither.Share > 0 {
		c.explore(dither, t, q, v, torque)
	}
	if sum := floats.Sum(torque); math.IsNaN(sum) || math.IsInf(sum, 0) {
		c.Safe(q, v, torque)
		return false
	}
	c.commit(torque)
	return true
}

// baseline is PD control through the nominal mass matrix.
func (c *Controller) baseline(torque []float64) {
	c.dynamics.Mass(c.dynamics.Nominal, c.mass)
	clear(torque)
	if c.BaselineGravity {
		c.dynamics.Inverse(c.dynamics.Nominal, nil, nil, torque)
	}
	for j, e := range c.Error {
		c.feedback[j] = -c.BaselineKp[j]*e - c.BaselineKd[j]*c.ErrorRate[j]
	}
	robot.MulAdd(torque, 1, c.mass, c.feedback)
}

// augment solves (53) for the total torque u₀ + u′.
func (c *Controller) augment(torque []float64) bool {
	n, p := len(torque), c.qp
	if !c.MinNorm {
		copy(torque, c.feedforward)
		robot.MulAdd(torque, 1, c.mass, c.feedback)
		// In error coordinates, so that rounding cannot activate the constraint.
		p.Excess = c.drift + floats.Dot(c.input[2*n:], c.feedback) + floats.Dot(c.learnedA, torque) + c.learnedB[0] + c.demandedDecay()
	}
	for j, u := range torque {
		p.Low[j], p.High[j] = c.low(j)-u, c.high(j)-u
	}
	if !c.MinNorm && p.Inactive() {
		c.Constrained = false
		return true
	}
	b, ok := c.gradient(p.Gradient)
	if !ok {
		return false
	}
	clear(p.H)
	if c.MinNorm {
		for j := range n {
			p.H[j*n+j] = 1
		}
		p.Excess, p.Weight = b+c.demandedDecay(), c.SlackWeight*floats.Dot(p.Gradient, p.Gradient)
	} else {
		// The cost is on acceleration. The weight falls with V, which keeps the gain finite while a joint saturates.
		robot.Invert(c.mass, c.inverse, n)
		for j := range n {
			robot.MulAdd(p.H[j*n:(j+1)*n], 1, c.inverse, c.inverse[j*n:(j+1)*n])
		}
		p.Weight = c.SlackWeight / 1000 / (c.value + c.CLF[0].Value(quietError, 0))
	}
	c.Slack = p.Solve(c.work)
	floats.Add(torque, c.work)
	return true
}
