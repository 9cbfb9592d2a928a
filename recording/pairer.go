package recording

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"pss_control/msgs"
	"pss_control/trace"
)

// lookahead is how many states wait, so that the usual interval and a second
// source are known before any of them is stored.
const lookahead = 2048

// state is a joint state in our order, with NaN for what is absent.
type state struct {
	stamp, logTime     int64
	backlog            int64 // how long the recorder left it waiting
	position, velocity []float64
	measured           []float64 // JointState.effort
	command            []float64 // the first in answer to it, or else the one in force
	average            []float64 // of the commands until the next state, by log time
	answered           []float64 // the answers, one after another
	answers            int
	answeredAt         int64     // the log time of the latest
	varied             bool      // the answers differ
	slope              []float64 // the velocity, or else the last difference of positions
	jumped, stray      bool
	absorbed           bool // stale states followed, and the average is over them all
	unsure             bool // its command may have been lost, or be another state's
}

func newState(n int) *state {
	v := make([]float64, 6*n)
	return &state{position: v[:n], velocity: v[n : 2*n], measured: v[2*n : 3*n], command: v[3*n : 4*n],
		average: v[4*n : 5*n], slope: v[5*n:]}
}

// Pairer pairs joint states with the commands that answer them. It takes messages
// in log order, keeps no reference to them, and passes samples on in blocks of 2048 states.
type Pairer struct {
	options Options
	order   []int // where each joint is in a command array
	width   int
	names   matcher
	named   matcher

	waiting    []*state // the last is still collecting its commands
	free       []*state
	inForce    []float64
	since      int64 // log time up to which the open state's average is summed
	next       []float64
	written    []float64 // the command in force, before its conversion
	conversion *conversion
	doubled    bool // the last state came twice, so its command may too

	screen    screen
	stretches stretches
	tally     tally
	source    trace.Provenance // of the commands
	foreign   bool             // some state lacks the mark of our simulator
	err       error
}

// NewPairer returns a pairer for o.Joints. The topics and columns in o do not concern it.
func NewPairer(o Options, into Sink) *Pairer {
	n := len(o.Joints)
	p := &Pairer{options: o, inForce: make([]float64, n), next: make([]float64, n)}
	p.names.joints, p.named.joints = o.Joints, o.Joints
	p.screen = screen{options: &p.options, tally: &p.tally}
	p.stretches = newStretches(&p.options, into, &p.tally)
	forget(p.inForce)
	p.written = slices.Clone(p.inForce)
	p.conversion, p.err = newConversion(&o.Log, o.Joints)
	order := o.commandOrder()
	for _, joint := range o.Joints {
		p.order = append(p.order, slices.Index(order, joint))
		if !slices.Contains(order, joint) {
			p.err = fmt.Errorf("rig.command_order %q lacks the joint %q", order, joint)
		}
	}
	p.width = len(order)
	if n == 0 || len(o.Continuous) != 0 && len(o.Continuous) != n {
		p.err = fmt.Errorf("cannot pair states for %d joints with %d continuous flags", n, len(o.Continuous))
	}
	return p
}

func (o *Options) commandOrder() []string {
	if len(o.CommandOrder) == 0 {
		return o.Joints
	}
	return o.CommandOrder
}

// Err is the fault, if any, after which the pairer passes nothing on. Close returns it too.
func (p *Pairer) Err() error { return p.err }

// State takes a joint state. One without our joints is skipped.
func (p *Pairer) State(m *msgs.JointState, logTime int64) {
	if p.err != nil {
		return
	}
	found := p.names.match(m.Name)
	if found < len(p.options.Joints) {
		p.tally.skip(m.Name, found)
		return
	}
	var s *state
	if last := len(p.free) - 1; last >= 0 {
		s, p.free = p.free[last], p.free[:last]
	} else {
		s = newState(len(p.inForce))
	}
	s.stamp, s.logTime, s.answers, s.varied, s.jumped, s.stray = m.Stamp, logTime, 0, false, false, false
	s.absorbed, s.unsure, s.answered = false, false, s.answered[:0]
	for j := range p.inForce {
		s.position[j] = p.names.value(j, m.Position)
		s.velocity[j] = p.names.value(j, m.Velocity)
		s.measured[j] = p.names.value(j, m.Effort)
	}
	p.conversion.convertState(s)
	p.foreign = p.foreign || m.FrameID != msgs.SimulatorFrame
	if p.doubles(s) {
		p.free = append(p.free, s)
		p.tally.doubled++
		return
	}
	p.closeState(logTime)
	if len(p.waiting) == lookahead {
		p.drain(p.settledStates())
	}
	copy(s.command, p.inForce)
	clear(s.average)
	p.waiting, p.since = append(p.waiting, s), logTime
	p.tally.states++
}

// doubles reports whether s is the last state once more, as two subscriptions give it, or a publisher
// that is quicker than its sensor.
func (p *Pairer) doubles(s *state) bool {
	if len(p.waiting) == 0 {
		return false
	}
	last := p.waiting[len(p.waiting)-1]
	sameTime := s.stamp == last.stamp && (s.stamp != 0 || s.logTime == last.logTime)
	p.doubled = sameTime && s.repeats(last)
	return p.doubled
}

