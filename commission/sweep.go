package commission

import (
	"math"
	"slices"

	"pss_control/control"
	"pss_control/robot"
)

const (
	// The sweep takes sweepTime seconds, or recheckTime, and fades in and out over sweepFade.
	sweepTime, recheckTime, sweepFade = 3.5, 2.5, 0.6
	// It goes sweepSize either way, or as far as the reach, but always leastSweep, to leave stiction behind.
	sweepSize, leastSweep = 0.08, 0.03
	// sweepHalf is the half-width of its windows, in ticks. It averages out a 14-bit encoder.
	sweepHalf = 40
	// firstFrequency is the first gains' ω, unless ω times the loop's latency would pass firstPhase.
	firstFrequency, firstPhase = 16.0, 0.15
)

// sweepWaves per joint: two that tell inertia from the slope of gravity, and a tremor whose phase shows the delay.
const sweepWaves = 3

// sweep moves all joints at once.
type sweep struct {
	from, centre []float64
	waves        []control.Wave
	duration     float64
	firstTick    int
	timed        int       // joints whose delay is measured
	moments      []moments // for the joints so far
	mounting     mountingSearch
}

func newSweep(joints int) sweep {
	return sweep{
		from: make([]float64, joints), centre: make([]float64, joints),
		waves: make([]control.Wave, sweepWaves*joints), moments: make([]moments, 0, joints),
	}
}

// room returns the position nearest to q around which joint j can move by size, which is at most the wanted one.
func room(s *control.Settings, j int, q, wanted float64) (centre, size float64) {
	low, high := s.Lower[j]+fenceMargin(s, j), s.Upper[j]-fenceMargin(s, j)
	size = min(wanted, max(s.Exploration.Reach[j], leastSweep), (high-low)/2)
	return min(max(q, low+size), high-size), size
}

func (c *Contact) startSweep() {
	const (
		slow, quick        = 3.2, 9.0    // rad/s
		tremor, tremorSize = 40.0, 0.001 // rad/s, and rad
		quickShare         = 0.3         // of the size
		speedShare         = 0.1         // of the speed limit, for each sine
		torqueShare        = 0.2         // of the largest probe, for each sine
	)
	s, n := &c.sweep, len(c.joints)
	s.duration, s.firstTick = sweepTime, c.record.ticks
	if c.known != nil {
		s.duration = recheckTime
	}
	copy(s.from, c.position())
	c.dynamics.Mass(c.theta, c.mass)
	for j := range n {
		var size float64
		s.centre[j], size = room(c.settings, j, c.home[j], sweepSize)
		_, spread := math.Modf(0.618 * float64(j)) // the golden ratio keeps the joints' frequencies apart
		for i, wave := range [...]control.Wave{
			{Frequency: slow * (1 + spread/3), Amplitude: (1 - quickShare) * size, Phase: float64(2 * j)},
			{Frequency: quick * (1 - spread/4), Amplitude: quickShare * size, Phase: float64(j)},
			{Frequency: tremor * (1 + spread/3), Amplitude: tremorSize},
		} {
			torque := wave.Frequency * math.Hypot(c.mass[j*n+j]*wave.Frequency, c.joints[j].viscous)
			wave.Amplitude = min(wave.Amplitude, speedShare*c.settings.Speed[j]/wave.Frequency)
			wave.Amplitude = min(wave.Amplitude, torqueShare*c.largestProbe(j)/torque)
			s.waves[sweepWaves*j+i] = wave
		}
	}
	c.enter(sweeping)
}

func (c *Contact) continueSweep() {
	s, t := &c.sweep, c.time-c.began
	blend := s.duration / 2
	share, rate, curve := smoothStep(t / blend)
	for j, from := range s.from {
		shift := s.centre[j] - from
		c.setpoint.Position[j] = from + share*shift
		c.setpoint.Velocity[j], c.setpoint.Acceleration[j] = rate/blend*shift, curve/(blend*blend)*shift
	}
	addWaves(s.waves, t, s.duration, sweepFade, c.setpoint)
	if t >= s.duration {
		c.enter(judging)
	}
}

