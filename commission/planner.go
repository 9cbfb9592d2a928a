package commission

import (
	"math"
	"math/rand/v2"

	"pss_control/control"
	"pss_control/robot"
)

// The job is LadderAfter training runs, the gain ladder, the rest of TrainingRuns, and CheckRuns.
const (
	TrainingRuns = 3
	LadderAfter  = 1
	CheckRuns    = 3
)

// How long the runs last at least, in seconds. A long reference makes them longer.
const (
	swayTime   = 10.0 // the sines, at the start of a run
	firstTime  = 13.0
	tourTime   = 29.0
	errandTime = 20.0
	checkTime  = 9.0
)

const (
	// ditherShare of the effort limit shows the delay, and is too little to shake an elastic joint.
	ditherShare = 0.03
	// frictionError is by how much a check motion compensates friction wrongly, as on another day.
	frictionError = 0.1
)

// Planner plans motions that stay within exploration.reach of the reference, and inside the limits.
type Planner struct {
	Model     *robot.Model
	Settings  *control.Settings
	Reference *control.Reference
	Seed      uint64
	// Home, if set, is where the robot was found. The first training run starts there, so that the data include it.
	Home []float64
}

// Motion is a run at trust 1. It starts and ends at rest at Planner.Start.
type Motion struct {
	Reference     *control.Reference
	Dither        control.Dither
	FrictionScale float64
}

// Start is the reference's first position.
func (p Planner) Start() []float64 { return p.Reference.Point(0).Position }

// Training plans a training run, counted from 0. The first is gentle, since little is known by then.
// Those with an odd index go to the ends of each joint's range, and reach its top speed both ways.
func (p Planner) Training(index int, e *control.Estimator) Motion {
	r := p.route(e, 2*uint64(index))
	motion := Motion{FrictionScale: 1}
	switch {
	case index == 0:
		r.pace = gentle
		r.sway(swayTime)
		r.errands(firstTime, r.creep)
		motion.Dither = control.Dither{Share: p.ditherShare(e), Seed: r.random.Uint64()}
	case index%2 == 1:
		r.crawls()
		r.tour()
		r.sprints()
		r.errands(tourTime, r.creep)
	default:
		r.sway(swayTime)
		r.errands(errandTime, r.creep)
	}
	motion.Reference = r.finish()
	if index == 0 && p.Home != nil {
		motion.Reference = p.Settings.Move(control.Rest(p.Home), control.Rest(p.Start())).Then(motion.Reference)
	}
	return motion
}

// Check plans a check run, counted from 0: pick and place, with dwells and tiny moves.
func (p Planner) Check(index int, e *control.Estimator) Motion {
	r := p.route(e, 2*uint64(index)+1)
	r.pace = working
	r.errands(checkTime, r.nudges)
	scales := [CheckRuns]float64{1 - frictionError, 1 + frictionError, 1}
	return Motion{Reference: r.finish(), FrictionScale: scales[index%CheckRuns]}
}

// ditherShare is the share of the configured dither that takes about ditherShare of an effort limit.
func (p Planner) ditherShare(e *control.Estimator) float64 {
	const mostTaken = 0.2 // the controller itself gives a heavy joint no more of its limit
	n, share := len(p.Model.Joints), 1.0
	mass := massAt(p.Model, e.Theta(p.Model), p.Start())
	for j, limit := range p.Settings.EffortLimit {
		share = min(share, ditherShare/min(mass[j*n+j]*p.Settings.DitherSize(j)/limit, mostTaken))
	}
	return share
}

func massAt(m *robot.Model, theta robot.Parameters, q []float64) []float64 {
	d, mass := robot.NewDynamics(m), make([]float64, len(q)*len(q))
	d.Pose(q)
	d.Mass(theta, mass)
	return mass
}

// fenceMargin is how far a planned motion keeps from joint j's fences, so that a tracking error crosses none.
func fenceMargin(s *control.Settings, j int) float64 { return min(0.02, 0.05*(s.Upper[j]-s.Lower[j])) }

// route starts an empty route, and finds how far it may stray from the reference.
func (p Planner) route(e *control.Estimator, stream uint64) *route {
	const (
		spacing    = 0.01 // s between the reference's points that are looked at
		reachShare = 0.97 // leaves room for the tracking error
	)
	n := len(p.Model.Joints)
	r := &route{
		Planner: p, dynamics: robot.NewDynamics(p.Model), theta: e.Theta(p.Model), pace: brisk,
		random: rand.New(rand.NewPCG(p.Seed, stream)), here: place{offset: make([]float64, n)},
		low: make([]float64, n), high: make([]float64, n), ownSpeed: make([]float64, n),
	}
	lowest, highest, point := p.Start(), p.Start(), control.NewPoint(n)
	count := math.Ceil(p.Reference.Duration() / spacing)
	for k := range int(count) + 1 {
		p.Reference.At(p.Reference.Duration()*float64(k)/count, point)
		for j, q := range point.Position {
			lowest[j], highest[j] = min(lowest[j], q), max(highest[j], q)
			r.ownSpeed[j] = max(r.ownSpeed[j], math.Abs(point.Velocity[j]))
		}
	}
	for j, reach := range p.Settings.Exploration.Reach {
		margin := fenceMargin(p.Settings, j)
		r.low[j] = -max(min(reachShare*reach, lowest[j]-p.Settings.Lower[j]-margin), 0)
		r.high[j] = max(min(reachShare*reach, p.Settings.Upper[j]-margin-highest[j]), 0)
	}
	return r
}
