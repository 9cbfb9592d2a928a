package funnel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/interval"
	"pss_control/certifier/search"
	"pss_control/certifier/set"
	"pss_control/certifier/timing"
	"pss_control/config"
	"pss_control/control"
	"pss_control/internal/geom"
	"pss_control/internal/testkit/extreme"
	"pss_control/internal/testkit/fixture"
	"pss_control/robot"
	"pss_control/trace"
)

// trial is a tube on one cell of the two-link arm's reference, and a true robot in it.
type trial struct {
	*tube
	c      *cell
	random *rand.Rand
	// steep makes the true r(q) rise from the cell's centre as fast as it may.
	steep bool
}

// guide keeps the search at hand that found the set.
type guide struct {
	*search.Funnel
	set *search.Set
}

// newProblem returns the two-link arm with nothing against it. Stated says whether it is a set of robots, of the prior alone.
func newProblem(t *testing.T, stated bool, change func(*Problem)) *Problem {
	m, err := robot.Load("two_link", nil)
	fixture.Check(t, err)
	s, err := control.NewSettings(m, config.Default())
	fixture.Check(t, err)
	zero := func() []float64 { return make([]float64, 2) }
	p := &Problem{
		Model: m, Base: robot.NewBase(m), Settings: s, Estimator: control.NewEstimator(m), Reference: s.DeriveReference(m, 5),
		Assume: &config.Assume{
			Viscous: zero(), Coulomb: zero(), Rotor: zero(), Residual: zero(), Lipschitz: zero(),
			Torque: zero(), PositionError: zero(), VelocityError: zero(), StickSpeed: 0.01,
		},
		Timing: timing.Timing{Period: 1e-6, Shortest: 1e-6}, StartLevel: zero(),
		Learned: &Learned{Inertial: []float64{1e9, 1e9}, Chatter: []float64{1e9, 1e9}},
	}
	s.Period, s.EffortLimit = p.Timing.Period, []float64{1e9, 1e9}
	p.Estimator.Drives = make([]robot.Drive, 2)
	change(p)
	s.Period = p.Timing.Period
	p.Harmonics = robot.NewHarmonics(m, p.Estimator.Parameters)
	found := search.NewSet()
	p.Guide = guide{search.NewFunnel(2, found), found}
	if stated {
		none, err := trace.NewStore(2).Snapshot()
		fixture.Check(t, err)
		p.Learned = nil
		p.Set, err = set.NewSurvey(m, p.Base, "", none).Find(t.Context(), p.Assume, found, nil)
		fixture.Check(t, err)
	}
	return p
}

// newTrial closes the instantaneous bounds of a tube with that error and rate, at a time.
func newTrial(t *testing.T, p *Problem, time, e, rate float64) *trial {
	proof := newProof(p)
	proof.cells = 10
	if failure := proof.closeLoops(); failure != nil {
		t.Fatal(failure)
	}
	r := &trial{tube: proof.newTube(), c: newCell(2, 2), random: rand.New(rand.NewPCG(uint64(1e3*time), 5))}
	expander := proof.newExpander()
	expander.expand(time, r.c)
	proof.robots.describer(expander)(r.c)
	fixture.Check(t, proof.robots.sharpen([]*cell{r.c}))
	proof.robots.begin(r.c)
	for range 60 {
		for j := range r.joint {
			joint, l := &r.joint[j], &proof.loops[j]
			joint.guess = search.Inflate(joint.guess, joint.next)
			joint.now[outError], joint.now[outRate] = interval.Around(0, e), interval.Around(0, rate)
			joint.now[outFeedback] = interval.Around(0, l.kp*e+l.kd*rate)
			joint.recent, joint.recentAcceleration = joint.now, joint.guess.Acceleration
		}
		r.evaluate(r.c)
	}
	return r
}

// corner is mostly one of the bounds, and sometimes between them.
func (r *trial) corner(size float64) float64 {
	if r.random.IntN(5) == 0 {
		return size * (2*r.random.Float64() - 1)
	}
	return either(r.random, size, -size)
}

