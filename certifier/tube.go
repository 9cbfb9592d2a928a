package certifier

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"pss_control/control"
	"pss_control/robot"
)

// The causes of the disturbance d, and so of the bound.
const (
	causeEstimate = iota
	causeUncertainty
	causeTorque
	causeFriction
	causeSensing
	causeHold
	causeCurvature
	causes
)

var causeNames = [causes]string{"estimator error", "uncertainty left by the data", "arbitrary torque", "friction at reversals", "measurement error", "hold and delay", "nonlinearity"}

// tube is a guess of the error's size on one cell and the time just before it, and what follows from it.
type tube struct {
	*proof
	size [outputs][]float64
	// disturbance bounds d, and gap the difference between the true and the commanded acceleration.
	disturbance, gap []float64

	// The results: new bounds on the gap, and on d by cause.
	nextGap []float64
	next    [causes][]float64

	majorant                       *robot.Majorant
	spans                          []robot.Span
	own, other, whole              []robot.Jet
	wide, narrow, sensed, held     []float64 // Δ, δ, and δ's parts; each by position, velocity, acceleration
	speed, rate                    []float64 // bounds on the reference's velocity and acceleration
	rub, learned, rest, work, bent []float64
	sliding                        []bool
}

func (p *proof) newTube() *tube {
	n := p.n
	vector := func(length int) []float64 { return make([]float64, length) }
	t := &tube{
		proof: p, disturbance: vector(n), gap: vector(n), nextGap: vector(n), majorant: robot.NewMajorant(p.Model), spans: make([]robot.Span, 3*n),
		own: make([]robot.Jet, n), other: make([]robot.Jet, n), whole: make([]robot.Jet, n), sliding: make([]bool, n),
		wide: vector(3 * n), narrow: vector(3 * n), sensed: vector(2 * n), held: vector(2 * n), speed: vector(n), rate: vector(n),
		rub: vector(n), learned: vector(n), rest: vector(n), work: vector(n), bent: vector(3 * n),
	}
	for o := range t.size {
		t.size[o] = vector(n)
	}
	for cause := range t.next {
		t.next[cause] = vector(n)
	}
	return t
}

// change bounds how much a joint's e and ė change within that many seconds. Before time zero, they lie in the start set.
func (t *tube) change(c *cell, j int, seconds float64) (e, rate float64) {
	e, rate = seconds*t.size[outRate][j], seconds*(t.disturbance[j]+t.size[outFeedback][j])
	if c.time-t.cell/2 < seconds {
		e, rate = e+2*t.responses[j].start[outError], rate+2*t.responses[j].start[outRate]
	}
	return e, rate
}

// region tells the majorant where the true and the commanded states lie, and how far apart.
func (t *tube) region(c *cell, narrow []float64) {
	for i, x := range c.at {
		wide := t.wide[i] + 2*difference
		t.spans[i] = robot.Span{Size: math.Abs(x) + wide, Wide: wide, Narrow: narrow[i]}
	}
	t.majorant.Region(t.spans[:t.n], t.spans[t.n:2*t.n], t.spans[2*t.n:])
}