// settledStates is how many waiting states can be judged now. Repeats of one reading wait
// for the next fresh one, and commands that are out of order for the end of the disorder.
func (p *Pairer) settledStates() int {
	count := len(p.waiting) - 1
	var book *ledger
	if !inOrder(p.waiting[:count]) {
		usual := usualStep(p.waiting)
		measureBacklogs(p.waiting, usual)
		book = newLedger(p.waiting, usual)
	}
	for count > lookahead/2 && (p.waiting[count].repeats(p.waiting[count-1]) || book != nil && !book.mayCut(count)) {
		count--
	}
	return count
}

// CommandAt takes efforts in the command order. An array of another length makes the effort unknown.
func (p *Pairer) CommandAt(m *msgs.Float64MultiArray, logTime int64) {
	if p.err != nil {
		return
	}
	if len(m.Data) == p.width {
		for j, at := range p.order {
			p.written[j] = m.Data[at]
		}
	} else {
		forget(p.written)
		p.tally.wrongLength, p.tally.otherLength = p.tally.wrongLength+1, len(m.Data)
	}
	p.apply(logTime)
}

// NamedCommandAt takes the efforts of whichever of our joints it names.
func (p *Pairer) NamedCommandAt(m *msgs.JointState, logTime int64) {
	if p.err != nil || p.named.match(m.Name) == 0 {
		return
	}
	for j := range p.written {
		if p.named.index[j] != absent {
			p.written[j] = p.named.value(j, m.Effort)
		}
	}
	p.apply(logTime)
}

// apply puts the written command in force.
func (p *Pairer) apply(logTime int64) {
	p.tally.commands++
	copy(p.next, p.written)
	p.conversion.convertCommand(p.next)
	if len(p.waiting) > 0 {
		s := p.waiting[len(p.waiting)-1]
		p.accumulate(s, logTime)
		if s.answers == 0 || !p.doubled || !same(p.next, s.command) {
			s.answers, s.answeredAt = s.answers+1, logTime
			if s.answers <= longestDisorder {
				s.answered = append(s.answered, p.next...)
			}
		}
		if s.answers == 1 {
			copy(s.command, p.next)
		} else if !slices.Equal(p.next, s.command) {
			s.varied = true
		}
	}
	copy(p.inForce, p.next)
}

func (p *Pairer) accumulate(s *state, until int64) {
	if until > p.since {
		for j, effort := range p.inForce {
			s.average[j] += effort * float64(until-p.since)
		}
		p.since = until
	}
}

// closeState ends the open state's interval.
func (p *Pairer) closeState(logTime int64) {
	if len(p.waiting) == 0 {
		return
	}
	if s := p.waiting[len(p.waiting)-1]; s.varied {
		p.accumulate(s, logTime)
		for j := range s.average {
			s.average[j] /= float64(p.since - s.logTime)
		}
	}
}

// drain passes that many waiting states on, unless they show a fault.
func (p *Pairer) drain(count int) {
	var fresh []*state
	fresh, p.err = p.screen.check(p.waiting, count)
	if p.err == nil {
		for _, s := range fresh {
			p.stretches.add(s, &p.screen)
		}
	}
	p.free = append(p.free, p.waiting[:count]...)
	p.waiting = slices.Delete(p.waiting, 0, count)
}

// Close passes on what is still waiting, and says what was assumed or left out.
// After an error, what the sink has received must not be used.
func (p *Pairer) Close() (notes []string, err error) {
	if p.err == nil {
		p.drain(len(p.waiting))
	}
	if p.err == nil {
		p.err = p.stretches.close()
	}
	p.source.Origin = trace.Simulator
	if p.foreign || p.conversion != nil || p.tally.states == 0 {
		p.source.Origin = trace.Log
	}
	p.source.MeasuredEffort = p.source.MeasuredEffort || p.stretches.measured()
	p.stretches.sink.From(p.source)
	p.err = cmp.Or(p.err, p.tally.verdict(&p.options))
	return p.tally.notes(&p.options), p.err
}

const (
	absent   = -1
	repeated = -2
)

// matcher finds our joints among a message's names.
type matcher struct {
	joints, names []string
	index         []int
	found         int
}

// match returns how many of our joints are among the names.
func (m *matcher) match(names []string) int {
	if m.index != nil && slices.Equal(names, m.names) {
		return m.found
	}
	if !slices.ContainsFunc(names, func(name string) bool { return slices.Contains(m.joints, name) }) {
		return 0 // and keep the match, since another publisher's messages alternate with ours
	}
	m.names, m.index, m.found = append(m.names[:0], names...), m.index[:0], 0
	for _, joint := range m.joints {
		at := slices.Index(names, joint)
		if at != absent {
			m.found++
			if slices.Contains(names[at+1:], joint) {
				at = repeated
			}
		}
		m.index = append(m.index, at)
	}
	return m.found
}

// value is a joint's entry in an array. One of another length than the names cannot be matched to them.
func (m *matcher) value(joint int, values []float64) float64 {
	if at := m.index[joint]; at >= 0 && len(values) == len(m.names) {
		return values[at]
	}
	return math.NaN()
}