// gaps draws a true state and the command in force, and returns the true acceleration less the commanded one, with ė.
func (r *trial) gaps(truth robot.Parameters) (gap, rate, torque []float64) {
	a, m := r.Assume, r.Model
	age := either(r.random, r.Timing.DelayMin, r.Timing.Age())
	now := r.c.time + r.corner(r.cell/2)
	on, then, ahead := r.Reference.Point(now), r.Reference.Point(now-age), r.Reference.Point(now-age+r.Settings.Lead(r.Estimator))
	q, v, rate, torque := on.Position, on.Velocity, make([]float64, 2), make([]float64, 2)
	for j := range q {
		bounds := &r.joint[j].now
		e := r.corner(bounds[outError].High)
		rate[j] = r.corner(bounds[outRate].High)
		q[j], v[j] = q[j]+e, v[j]+rate[j]
		clamp := func(x float64, o int) float64 { return min(max(x, bounds[o].Low), bounds[o].High) }
		then.Position[j] += clamp(e+r.corner(age*bounds[outRate].High), outError) + r.corner(a.PositionError[j])
		then.Velocity[j] += clamp(rate[j]+r.corner(age*r.joint[j].guess.Acceleration), outRate) + r.corner(a.VelocityError[j])
	}
	law := control.NewController(m, r.Settings)
	law.Use(r.Estimator)
	law.Carry(r.Load.Least)
	law.Velocity.Sense(0, then.Position)
	law.Step(r.Reference, now-age, then.Position, then.Velocity, 1, control.Dither{}, torque)
	acting := slices.Clone(torque)
	if r.Settings.DriveGravity {
		drive := robot.NewDynamics(m)
		drive.Pose(q)
		drive.Inverse(m.Nominal, nil, nil, acting)
		floats.Add(acting, law.Command())
	}
	gap = r.accelerate(truth, q, v, acting)
	for j := range gap {
		gap[j] -= ahead.Acceleration[j] - r.Settings.Kp[j]*law.Error[j] - r.Settings.Kd[j]*law.ErrorRate[j]
	}
	return gap, rate, torque
}

// accelerate solves the assumed dynamics, in which a learned robot's terms depend on its own load.
func (r *trial) accelerate(truth robot.Parameters, q, v, command []float64) []float64 {
	a, m, d := r.Assume, r.Model, robot.NewDynamics(r.Model)
	applied, sign, drift := make([]float64, 2), make([]float64, 2), []float64{1, 1}
	for j := range applied {
		residual := r.corner(a.Residual[j])
		if r.steep {
			residual = a.Lipschitz[j] * floats.Distance(q, r.c.at[:2], 2)
		}
		applied[j] = command[j]*(1+r.corner(a.DriveGain)) + r.corner(a.Torque[j]) - residual
		sign[j] = math.Copysign(1, v[j])
		if math.Abs(v[j]) < a.StickSpeed {
			sign[j] = r.corner(1)
		}
		if r.Learned != nil {
			drift[j] += r.corner(r.Learned.FrictionShare)
		}
	}
	if r.Learned != nil && r.network != nil {
		floats.Scale(-1, applied)
		r.network.Add(applied, q)
		floats.Scale(-1, applied)
	}
	load, acceleration := make([]float64, 2), make([]float64, 2)
	for j := range load {
		drive := r.Estimator.Drive(j)
		if r.Learned == nil {
			drive = &robot.Drive{}
		}
		for range 40 {
			motion := robot.JointMotion{Position: q[j], Speed: v[j], Load: load[j], PartnerSpeed: v[j+drive.Partner]}
			friction := truth[m.Viscous(j)]*v[j] + sign[j]*(truth[m.Coulomb(j)]+drive.Sum(robot.Friction, motion))
			load[j] = applied[j] - drift[j]*friction - drive.Sum(robot.Steady, motion)
		}
	}
	d.Pose(q)
	d.Forward(truth, v, load, acceleration)
	return acceleration
}

