package funnel

import (
	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/interval"
	"pss_control/certifier/witness"
)

const (
	// hair widens an output that is exactly zero.
	hair = 1e-12
	// largestError is past any use, and keeps a continuous joint's error from wrapping.
	largestError = 1.0
	// largestAcceleration ends an iteration that diverges.
	largestAcceleration = 1e9
)

// history is what one joint's closed cells leave.
type history struct {
	*response
	bounds                                        [][outputs]interval.Interval
	acceleration                                  []float64
	worstSlope, worstAcceleration, worstLateSlope float64

	Joint
	peak float64 // of the error
	// byCause holds the recent cells' shares, and latest the last of them.
	byCause [causes][]float64
	latest  [causes]float64
}

// inside reports whether one guess lies strictly inside another. No guess is inside one that is not a number.
func inside(g, outer witness.Guess) bool {
	return g.Push.Inside(outer.Push) && g.Kick < outer.Kick &&
		g.Rare.Rate < outer.Rare.Rate && g.Rare.Burst < outer.Rare.Burst &&
		g.Acceleration < outer.Acceleration && g.Gap < outer.Gap && g.Load.Inside(outer.Load)
}

// meaningful reports whether a guess has no negative size, which would make Lemma 3's bounds shrink.
func meaningful(g witness.Guess) bool {
	return min(g.Push.Radius(), g.Kick, g.Rare.Rate, g.Rare.Burst, g.Acceleration, g.Gap, g.Load.Radius()) >= 0
}

// earlier is what a joint's closed cells imply for the next.
type earlier struct {
	past, recent [outputs]interval.Interval
	acceleration float64
}

// lookBack covers the cells from which a command may still act, or be followed by one that does.
func (t *tube) lookBack(j int) (e earlier) {
	h := &t.history[j]
	from := len(h.bounds) - t.memory
	for o := range e.recent {
		e.past[o] = h.past(o)
		e.recent[o] = interval.Around(0, t.start[j][o]+t.resting(j)[o])
		if from >= 0 {
			e.recent[o] = h.bounds[from][o]
		}
	}
	for m := max(from, 0); m < len(h.bounds); m++ {
		e.acceleration = max(e.acceleration, h.acceleration[m])
		for o, bound := range h.bounds[m] {
			e.recent[o] = e.recent[o].Hull(bound)
		}
	}
	return e
}

// assume sets a joint's outputs from its guess.
func (t *tube) assume(j int, e *earlier) {
	joint := &t.joint[j]
	for o, past := range e.past {
		bound := t.history[j].output(o, past, joint.guess.Input)
		joint.now[o] = bound.Widen(sumRounding*bound.Size() + hair)
		joint.recent[o] = e.recent[o].Hull(joint.now[o])
	}
	joint.recentAcceleration = max(e.acceleration, joint.guess.Acceleration)
}

// close lets the guide try guesses for one cell, and records the last if it implies a strictly smaller one.
func (t *tube) close(c *cell) *Failure {
	for j := range t.joint {
		t.before[j] = t.lookBack(j)
	}
	t.robots.begin(c)
	closed := false
	t.Guide.Close(func(guesses []witness.Guess) (implied []witness.Guess, holds bool) {
		implied, closed = t.try(c, guesses)
		return implied, closed
	})
	if !closed {
		return t.blame(c)
	}
	t.record(c)
	return nil
}

// try is a witness.Try.
func (t *tube) try(c *cell, guesses []witness.Guess) (implied []witness.Guess, holds bool) {
	if len(guesses) != t.joints {
		return nil, false
	}
	for j, guess := range guesses {
		if !meaningful(guess) {
			return nil, false
		}
		t.joint[j].guess = guess
		t.assume(j, &t.before[j])
	}
	t.evaluate(c)
	holds = true
	for j := range t.joint {
		joint := &t.joint[j]
		if !(joint.now[outError].Size() < largestError && joint.next.Gap < largestAcceleration) {
			return nil, false
		}
		t.implied[j] = joint.next
		holds = holds && inside(joint.next, joint.guess)
	}
	return t.implied, holds
}

