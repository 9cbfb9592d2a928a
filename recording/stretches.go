package recording

import (
	"math"
	"slices"

	"pss_control/trace"
)

const (
	// longestGap parts a hole in the control loop from a pause between experiments, ns.
	longestGap = 100e6
	// holeRatio times the usual interval is a hole.
	holeRatio = 1.5
)

// sample is a state with its effort, and with continuous joints unwrapped.
type sample struct {
	stamp                      int64
	position, velocity, effort []float64
}

// stretches cuts screened states into unbroken stretches, and passes their samples to the sink.
type stretches struct {
	options *Options
	tally   *tally
	sink    Sink
	// Samples with measured effort wait here, since a command may yet come and overrule them.
	reserve *trace.Store

	last   *state // the state before, whether or not it was used
	varied bool   // it was answered by differing commands, whose average is in the newest sample
	answer []float64
	stale  bool // commands may have been lost since the one in force

	length int       // of the open stretch
	window [3]sample // its newest samples, the newest first
	out    sample
	drift  []drift
}

func newStretches(o *Options, sink Sink, t *tally) stretches {
	n := len(o.Joints)
	fresh := func() sample {
		return sample{position: make([]float64, n), velocity: make([]float64, n), effort: make([]float64, n)}
	}
	t.estimated, t.driven, t.agree, t.disagree = make([]bool, n), make([]bool, n), make([]int, n), make([]int, n)
	return stretches{
		options: o, tally: t, sink: sink, reserve: trace.NewStore(n), answer: make([]float64, n),
		window: [3]sample{fresh(), fresh(), fresh()}, out: fresh(), drift: make([]drift, n),
	}
}

func (r *stretches) target() Sink {
	if r.reserve != nil {
		return r.reserve
	}
	return r.sink
}

// dropReserve gives up the measured efforts once there are commands.
func (r *stretches) dropReserve() {
	if r.reserve != nil && r.tally.commands > 0 {
		r.reserve, r.length, r.tally.samples, r.tally.invalid = nil, 0, 0, 0
		clear(r.tally.driven)
	}
}

func (r *stretches) add(s *state, c *screen) {
	r.dropReserve()
	if r.last != nil {
		r.cross(r.last, s, c)
	}
	r.last, r.stale = copyState(r.last, s), r.stale && s.answers == 0
	effort := s.command
	if r.reserve != nil {
		effort = s.measured
	}
	switch {
	case s.stray:
		r.end()
	case !allFinite(s.position) || !allFinite(effort) || r.stale:
		r.tally.invalid++
		r.end()
	default:
		if r.varied = s.varied; s.varied {
			copy(r.answer, s.average)
		} else if s.answers == 0 && r.reserve == nil {
			r.tally.held++
		}
		r.push(s, effort)
	}
}

// cross ends the stretch unless b continues a.
func (r *stretches) cross(a, b *state, c *screen) {
	interval, logged, t := b.stamp-a.stamp, b.logTime-a.logTime, r.tally
	hole := float64(interval) > holeRatio*float64(c.usual)
	switch {
	case interval <= 0:
		t.badStamps++
	case hole && interval > longestGap:
		t.pauses++
		r.stale = r.reserve == nil
	case hole:
		t.gaps, t.longestGap = t.gaps+1, max(t.longestGap, interval)
		r.end()
		r.target().Gap(seconds(interval))
	case b.jumped:
		t.jumps++
	case !slices.EqualFunc(a.velocity, b.velocity, func(x, y float64) bool { return isFinite(x) == isFinite(y) }):
		t.reshaped++
	case r.varied && (!allFinite(r.answer) || 2*logged < c.usualLog || logged > 2*c.usualLog):
		t.unaveraged++ // messages that arrive in bursts have log times that say nothing
	default:
		if r.varied {
			copy(r.window[0].effort, r.answer)
			t.averaged++
		}
		t.longestStep = max(t.longestStep, interval)
		r.compareVelocities(a, b)
		return
	}
	r.end()
}

// push adds a sample to the window. The one before it now has its final effort and both neighbours.
func (r *stretches) push(s *state, effort []float64) {
	w := &r.window
	w[0], w[1], w[2] = w[2], w[0], w[1]
	w[0].stamp = s.stamp
	copy(w[0].position, s.position)
	copy(w[0].velocity, s.velocity)
	copy(w[0].effort, effort)
	for j, q := range s.position {
		if r.options.continuous(j) {
			near := 0.0
			if r.length > 0 {
				near = w[1].position[j]
			}
			w[0].position[j] += 2 * math.Pi * math.RoundToEven((near-q)/(2*math.Pi))
		}
	}
	if r.length++; r.length == 1 {
		return
	}
	for j, v := range w[1].velocity {
		if !isFinite(v) && r.length > 2 {
			w[1].velocity[j], r.tally.estimated[j] = (w[0].position[j]-w[2].position[j])/seconds(w[0].stamp-w[2].stamp), true
		}
	}
	r.emit(&w[1])
}

// emit stores a sample, unless it is at an end of its stretch and so has no central difference.
func (r *stretches) emit(s *sample) {
	if !allFinite(s.velocity) {
		return
	}
	for j, effort := range s.effort {
		r.tally.driven[j] = r.tally.driven[j] || effort != 0
	}
	copy(r.out.position, s.position)
	copy(r.out.effort, s.effort)
	if r.options.Adjust != nil {
		r.options.Adjust(r.out.position, r.out.effort)
	}
	r.target().Add(s.stamp, r.out.position, s.velocity, r.out.effort)
	if r.length > 3 || r.length > 1 && !slices.Contains(r.tally.estimated, true) { // a lone sample is of no use
		r.tally.samples++
	}
}

func (r *stretches) end() {
	if r.length > 1 {
		r.emit(&r.window[0])
		r.target().Break()
	}
	r.length, r.varied = 0, false
	clear(r.drift)
}

func (r *stretches) close() error {
	r.dropReserve()
	r.end()
	reserve := r.reserve
	if r.reserve = nil; reserve == nil || !slices.Contains(r.tally.driven, true) {
		return nil
	}
	data, err := reserve.Snapshot()
	if err != nil {
		return err
	}
	for segment := range data.All() {
		for k := range segment.Len() {
			r.sink.Add(segment.Start+int64(math.Round(segment.Time(k)*1e9)), segment.Position(k), segment.Velocity(k), segment.Effort(k))
		}
		r.sink.Break()
	}
	for range data.Gaps.Count {
		r.sink.Gap(data.Gaps.Longest)
	}
	return nil
}

// drift is a joint's recent motion, by its positions and by its velocities.
type drift struct{ moved, integrated, time float64 }

// compareVelocities counts how often the velocities agree with a clear motion.
// Single steps are too small to show a wrong unit or sign.
func (r *stretches) compareVelocities(a, b *state) {
	const clearMotion, longest = 5 * jumpFloor, 1.0
	dt := seconds(b.stamp - a.stamp)
	for j := range r.drift {
		d := &r.drift[j]
		d.moved += r.options.step(j, a.position[j], b.position[j])
		d.integrated += dt * (a.velocity[j] + b.velocity[j]) / 2
		switch d.time += dt; {
		case !isFinite(d.integrated + d.moved), d.time > longest:
		case math.Abs(d.moved) < clearMotion:
			continue
		case d.integrated/d.moved > 0.5 && d.integrated/d.moved < 2:
			r.tally.agree[j]++
		default:
			r.tally.disagree[j]++
		}
		*d = drift{}
	}
}