func (r *trial) drawRobot(t *testing.T) robot.Parameters {
	if r.Set == nil {
		return r.theta
	}
	truth, err := extreme.Robot(r.Set, r.Guide.(guide).set, r.Base, fixture.Uniform(r.random, len(r.theta), 1))
	fixture.Check(t, err)
	return truth
}

func weight(p *Problem, name string, value float64) {
	i := slices.IndexFunc(robot.Terms[:], func(term robot.Term) bool { return term.Name == name })
	for j := range p.Estimator.Drives {
		drive := &p.Estimator.Drives[j]
		drive.Weights[i], drive.StribeckSpeed, drive.RippleOrder = value, 0.3, 40
		drive.Partner, drive.Coupling = 1-2*j, 0.7
	}
}

// Lemma 3, against the true acceleration under the real controller. Each case has one source of
// disturbance, and must use that share of its bound, so that the term cannot be left out unnoticed.
func TestTheTubeHoldsTheTrueAcceleration(t *testing.T) {
	const tiny = 1e-9
	both := func(x float64) []float64 { return []float64{x, x} }
	friction := func(p *Problem) {
		p.Estimator.Parameters[p.Model.Coulomb(0)], p.Estimator.Parameters[p.Model.Coulomb(1)] = 0.5, 0.3
	}
	filter := func(p *Problem) { p.Settings.Filter = both(0.005) }
	network := func(p *Problem) {
		p.Estimator.Residual = &control.Network{
			Inputs:  2,
			Outputs: 2,
			Low:     both(-9),
			High:    both(9),
			Weights: []float64{3, 1, 9, 20, 10, 0, 0},
		}
	}
	for name, c := range map[string]struct {
		stated         bool
		e, rate, share float64
		change         func(p *Problem)
	}{
		"arbitrary torque": {true, tiny, tiny, 0.9, func(p *Problem) { p.Assume.Torque = both(0.1) }},
		"measured torque":  {false, tiny, tiny, 0.9, func(p *Problem) { p.Assume.Torque = both(0.1) }},
		"residual":         {true, tiny, tiny, 0.9, func(p *Problem) { p.Assume.Residual = both(0.1) }},
		"drive gain":       {true, tiny, tiny, 0.8, func(p *Problem) { p.Assume.DriveGain = 0.02 }},
		"measured gain":    {false, tiny, tiny, 0.8, func(p *Problem) { p.Assume.DriveGain = 0.02 }},
		"parameters":       {true, tiny, tiny, 0.4, func(p *Problem) { p.Assume.Tolerance = 0.0005 }},
		"inertia":          {true, 0.02, tiny, 0.3, func(p *Problem) { p.Assume.Rotor = both(0.003) }},
		"viscous error":    {true, tiny, 1, 0.5, func(p *Problem) { p.Assume.Viscous = both(0.1) }},
		"stated friction":  {true, tiny, 3, 0.5, func(p *Problem) { friction(p); p.Assume.Coulomb = both(0.5) }},
		"learned friction": {false, tiny, 3, 0.8, friction},
		"friction drift":   {false, tiny, tiny, 0.8, func(p *Problem) { friction(p); p.Learned.FrictionShare = 0.1 }},
		"position error":   {false, tiny, tiny, 0.6, func(p *Problem) { p.Assume.PositionError = both(0.001) }},
		"velocity error":   {false, tiny, tiny, 0.6, func(p *Problem) { p.Assume.VelocityError = both(0.05) }},
		"hold and delay":   {false, tiny, tiny, 0.3, func(p *Problem) { p.Timing = timing.Timing{Period: 0.002, Delay: 0.002} }},
		"drive gravity": {false, tiny, tiny, 0.1, func(p *Problem) {
			p.Settings.DriveGravity, p.Estimator.Delay, p.Timing = true, 0.004, timing.Timing{Period: 1e-5, DelayMin: 0.004, Delay: 0.004}
		}},
		"gain on the feedback": {false, 0.02, tiny, 0.3, func(p *Problem) { p.Assume.DriveGain = 0.15 }},
		"coriolis":             {false, tiny, 0.1, 0.6, filter},
		"second order":         {false, 0.01, 2, 0.3, filter},
		"large error":          {false, 0.06, 0.1, 0.1, func(p *Problem) { p.Assume.Torque = both(3) }},
		"viscous damping":      {false, tiny, 0.1, 0.8, func(p *Problem) { p.Estimator.Parameters[p.Model.Viscous(1)] = 0.5 }},
		"estimator's terms":    {true, tiny, tiny, 0.9, func(p *Problem) { weight(p, "offset", 0.2) }},
		"estimator's net":      {true, 0.001, tiny, 0.9, network},
		"network":              {false, tiny, tiny, 0.4, func(p *Problem) { network(p); p.Assume.PositionError = both(0.001) }},
		"ripple": {false, tiny, tiny, 0.5, func(p *Problem) {
			weight(p, "ripple_sine",
				3)
			p.Assume.PositionError = both(0.001)
		}},
		"stiction":      {false, tiny, 0.3, 0.3, func(p *Problem) { weight(p, "stiction", 0.3) }},
		"load friction": {false, tiny, 3, 0.05, func(p *Problem) { weight(p, "load_friction", 0.03) }},
		"torque gain":   {false, tiny, tiny, 0.7, func(p *Problem) { weight(p, "torque_gain", -0.3); p.Assume.Torque = both(0.1) }},
		"load":          {false, tiny, tiny, 0.6, func(p *Problem) { p.Load = robot.Payload{Most: 0.002} }},
		"load's place": {false, tiny, tiny, 0.4, func(p *Problem) {
			p.Load = robot.Payload{Least: 0.002, Most: 0.002,
				Reach: 0.2}
		}},
		"load's inertia":   {false, 0.01, tiny, 0.1, func(p *Problem) { p.Load = robot.Payload{Least: 0.01, Most: 0.01} }},
		"coupled friction": {false, tiny, 3, 0.5, func(p *Problem) { weight(p, "coupled_friction", 0.3) }},
	} {
		t.Run(name, func(t *testing.T) {
			p, used := newProblem(t, c.stated, c.change), 0.0
			for time := 0.3; time < 5; time += 0.6 {
				used = max(used, newTrial(t, p, time, c.e, c.rate).falsify(t))
			}
			if used < c.share {
				t.Errorf("the truth used only %.2f of the bound", used)
			}
		})
	}
}