func (t *tube) record(c *cell) {
	levers, tip := t.levers(c), 0.0
	t.robots.end(t, c)
	for j := range t.joint {
		joint, h := &t.joint[j], &t.history[j]
		var bounds [outputs]interval.Interval
		for o, past := range t.before[j].past {
			bounds[o] = h.output(o, past, joint.next.Input)
		}
		h.latest = t.shares(j)
		for cause, share := range h.latest {
			h.byCause[cause] = remember(h.byCause[cause], share, h.lags)
		}
		h.record(joint.next.Input)
		h.bounds, h.acceleration = remember(h.bounds, bounds, t.memory), remember(h.acceleration, joint.next.Acceleration, t.memory)
		h.worstSlope, h.worstAcceleration = joint.worstSlope, max(h.worstAcceleration, joint.next.Acceleration)
		h.worstLateSlope = max(h.worstLateSlope, joint.lateSlope)
		e := bounds[outError].Size()
		h.Error, h.Rate = append(h.Error, e), append(h.Rate, bounds[outRate].Size())
		h.Disturbance = append(h.Disturbance, t.disturbance(c, j))
		if e > h.peak {
			h.peak = e
			h.splitError()
		}
		tip += levers[j] * e
		h.Lever = max(h.Lever, levers[j])
		if room := t.room(c, j); len(h.Error) == 1 || room < h.Room {
			h.Room, h.RoomTime = room, c.time
		}
	}
	t.result.Tip = max(t.result.Tip, tip)
	t.checkLimits(c)
}

// shares is the error that each cause of a joint's disturbance would leave if it lasted.
func (t *tube) shares(j int) (shares [causes]float64) {
	joint, k := &t.joint[j], &t.history[j].kernels[outError]
	for cause := range shares {
		shares[cause] = k.total*(joint.model[cause].Size()+joint.push[cause]) + k.kickTotal*joint.kick[cause]
	}
	shares[LostStates] = k.total*joint.next.Rare.Rate + k.rise*joint.next.Rare.Burst
	return shares
}

// blame finds what a tube that does not close began with: the disturbance on the
// reference itself, with friction as uncertain as it has become. It spoils the proof.
func (t *tube) blame(c *cell) *Failure {
	for j := range t.joint {
		t.joint[j] = jointTube{sign: t.joint[j].sign}
		t.history[j].worstSlope, t.history[j].worstAcceleration, t.history[j].worstLateSlope = 0, 0, 0
		t.start[j] = [outputs]float64{}
	}
	if l, ok := t.robots.(*learned); ok {
		l.effort = newEffort(t.proof)
		l.begin(c)
	}
	t.evaluateWithSigns(c)
	worst := 0
	for j := range t.history {
		t.history[j].latest = t.shares(j)
		if floats.Sum(t.history[j].latest[:]) > floats.Sum(t.history[worst].latest[:]) {
			worst = j
		}
	}
	return t.failure(Open, c, worst)
}

func (t *tube) failure(kind Kind, c *cell, j int) *Failure {
	return &Failure{Kind: kind, Time: c.time, Joint: j, Shares: t.history[j].latest}
}

// splitError splits the latest cell's error among the causes, by what each contributed up to then.
func (h *history) splitError() {
	k := &h.kernels[outError]
	for cause, shares := range h.byCause {
		h.Shares[cause] = (convolve(k.size, shares[:len(shares)-1]) + last(k.size)*last(shares)) / k.total
	}
	h.Shares[StartSet] += entry(k.free, h.closed-1, 0) + entry(k.sagged, h.closed-1, 0)
	floats.Scale(h.peak/floats.Sum(h.Shares[:]), h.Shares[:])
}