// evaluate bounds the disturbance, if the error keeps to the guess (Lemma 3).
func (t *tube) evaluate(c *cell) {
	n, a, s := t.n, &t.Assume, t.Settings
	for j := range n {
		t.rate[j] = math.Abs(c.at[2*n+j]) + t.horizon*c.jerk[j]
		t.speed[j] = math.Abs(c.at[n+j]) + t.horizon*t.rate[j]
		e, rate := t.change(c, j, t.age)
		t.sensed[j], t.sensed[n+j] = a.PositionError[j], a.VelocityError[j]
		t.held[j], t.held[n+j] = e+t.skew*t.speed[j], rate+t.skew*t.rate[j]
		t.narrow[j], t.narrow[n+j], t.narrow[2*n+j] = t.sensed[j]+t.held[j], t.sensed[n+j]+t.held[n+j], t.gap[j]
		noise := s.Kp[j]*a.PositionError[j] + s.Kd[j]*a.VelocityError[j]
		t.wide[j] = t.horizon*t.speed[j] + t.size[outError][j] + a.PositionError[j]
		t.wide[n+j] = t.horizon*t.rate[j] + t.size[outRate][j] + a.VelocityError[j]
		t.wide[2*n+j] = t.horizon*c.jerk[j] + t.size[outFeedback][j] + max(t.disturbance[j], noise)
		// What the feedback and the feedforward get wrong by themselves. The rest comes through the gap.
		t.next[causeSensing][j], t.next[causeHold][j] = noise, s.Kp[j]*e+s.Kd[j]*rate+t.skew*c.jerk[j]
		t.nextGap[j] = -noise - t.next[causeHold][j]
		t.sliding[j] = math.Abs(c.at[n+j])-t.wide[n+j] > max(a.StickSpeed, control.FrictionSpeed)
		if t.rub[j] = 0; !t.sliding[j] {
			t.rub[j] = t.reversal[j]
		}
	}
	t.region(c, t.narrow)
	t.majorant.Inverse(t.ownNorms, t.own)
	t.majorant.Inverse(t.otherNorms, t.other)
	t.majorant.Inverse(t.known.norms, t.whole)
	if t.network != nil {
		t.network.Variation(t.learned, c.at[:n], t.wide[:n], t.wide[:n])
	}
	distance, amplified := floats.Norm(t.wide[:n], 2), 1+floats.Sum(t.wide)*(1+floats.Sum(t.narrow))
	for j := range n {
		t.rest[j] = t.own[j].XXY + t.other[j].XX + allowance*amplified*(t.own[j].F+t.whole[j].F)
		t.work[j] = min(a.Lipschitz[j]*distance, 2*a.Residual[j]) + t.learned[j]
	}
	for j := range n {
		w, first := c.inverse[j*n:(j+1)*n], c.first[j*2*n:(j+1)*2*n]
		clear(t.bent)
		for i, wide := range t.wide {
			floats.AddScaled(t.bent, wide+difference, c.second[(j*3*n+i)*3*n:(j*3*n+i+1)*3*n])
		}
		drift := floats.Dot(c.drift[j*3*n:(j+1)*3*n], t.wide)
		bias := min(drift, floats.Dot(c.bias[j*3*n:(j+1)*3*n], t.wide))
		t.next[causeEstimate][j] = math.Abs(c.mismatch[j].within.centre()) + bias
		t.next[causeUncertainty][j] = c.mismatch[j].within.radius() + drift - bias + floats.Dot(w, t.work)
		t.next[causeTorque][j], t.next[causeFriction][j] = floats.Dot(w, a.Torque), floats.Dot(w, t.rub)
		t.next[causeSensing][j] += floats.Dot(first, t.sensed)
		t.next[causeHold][j] += floats.Dot(first, t.held)
		t.next[causeCurvature][j] = floats.Dot(t.bent, t.narrow) + floats.Dot(w, t.rest)
		t.nextGap[j] += t.total(j)
	}
}

// total is the new bound on a joint's d.
func (t *tube) total(j int) (sum float64) {
	for cause := range t.next {
		sum += t.next[cause][j]
	}
	return sum
}

// torque bounds every command computed in the tube last evaluated.
func (t *tube) torque(c *cell, j int) float64 {
	n := t.n
	return c.torque[j] + floats.Dot(c.slope[j*3*n:(j+1)*3*n], t.wide) + t.own[j].XX + allowance*t.own[j].F + math.Abs(t.theta[t.Model.Coulomb(j)]) + t.learned[j]
}

// steps writes a bound on the change between two commands in the tube last evaluated. It spoils that evaluation.
func (t *tube) steps(c *cell, bound []float64) {
	n, a, s, step := t.n, &t.Assume, t.Settings, t.narrow
	for j := range n {
		e, rate := t.change(c, j, a.Period)
		e, rate = e+2*a.PositionError[j], rate+2*a.VelocityError[j]
		step[j], step[n+j], step[2*n+j] = a.Period*t.speed[j]+e, a.Period*t.rate[j]+rate, a.Period*c.jerk[j]+s.Kp[j]*e+s.Kd[j]*rate
	}
	t.region(c, step)
	t.majorant.Inverse(t.ownNorms, t.own)
	if clear(bound); t.network != nil {
		t.network.Variation(bound, c.at[:n], t.wide[:n], step[:n])
	}
	for j := range n {
		if bound[j] += floats.Dot(c.slope[j*3*n:(j+1)*3*n], step) + t.own[j].XY + allowance*t.own[j].F; !t.sliding[j] {
			bound[j] += math.Abs(t.theta[t.Model.Coulomb(j)]) * min(2, a.Period*t.rate[j]/control.FrictionSpeed)
		}
	}
	if s.DriveGravity { // the rate limit is on the command, which leaves out the gravity torque at the measured position
		clear(t.spans[n:])
		t.majorant.Region(t.spans[:n], t.spans[n:2*n], t.spans[2*n:])
		t.majorant.Inverse(robot.NewNorms(t.Model, t.Model.Nominal), t.own)
		for j := range n {
			bound[j] += t.own[j].Y
		}
	}
}

// tipError bounds the tip's distance from its place on the reference, by moving one joint after another from the base outward.
func (t *tube) tipError(c *cell, errors []float64) (distance float64) {
	tip, _, _ := t.Model.Find(t.Tip)
	slack := 0.0 // how much the reference itself changes the lever within the cell
	for b := tip; b >= 0; b = t.Model.Bodies[b].Parent {
		body, lever := &t.Model.Bodies[b], c.reach[b]+slack
		if body.Prismatic {
			lever = 1
		}
		distance += lever * math.Abs(body.Ratio) * errors[body.Joint]
		slack += lever * math.Abs(body.Ratio) * t.cell / 2 * t.speed[body.Joint]
	}
	return distance
}
