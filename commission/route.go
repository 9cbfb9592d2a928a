package commission

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"pss_control/control"
	"pss_control/robot"
)

const (
	// beat divides the time of every leg, so that legs meet at the knots of control.Sample.
	beat = 0.02
	// steadyRamp is the share of a steady leg's time in which it speeds up.
	steadyRamp = 0.125
	// A leg that asks too much is slowed by slowing, at most slowings times.
	slowing, slowings = 1.08, 50
	// heaviest is the share of an effort limit that a leg may take if slowing does not help.
	heaviest = 0.9
	// rateShare of an effort-rate limit is left to the motion, and the rest to the feedback.
	rateShare = 0.5
)

// pace is how much of the speed and effort limits a route uses, and its top speed and acceleration in any case.
type pace struct{ speedShare, effortShare, speed, acceleration float64 }

var (
	gentle  = pace{speedShare: 0.5, effortShare: 0.55, speed: 1.5, acceleration: 8}
	working = pace{speedShare: 0.7, effortShare: 0.7, speed: 3.5, acceleration: 20}
	brisk   = pace{speedShare: 0.85, effortShare: 0.8, speed: 5, acceleration: 30}
)

// place is the reference's position at the time phase, plus an offset. Any blend of two places is within reach.
type place struct {
	phase  float64
	offset []float64
}

// leg goes from rest to rest, with equally many waves added to each joint.
type leg struct {
	from, to        place
	start, duration float64
	waves           []control.Wave
	steady          bool // at a constant speed, between short ramps
}

// route is a motion under construction.
type route struct {
	Planner
	dynamics *robot.Dynamics
	theta    robot.Parameters
	random   *rand.Rand
	pace     pace

	low, high []float64 // each joint's range of offsets
	ownSpeed  []float64 // the reference's top speed

	legs []leg
	here place
	time float64
}

// at writes the point of a leg, t seconds into it.
func (r *route) at(l *leg, t float64, p control.Point) {
	const fadeTime = 1.0
	share, rate, curve := smoothStep(t / l.duration)
	if l.steady {
		share, rate, curve = steadyStep(t / l.duration)
	}
	rate, curve = rate/l.duration, curve/(l.duration*l.duration)
	span := l.to.phase - l.from.phase
	r.Reference.At(l.from.phase+share*span, p)
	for j, from := range l.from.offset {
		shift := l.to.offset[j] - from
		slope := span*p.Velocity[j] + shift
		p.Position[j] += from + share*shift
		p.Acceleration[j] = p.Acceleration[j]*span*span*rate*rate + slope*curve
		p.Velocity[j] = slope * rate
	}
	addWaves(l.waves, t, l.duration, fadeTime, p)
}

// steadyStep is like smoothStep, with a constant slope between two ramps that each take steadyRamp of it.
func steadyStep(x float64) (value, slope, curvature float64) {
	if x > 0.5 {
		value, slope, curvature = steadyStep(1 - x)
		return 1 - value, slope, -curvature
	}
	const top = 1 / (1 - steadyRamp)
	if x >= steadyRamp {
		return top * (x - steadyRamp/2), top, 0
	}
	u := max(x, 0) / steadyRamp
	return top * steadyRamp * u * u * u * (1 - u/2), top * u * u * (3 - 2*u), top * 6 * u * (1 - u) / steadyRamp
}

// addWaves adds equally many waves to each joint, faded in after time 0 and out before the duration ends.
func addWaves(waves []control.Wave, t, duration, fadeTime float64, p control.Point) {
	size, rate, curve := smoothStep(min(t, duration-t) / fadeTime)
	rate, curve = math.Copysign(rate/fadeTime, duration/2-t), curve/(fadeTime*fadeTime)
	for i, wave := range waves {
		j := i * len(p.Position) / len(waves)
		sin, cos := math.Sincos(wave.Frequency*t + wave.Phase)
		q, v := wave.Amplitude*sin, wave.Amplitude*wave.Frequency*cos
		p.Position[j] += size * q
		p.Velocity[j] += size*v + rate*q
		p.Acceleration[j] += 2*rate*v + (curve-size*wave.Frequency*wave.Frequency)*q
	}
}

func (r *route) topSpeed(j int) float64 {
	return min(r.pace.speedShare*r.Settings.Speed[j], max(r.pace.speed, r.ownSpeed[j]))
}

// strain is the largest share of the pace that a leg takes apart from effort, and its largest share of an effort limit.
func (r *route) strain(l *leg) (motion, effort float64) {
	load := r.Settings.Load(r.dynamics, r.theta, l.duration, func(t float64, p control.Point) {
		r.at(l, t, p)
		for j, v := range p.Velocity {
			motion = max(motion, math.Abs(v)/r.topSpeed(j), math.Sqrt(math.Abs(p.Acceleration[j])/r.pace.acceleration))
		}
	})
	return max(motion, load.EffortRate.Share/rateShare), load.Effort.Share
}

// timed returns the quickest leg to a place that takes at least that long, and whether the motors can make it.
func (r *route) timed(to place, shortest float64) (l leg, possible bool) {
	const worthwhile = 0.985 // slowing goes on while it cuts the effort to this share
	l = leg{from: r.here, to: to, duration: shortest}
	effort := math.Inf(1)
	for range slowings {
		l.duration = beat * math.Ceil(l.duration/beat-1e-9)
		before := effort
		var motion float64
		motion, effort = r.strain(&l)
		if motion <= 1 && (effort <= r.pace.effortShare || effort > worthwhile*before) {
			break
		}
		if motion > slowing {
			l.duration *= math.Sqrt(motion)
		} else if effort > r.pace.effortShare {
			l.duration *= slowing
		} else {
			l.duration += beat
		}
	}
	return l, effort <= heaviest
}

// move goes to a place or, if the motors cannot, to one nearer to the reference.
func (r *route) move(to place, shortest float64) {
	for _, share := range []float64{1, 0.7, 0.4} {
		nearer := place{to.phase, slices.Clone(to.offset)}
		for j := range nearer.offset {
			nearer.offset[j] *= share
		}
		l, possible := r.timed(nearer, shortest)
		if possible {
			r.add(l)
			return
		}
	}
	r.follow(to.phase, shortest)
}

// follow goes back to the reference, and along it. The user has vouched for that way.
func (r *route) follow(phase, shortest float64) {
	none := make([]float64, len(r.low))
	for _, to := range []place{{r.here.phase, none}, {phase, none}} {
		l, _ := r.timed(to, shortest)
		r.add(l)
	}
}

func (r *route) add(l leg) {
	l.start = r.time
	r.legs, r.here, r.time = append(r.legs, l), l.to, r.time+l.duration
}

func (r *route) dwell(duration float64) {
	r.add(leg{from: r.here, to: r.here, duration: beat * math.Ceil(duration/beat)})
}

// finish returns to the start, and returns the whole motion.
func (r *route) finish() *control.Reference {
	const homing, settling = 0.8, 0.1 // s
	r.move(place{0, make([]float64, len(r.low))}, homing)
	r.dwell(settling)
	return r.join()
}

func (r *route) join() *control.Reference {
	return control.Sample(len(r.low), r.time, func(t float64, p control.Point) {
		next := sort.Search(len(r.legs), func(i int) bool { return r.legs[i].start > t })
		l := &r.legs[next-1]
		r.at(l, t-l.start, p)
	})
}
