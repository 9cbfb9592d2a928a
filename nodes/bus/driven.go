package bus

import (
	"context"
	"time"
)

// Driven is an in-process bus on a robot's clock. The nodes of Loop run on the caller's goroutine, those of
// Rest on a second one, and background work on a third, so that nothing has to hold up the control loop.
// A caller that waits for each piece before it starts the next gets the same run every time.
type Driven struct {
	Loop, Rest *Local
	// Finished delivers the end of a piece that Dispatch started. The caller runs what it receives.
	Finished chan func()

	inbox             []delivery // for Rest's next turn
	jobs              []job
	restBusy, working bool
	stopped           bool
	err               error
}

// NewDriven returns a bus without nodes. Rest.Logged sees the lines of both halves.
func NewDriven() *Driven {
	d := &Driven{Loop: NewLocal(), Rest: NewLocal(), Finished: make(chan func(), 2)}
	d.Rest.topics, d.Rest.services = d.Loop.topics, d.Loop.services
	d.Loop.handsOver, d.Rest.handsOver = true, true
	d.Loop.Logged = func(node string, level Level, text string) {
		writer := d.Rest.Node("", node)
		d.inbox = append(d.inbox, writer.call(func() { writer.Log(level, text) }))
	}
	return d
}

// SetTime makes the present instant that ROS time, in ns. Nothing may be running.
func (d *Driven) SetTime(now int64) {
	d.Loop.Epoch = now - int64(d.Loop.now)
	d.Rest.Epoch = d.Loop.Epoch
}

// Advance moves the clock on, and runs Loop's timers and messages.
func (d *Driven) Advance(by time.Duration) {
	_, _ = d.Loop.Run(context.Background(), by) // collect takes a stop and its error
	d.collect(d.Loop)
}

// Stopped reports whether a node has stopped the bus, and its error.
func (d *Driven) Stopped() (bool, error) { return d.stopped, d.err }

// Busy reports whether a piece is running.
func (d *Driven) Busy() bool { return d.restBusy || d.working }

// Dispatch starts what is waiting, and reports whether anything runs. Without overlap, one piece runs at a time.
func (d *Driven) Dispatch(overlap bool) bool {
	if !d.restBusy && (overlap || !d.working) && d.restHasWork() {
		d.startRest()
	}
	if !d.working && (overlap || !d.restBusy) && len(d.jobs) > 0 && !d.stopped {
		d.startJob()
	}
	return d.Busy()
}

// DispatchWork is Dispatch for background work alone. Rest's turn is put off.
func (d *Driven) DispatchWork() {
	if !d.Busy() && len(d.jobs) > 0 {
		d.startJob()
	}
}

// Settle runs all that is waiting, one piece after another.
// Once the context has ended it only lets Rest have its messages, and abandons background work.
func (d *Driven) Settle(ctx context.Context) {
	for ctx.Err() == nil && d.Dispatch(false) {
		select {
		case finish := <-d.Finished:
			finish()
		case <-ctx.Done():
		}
	}
	for d.restBusy || d.restHasWork() {
		if !d.restBusy {
			d.startRest()
		}
		finish := <-d.Finished
		finish()
	}
}

func (d *Driven) restHasWork() bool {
	next := d.Rest.nextTimer()
	return !d.Rest.stopped && (len(d.inbox) > 0 || next != nil && next.due <= d.Loop.now)
}

func (d *Driven) startRest() {
	d.Rest.queue = append(d.Rest.queue, d.inbox...)
	d.inbox, d.restBusy = nil, true
	behind := d.Loop.now - d.Rest.now
	go func() {
		_, _ = d.Rest.Run(context.Background(), behind) // as in Advance
		d.Finished <- func() {
			d.restBusy = false
			d.collect(d.Rest)
			d.Advance(0)
		}
	}()
}

func (d *Driven) startJob() {
	next := d.jobs[0]
	d.jobs, d.working = d.jobs[1:], true
	go func() {
		next.work()
		d.Finished <- func() {
			d.working = false
			d.route(next.node.call(next.done))
			d.Advance(0)
		}
	}()
}

// collect takes over what an idle half has left for others.
func (d *Driven) collect(from *Local) {
	for _, message := range from.outbox {
		d.route(message)
	}
	d.jobs = append(d.jobs, from.jobs...)
	from.outbox, from.jobs = from.outbox[:0], nil
	if from.stopped && !d.stopped {
		d.stopped, d.err = true, from.err
	}
}

func (d *Driven) route(message delivery) {
	if message.node.local == d.Loop {
		d.Loop.queue = append(d.Loop.queue, message)
	} else {
		d.inbox = append(d.inbox, message)
	}
}
