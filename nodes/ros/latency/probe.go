package main

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"pss_control/config"
	"pss_control/msgs"
	"pss_control/nodes/bus"
)

const (
	startTimeout = 30 * time.Second
	// warmUp lets discovery finish after a responder's first answer.
	warmUp = time.Second
	// lossTimeout is how long a state waits for its answer. Commands do not say
	// which state they answer, so no other is sent meanwhile.
	lossTimeout = 100 * time.Millisecond
)

// probe plays a robot at rest for one responder after another, and times their answers.
type probe struct {
	plain
	joints       []string
	period, turn time.Duration
	turns        []*responder // still to come; the first is running

	bus     bus.Bus
	send    func(*msgs.JointState)
	state   msgs.JointState
	running bool
	waiting bool
	// On the steady clock. from is zero until the first answer.
	launched, from, asked time.Duration

	process sync.Mutex // guards stop, which both the worker and Close call
	stop    func()
}

func (p *probe) start(b bus.Bus, c *config.Config) {
	rest := make([]float64, len(p.joints))
	p.bus, p.config = b, c
	p.state = msgs.JointState{Name: p.joints, Position: rest, Velocity: rest}
	p.send = bus.Publish[*msgs.JointState](b, states)
	b.Subscribe(commands, new(msgs.Float64MultiArray).Type(), p.answered)
	b.Every(p.period, p.ask)
	p.nextTurn()
}

func (p *probe) nextTurn() {
	p.running, p.waiting, p.from = false, false, 0
	if len(p.turns) == 0 {
		p.bus.Stop(nil)
		return
	}
	r := p.turns[0]
	r.trips = slices.Grow(r.trips, int(p.turn/p.period)+1)
	var err error
	p.bus.Background(func() { err = p.replace(r) }, func() {
		p.running, p.launched = true, p.bus.Steady()
		if err != nil {
			p.bus.Stop(err)
		}
	})
}

// replace ends the running responder, and starts the next unless that is nil.
func (p *probe) replace(next *responder) (err error) {
	p.process.Lock()
	defer p.process.Unlock()
	if p.stop != nil {
		p.stop()
	}
	p.stop = nil
	if next != nil {
		p.stop, err = next.launch()
	}
	return err
}

func (p *probe) Close() error { return p.replace(nil) }

func (p *probe) measuring() bool { return p.from > 0 && p.asked >= p.from }

func (p *probe) ask() {
	now := p.bus.Steady()
	if !p.running || p.waiting && now < p.asked+lossTimeout {
		return
	}
	r := p.turns[0]
	if p.waiting && p.measuring() {
		r.lost++
	}
	switch over := p.from > 0 && now >= p.from+p.turn; {
	case over && len(r.trips) == 0, p.from == 0 && now > p.launched+startTimeout:
		p.bus.Stop(fmt.Errorf("%s does not answer %s on %s", r.name, states.Name, commands.Name))
	case over:
		p.turns = p.turns[1:]
		p.nextTurn()
	default:
		p.state.Stamp = p.bus.Now()
		p.waiting, p.asked = p.from > 0, p.bus.Steady()
		p.send(&p.state)
	}
}

func (p *probe) answered(_ []byte, sent int64) {
	now := p.bus.Steady()
	if p.running && p.from == 0 {
		p.from = now + warmUp
	}
	if !p.waiting || sent < p.state.Stamp {
		return
	}
	p.waiting = false
	if p.measuring() {
		p.turns[0].trips = append(p.turns[0].trips, now-p.asked)
	}
}