func TestTheTubeHoldsAResidualThatDataPinAtTheCentre(t *testing.T) {
	const time = 1.5
	p := newProblem(t, true, func(p *Problem) { p.Assume.Residual, p.Assume.Lipschitz = []float64{1, 1}, []float64{2, 2} })
	for j := range 2 {
		p.Set.Slabs = append(p.Set.Slabs,
			set.Slab{Row: make([]float64, len(p.Base.Columns)), Joint: j, Centre: p.Reference.Point(time).Position})
	}
	r := newTrial(t, p, time, 0.001, 1e-9)
	r.steep = true
	if used := r.falsify(t); used < 0.2 {
		t.Errorf("the truth used only %.2f of the bound", used)
	}
}

// Gravity is odd about the hanging arm, so all that its first order misses there is of the third.
func TestTheTubeHoldsTheThirdOrderWhereTheSecondVanishes(t *testing.T) {
	const e, misread = 0.1, 1e-4
	p := newProblem(t, false, func(p *Problem) {
		p.Reference = control.Sample(2, 5, func(float64, control.Point) {})
		p.Assume.PositionError = []float64{misread, misread}
		p.Settings.Kp, p.Settings.Kd = []float64{0.01, 0.01}, []float64{0.2, 0.2}
	})
	r, used := newTrial(t, p, 1.5, e, 1e-9), 0.0
	dynamics := robot.NewDynamics(p.Model)
	gravity := func(q []float64) []float64 {
		torque := make([]float64, 2)
		dynamics.Pose(q)
		dynamics.Inverse(r.theta, nil, nil, torque)
		return torque
	}
	for range 100 {
		q, step := []float64{r.corner(e), r.corner(e)}, []float64{r.corner(misread), r.corner(misread)}
		change := gravity(floats.AddTo(make([]float64, 2), q, step))
		floats.Sub(change, gravity(q))
		for j := range change {
			missed := floats.Dot(r.c.row(r.c.inverse, j), change) - floats.Dot(r.c.row(r.c.first, j)[:2], step)
			used = max(used, math.Abs(missed)/r.joint[j].model[Nonlinearity].Size())
		}
	}
	if !(used <= 1 && used >= 0.1) {
		t.Errorf("the truth used %.2f of the bound", used)
	}
}