func (c *Contact) compensateFriction() {
	const share = 0.8 // a probe's estimate is rough, and too much would push
	for j, speed := range c.setpoint.Velocity {
		c.push[j] += share * (c.joints[j].coulomb*clamp(speed/slideSpeed, 1) + c.joints[j].viscous*speed)
	}
}

// judge does a little of the fit in each step, so that none takes long.
func (c *Contact) judge() {
	s := &c.sweep
	j := len(s.moments)
	over := span{from: s.firstTick, to: s.firstTick + int(s.duration/tick), half: sweepHalf}
	switch {
	case s.timed < len(c.joints) && c.known == nil:
		c.measureDelay(s.timed, over)
		s.timed++
	case j < len(c.joints):
		s.moments = append(s.moments, c.record.moments(j, j, c.baseMass(), over, int(math.Round(c.delay()/tick))))
		if s.moments[j].windows < leastWindows {
			c.end(c.jammed(j))
		}
	case c.known != nil:
		c.end(c.compare())
	case c.searchMounting():
		c.end(c.concludeGravity())
	}
}

// measureDelay fits how much the joint's motion lags its commands.
func (c *Contact) measureDelay(j int, over span) {
	const (
		refinements = 2 // the delay enters linearly, which holds only for a small one
		longest     = 0.05
		free        = passive | anyGravity | 1<<commandRateColumn | 1<<modelColumn
	)
	facts := &c.joints[j]
	over.half /= 2 // which lets the tremor through
	for range refinements {
		late := math.Round(facts.delay / tick)
		m := c.record.moments(j, j, c.baseMass(), over, int(late))
		weights, _ := m.explain(unexplained(1, c.commandedGravity()), free)
		facts.delay = min(max(late*tick+weights[commandRateColumn], 0), longest)
	}
}

// delay is the median of the joints' delays, the drive's lag included.
func (c *Contact) delay() float64 {
	if c.known != nil {
		return c.known.Latency()
	}
	for j, facts := range c.joints {
		c.total[j] = facts.delay
	}
	return median(c.total)
}

// median sorts the values.
func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// Findings is what first contact measured.
type Findings struct {
	// Estimator is the URDF with rotor inertia, friction, delay, and the error of its weight at home as an offset.
	Estimator    *control.Estimator
	Gains        Gains
	DriveGravity bool
	// Period is the usual time between states, and Delay how late a command acts, in seconds.
	Period, Delay float64
	// Inertia is each joint's own at home, and Friction its Coulomb friction.
	Inertia, Friction []float64
}

// Findings returns the result, once Step has reported that it is done.
// After a recheck, estimator and gains are the known ones.
func (c *Contact) Findings() *Findings {
	n := len(c.joints)
	f := &Findings{
		Estimator: c.known, Gains: GainsOf(c.settings), DriveGravity: c.driveGravity,
		Period: control.Round(median(slices.Clone(c.intervals)), 6), Delay: c.delay(),
	}
	mass := massAt(c.model, c.known.Theta(c.model), c.home)
	for j := range n {
		weights, _ := c.sweep.moments[j].explain(unexplained(1, c.commandedGravity()), passive)
		f.Inertia = append(f.Inertia, mass[j*n+j]+weights[accelerationColumn])
		f.Friction = append(f.Friction, max(weights[directionColumn], 0))
	}
	if c.known == nil {
		f.Estimator = c.estimator()
		frequency := min(firstFrequency, c.frequency, firstPhase/(f.Delay+f.Period))
		for j := range n {
			f.Gains.set(j, frequency, filterFactor/frequency)
		}
	}
	return f
}

func (c *Contact) estimator() *control.Estimator {
	e := control.NewEstimator(c.model)
	copy(e.Parameters, c.theta)
	e.Delay, e.Drives = c.delay(), make([]robot.Drive, len(c.joints))
	offset := slices.IndexFunc(robot.Terms[:], func(term robot.Term) bool { return term.Name == "offset" })
	for j, facts := range c.joints {
		e.Parameters[c.model.Coulomb(j)], e.Parameters[c.model.Viscous(j)] = facts.coulomb, facts.viscous
		e.Drives[j].Weights[offset] = c.bias[j]
	}
	return e
}
