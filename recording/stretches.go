package recording

import (
	"math"
	"slices"

	"pss_control/config"
	"pss_control/trace"
)

const (
	// longestGap parts a hole in the control loop from a pause between experiments, ns.
	longestGap = 100e6
	// holeRatio times the usual interval is a hole.
	holeRatio = 1.5
	// A hole of up to longestBridge ns, or bridgeSteps usual intervals, is bridged: it is short against a
	// window of the momentum balance, and a guess at its torque costs less than losing the windows around it.
	longestBridge = 40e6
	bridgeSteps   = 5
)

// sample is a state with its effort, and with continuous joints unwrapped.
type sample struct {
	stamp                      int64
	position, velocity, effort []float64
	guessed                    bool // the effort until the next sample is not known
}

// stretches cuts screened states into unbroken stretches, and passes their samples to the sink.
type stretches struct {
	options *Options
	tally   *tally
	sink    Sink
	// Samples with measured effort wait here, since a command may yet come and overrule them.
	reserve *trace.Store

	last     *state // the state before, whether or not it was used
	varied   bool   // it was answered by differing commands
	absorbed bool   // stale states with fresh torques followed it
	unsure   bool
	answer   []float64 // its mean torque, if either is so
	stale    bool      // commands may have been lost since the one in force

	length int       // of the open stretch
	window [3]sample // its newest samples, the newest first
	out    sample
}

func newStretches(o *Options, sink Sink, t *tally) stretches {
	n := len(o.Joints)
	fresh := func() sample {
		return sample{position: make([]float64, n), velocity: make([]float64, n), effort: make([]float64, n)}
	}
	t.estimated, t.driven, t.agreements = make([]bool, n), make([]bool, n), make([]agreement, n)
	return stretches{
		options: o, tally: t, sink: sink, reserve: trace.NewStore(n), answer: make([]float64, n),
		window: [3]sample{fresh(), fresh(), fresh()}, out: fresh(),
	}
}

func (r *stretches) target() Sink {
	if r.reserve != nil {
		return r.reserve
	}
	return r.sink
}

// measured reports whether the torque is, so far, the states' own and not known to echo the commands.
func (r *stretches) measured() bool {
	return r.tally.commands == 0 && r.options.Log.Effort != config.EffortCommand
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
	effort := s.command
	if r.reserve != nil {
		effort = s.measured
	}
	if r.last != nil {
		r.cross(r.last, s, effort, c)
	}
	r.last, r.stale = copyState(r.last, s), r.stale && s.answers == 0
	switch {
	case s.stray:
		r.end()
	case !allFinite(s.position) || !allFinite(effort) || r.stale:
		r.tally.leaveOut(s.position, effort)
		r.end()
	default:
		r.varied, r.absorbed, r.unsure = s.varied, s.absorbed, s.unsure && r.reserve == nil
		if s.varied || s.absorbed {
			copy(r.answer, s.average)
		} else if s.answers == 0 && r.reserve == nil {
			r.tally.held++
		}
		r.push(s, effort)
	}
}

// cross ends the stretch unless b, which has that effort, continues a.
func (r *stretches) cross(a, b *state, effort []float64, c *screen) {
	interval, t := b.stamp-a.stamp, r.tally
	steps := float64(interval) / float64(c.usual)
	hole := steps > holeRatio
	// Messages that arrive in bursts have log times that say nothing.
	logged, due := float64(b.logTime-a.logTime), float64(c.usualLog)*max(steps, 1)
	weighed := allFinite(r.answer) && (r.absorbed || 2*logged >= due && logged <= 2*due)
	switch {
	case interval <= 0:
		t.badStamps++
	case hole && interval > longestGap:
		t.pauses++
		r.stale = r.reserve == nil
	case hole && b.backlog >= fullQueue*c.usual: // the recorder's own loss, which says nothing of the loop
		t.overruns++
	case interval > longestBridge && steps > bridgeSteps:
		t.gaps, t.longestGap = t.gaps+1, max(t.longestGap, interval)
		r.end()
		r.target().Gap(seconds(interval))
	case b.jumped:
		t.jumps++
	case !slices.EqualFunc(a.velocity, b.velocity, func(x, y float64) bool { return isFinite(x) == isFinite(y) }):
		t.reshaped++
	case r.varied && !weighed && !hole:
		t.unaveraged++
	default:
		r.settleEffort(effort, steps, weighed)
		if hole {
			t.bridged, t.longestBridged = t.bridged+1, max(t.longestBridged, interval)
		} else {
			t.longestStep = max(t.longestStep, interval)
		}
		return
	}
	r.end()
}

// settleEffort gives the newest sample the torque that acted until the next, which has that effort
// and comes that many usual intervals later. Weighed says that the mean of its commands is known.
func (r *stretches) settleEffort(next []float64, steps float64, weighed bool) {
	open, hole, mixed := &r.window[0], steps > holeRatio, r.varied || r.absorbed
	if mixed && weighed {
		copy(open.effort, r.answer)
		r.tally.averaged++
	} else if hole && allFinite(next) {
		// The lost commands are taken to lie on the line to the next, each held for a usual interval.
		for j := range next {
			open.effort[j] += (next[j] - open.effort[j]) * (steps - 1) / (2 * steps)
		}
	}
	open.guessed = hole || r.unsure || mixed // a mean is no held torque
}

// push adds a sample to the window. The one before it now has its final effort and both neighbours.
func (r *stretches) push(s *state, effort []float64) {
	w := &r.window
	w[0], w[1], w[2] = w[2], w[0], w[1]
	w[0].stamp, w[0].guessed = s.stamp, false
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
	r.length++
	if r.length == 1 {
		return
	}
	for j, v := range w[1].velocity {
		if !isFinite(v) && r.length > 2 {
			before, after := seconds(w[1].stamp-w[2].stamp), seconds(w[0].stamp-w[1].stamp)
			slopeBefore := (w[1].position[j] - w[2].position[j]) / before
			slopeAfter := (w[0].position[j] - w[1].position[j]) / after
			w[1].velocity[j] = (after*slopeBefore + before*slopeAfter) / (before + after)
			r.tally.estimated[j] = true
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
	if r.options.Adjust != nil && !r.measured() {
		r.options.Adjust(r.out.position, r.out.effort)
	}
	r.target().Add(s.stamp, r.out.position, s.velocity, r.out.effort)
	if s.guessed {
		r.target().Bridge()
	}
	if r.length > 3 || r.length > 1 && !slices.Contains(r.tally.estimated, true) { // a lone sample is of no use
		r.tally.samples++
	}
}

func (r *stretches) end() {
	if r.length > 1 {
		r.emit(&r.window[0])
		r.target().Break()
	}
	r.length, r.varied, r.absorbed, r.unsure = 0, false, false, false
}

func (r *stretches) close() error {
	r.dropReserve()
	r.end()
	reserve := r.reserve
	r.reserve = nil
	if reserve == nil || !slices.Contains(r.tally.driven, true) {
		return nil
	}
	data, err := reserve.Snapshot()
	if err != nil {
		return err
	}
	data.Replay(r.sink)
	return nil
}