func TestTheKickHoldsTheInertiasErrorTimesTheRate(t *testing.T) {
	const rate = 0.1
	p := newProblem(t, true, func(p *Problem) { p.Assume.Rotor = []float64{0.003, 0.003} })
	r, used := newTrial(t, p, 1.5, 1e-9, rate), 0.0
	dynamics, mass := robot.NewDynamics(p.Model), make([]float64, 4)
	dynamics.Pose(r.c.at[:2])
	for range 100 {
		dynamics.Mass(r.drawRobot(t), mass)
		floats.Sub(mass, r.c.mass)
		momentum := make([]float64, 2)
		robot.MulAdd(momentum, 1, mass, []float64{r.corner(rate), r.corner(rate)})
		for j := range momentum {
			used = max(used, math.Abs(floats.Dot(r.c.row(r.c.inverse, j), momentum))/r.joint[j].kick[Uncertainty])
		}
	}
	if !(used <= 1 && used >= 0.8) {
		t.Errorf("the truth used %.2f of the kick", used)
	}
}

func TestTheToolsBoundHoldsItsPlaceUnderTheJointsErrors(t *testing.T) {
	shipped := newProblem(t, false, func(*Problem) {})
	for time := 0.3; time < 5; time += 0.6 {
		r, errors, furthest := newTrial(t, shipped, time, 1e-9, 1e-9), []float64{0.01, 0.02}, 0.0
		dynamics := robot.NewDynamics(r.Model)
		place := func(q []float64) geom.Vec {
			dynamics.Pose(q)
			return dynamics.Frame(r.tipBody).Point(r.tipPart.Frame.Origin)
		}
		for range 50 {
			q := r.Reference.Point(time + r.corner(r.cell/2)).Position
			on := place(q)
			floats.Add(q, []float64{r.corner(errors[0]), r.corner(errors[1])})
			furthest = max(furthest, place(q).Sub(on).Norm())
		}
		levers := r.levers(r.c)
		if bound := floats.Dot(levers[:2], errors); furthest > bound || furthest < 0.6*bound {
			t.Errorf("at %.1f s the tool was %g off, against %g", time, furthest, bound)
		}
	}
}

// falsify returns the largest share of the bound on the gap that a true robot uses.
func (r *trial) falsify(t *testing.T) (used float64) {
	for range 400 {
		gap, rate, torque := r.gaps(r.loaded(r.drawRobot(t)))
		for j := range gap {
			joint := &r.joint[j]
			// The nominal loop holds the damping, and the rest of unfiltered is the inertia's error.
			damping := r.loops[j].damping
			bound := sum(&joint.model).Widen(joint.unfiltered - damping*joint.now[outRate].Size())
			if !bound.Has(gap[j]+damping*rate[j]) || math.Abs(gap[j]) > joint.next.Gap || math.Abs(torque[j]) > r.command[j] {
				t.Fatalf("at %.1f s, joint %d: the gap %g is outside %v, or the command %g above %g", r.c.time, j, gap[j],
					bound, torque[j], r.command[j])
			}
			used = max(used, math.Abs(gap[j])/joint.next.Gap)
		}
	}
	return used
}
