package funnel

import (
	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/interval"
	"pss_control/certifier/timing"
	"pss_control/robot"
)

const (
	// A guess is inflated by that share and by a hair, so that the iteration ends strictly inside one.
	inflation, hair = 0.02, 1e-12
	maxInflations   = 200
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
	previous                                      guess

	Joint
	// byCause holds each cell's shares, and latest the last of them.
	byCause [causes][]float64
	latest  [causes]float64
}

// inflated returns a guess that holds both, with room to spare around the second.
func (g guess) inflated(next guess) guess {
	grow := func(old, new float64) float64 { return max(old, new*(1+inflation)+hair) }
	widen := func(old, new interval.Interval) interval.Interval {
		return old.Hull(new.Widen(inflation*new.Size() + hair))
	}
	rare := timing.Bucket{Rate: grow(g.rare.Rate, next.rare.Rate), Burst: grow(g.rare.Burst, next.rare.Burst)}
	return guess{
		input:        input{widen(g.push, next.push), grow(g.kick, next.kick), rare},
		acceleration: grow(g.acceleration, next.acceleration), gap: grow(g.gap, next.gap), load: widen(g.load, next.load),
	}
}

func (g guess) inside(outer guess) bool {
	return g.push.Inside(outer.push) && g.kick < outer.kick &&
		g.rare.Rate < outer.rare.Rate && g.rare.Burst < outer.rare.Burst &&
		g.acceleration < outer.acceleration && g.gap < outer.gap && g.load.Inside(outer.load)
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
		bound := t.history[j].output(o, past, joint.guess.input)
		joint.now[o] = bound.Widen(rounding*bound.Size() + hair)
		joint.recent[o] = e.recent[o].Hull(joint.now[o])
	}
	joint.recentAcceleration = max(e.acceleration, joint.guess.acceleration)
}

// close inflates a guess for one cell until it implies a strictly smaller one, and records that.
func (t *tube) close(c *cell) *Failure {
	var before [robot.MaxJoints]earlier
	for j := range t.joint {
		before[j] = t.lookBack(j)
		t.joint[j].guess = t.history[j].previous.inflated(t.history[j].previous)
	}
	t.robots.begin(c)
	for round := 0; ; round++ {
		for j := range t.joint {
			t.assume(j, &before[j])
		}
		t.evaluate(c)
		closed := true
		for j := range t.joint {
			joint := &t.joint[j]
			if round == maxInflations || !(joint.now[outError].Size() < largestError && joint.next.gap < largestAcceleration) {
				return t.blame(c)
			}
			closed = closed && joint.next.inside(joint.guess)
		}
		if closed {
			t.record(c, before[:t.joints])
			return nil
		}
		for j := range t.joint {
			t.joint[j].guess = t.joint[j].guess.inflated(t.joint[j].next)
		}
	}
}

func (t *tube) record(c *cell, before []earlier) {
	var errors [robot.MaxJoints]float64
	t.robots.end(t, c)
	for j := range t.joint {
		joint, h := &t.joint[j], &t.history[j]
		var bounds [outputs]interval.Interval
		for o, past := range before[j].past {
			bounds[o] = h.output(o, past, joint.next.input)
		}
		h.latest = t.shares(j)
		for cause, share := range h.latest {
			h.byCause[cause] = append(h.byCause[cause], share)
		}
		h.record(joint.next.input)
		h.previous = joint.next
		h.bounds, h.acceleration = append(h.bounds, bounds), append(h.acceleration, joint.next.acceleration)
		h.worstSlope, h.worstAcceleration = joint.worstSlope, max(h.worstAcceleration, joint.next.acceleration)
		h.worstLateSlope = max(h.worstLateSlope, joint.lateSlope)
		errors[j] = bounds[outError].Size()
		h.Error, h.Rate = append(h.Error, errors[j]), append(h.Rate, bounds[outRate].Size())
		h.Disturbance = append(h.Disturbance, t.disturbance(c, j))
	}
	t.result.Tip = max(t.result.Tip, t.tipError(c, errors[:]))
	t.checkLimits(c)
}

// shares is the error that each cause of a joint's disturbance would leave if it lasted.
func (t *tube) shares(j int) (shares [causes]float64) {
	joint, k := &t.joint[j], &t.history[j].kernels[outError]
	for cause := range shares {
		shares[cause] = k.total*(joint.model[cause].Size()+joint.push[cause]) + k.kickTotal*joint.kick[cause]
	}
	shares[LostStates] = k.total*joint.next.rare.Rate + k.rise*joint.next.rare.Burst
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

// summary splits the largest error among the causes, by what each contributed up to then.
func (h *history) summary() Joint {
	peak, k := floats.MaxIdx(h.Error), &h.kernels[outError]
	for cause, shares := range h.byCause {
		h.Shares[cause] = (convolve(k.size, shares[:peak]) + last(k.size)*shares[peak]) / k.total
	}
	h.Shares[StartSet] += entry(k.free, peak, 0) + entry(k.sagged, peak, 0)
	floats.Scale(h.Error[peak]/floats.Sum(h.Shares[:]), h.Shares[:])
	return h.Joint
}
