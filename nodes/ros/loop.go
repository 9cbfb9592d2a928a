package ros

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"pss_control/nodes/ros/internal/rcl"
)

const (
	// longestWait bounds a sleep for which no timer is set.
	longestWait = time.Hour
	// Go preempts a goroutine that has not passed through its scheduler for
	// 10 ms, however long it slept in C, and would do so in the middle of a control
	// step. The loop therefore yields more often than that, at a time of its own
	// choice: once the last command is on its way, and well before the next state.
	yieldEvery = 5 * time.Millisecond
	yieldDelay = 300 * time.Microsecond
)

type timer struct {
	period, due time.Duration
	tick        func()
}

// advance moves to the first time on the timer's grid that is after now.
func (t *timer) advance(now time.Duration) { t.due += ((now-t.due)/t.period + 1) * t.period }

type job struct{ work, done func() }

// loop runs all of a node's callbacks on one thread. They then need no lock,
// and the control step can never wait for a thread of lower priority to release one.
type loop struct {
	life  context.Context
	end   context.CancelCauseFunc
	ended chan struct{} // closed after the last callback
	bell  rcl.Bell
	epoch time.Time

	// Each of these delivers at most one message, and reports whether it did.
	urgent, ordinary []func() bool
	timers           []*timer
	calls            chan func() // from other goroutines
	jobs             []job       // the first is with the worker
	worker           chan job

	lastUrgent, lastYield time.Duration
}

func newLoop(parent context.Context) *loop {
	l := &loop{
		bell: rcl.NewBell(), epoch: time.Now(),
		ended: make(chan struct{}), calls: make(chan func(), 8), worker: make(chan job, 1),
	}
	l.life, l.end = context.WithCancelCause(parent)
	context.AfterFunc(l.life, l.bell.Ring)
	return l
}

// Steady implements bus.Bus.
func (l *loop) Steady() time.Duration { return time.Since(l.epoch) }

func (l *loop) stopped() bool {
	select {
	case <-l.life.Done():
		return true
	default:
		return false
	}
}

// Background implements bus.Bus. Jobs that are unfinished when the node stops are abandoned.
func (l *loop) Background(work, done func()) {
	l.jobs = append(l.jobs, job{work, done})
	if len(l.jobs) == 1 {
		l.worker <- l.jobs[0]
	}
}

func (l *loop) runJobs() {
	defer l.stopOnPanic()
	leaveRealTime()
	for {
		select {
		case <-l.life.Done():
			return
		case next := <-l.worker:
			next.work()
			l.call(l.finishJob)
		}
	}
}

func (l *loop) finishJob() {
	if done := l.jobs[0].done; done != nil {
		done()
	}
	l.jobs[0] = job{}
	l.jobs = l.jobs[1:]
	if len(l.jobs) > 0 {
		l.worker <- l.jobs[0]
	}
}

// call runs f as a callback, from another goroutine, and waits for it. It
// returns false if the loop ended first; what f writes must then not be read.
func (l *loop) call(f func()) bool {
	finished := make(chan struct{})
	select {
	case l.calls <- func() { f(); close(finished) }:
		l.bell.Ring()
	case <-l.ended:
		return false
	}
	select {
	case <-finished:
		return true
	case <-l.ended:
	}
	select { // f itself may have ended the loop
	case <-finished:
		return true
	default:
		return false
	}
}

// spin runs callbacks until the node stops.
func (l *loop) spin() {
	defer close(l.ended)
	defer l.stopOnPanic()
	go l.runJobs()
	for _, t := range l.timers {
		t.due = l.Steady() + t.period
	}
	for !l.stopped() {
		if !l.pass() {
			l.sleep()
		}
	}
}

// pass gives every source one turn, and the urgent ones another after each
// callback. Timers come last, so that a timeout sees the messages that had arrived.
func (l *loop) pass() (busy bool) {
	busy = l.deliverUrgent()
	for _, deliver := range l.ordinary {
		if !l.stopped() && deliver() {
			busy = true
			l.deliverUrgent()
		}
	}
	if len(l.calls) > 0 && !l.stopped() {
		busy = true
		(<-l.calls)()
		l.deliverUrgent()
	}
	for _, t := range l.timers {
		if now := l.Steady(); now >= t.due && !l.stopped() {
			busy = true
			t.advance(now)
			t.tick()
			l.deliverUrgent()
		}
	}
	return busy
}

func (l *loop) deliverUrgent() (busy bool) {
	for _, deliver := range l.urgent {
		if !l.stopped() && deliver() {
			busy, l.lastUrgent = true, l.Steady()
		}
	}
	return busy
}

func (l *loop) sleep() {
	now := l.Steady()
	until := now + longestWait
	if l.lastUrgent >= l.lastYield+yieldEvery {
		until = l.lastUrgent + yieldDelay
		if now >= until {
			l.lastYield = now
			runtime.Gosched()
			return
		}
	}
	for _, t := range l.timers {
		until = min(until, t.due)
	}
	l.bell.Wait(until - now)
}

// stopOnPanic turns a panic into an orderly stop, so that the safe command still goes out.
func (l *loop) stopOnPanic() {
	if cause := recover(); cause != nil {
		l.end(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
	}
}
