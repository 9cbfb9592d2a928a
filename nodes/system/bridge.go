package system

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/nodes/link"
)

const (
	// How long, on the wall clock, a rig may print nothing: while it starts, later, and if it runs in real time.
	startSilence    = time.Minute
	lockstepSilence = 20 * time.Second
	realTimeSilence = 500 * time.Millisecond
	// longestLeap is the largest step of a rig's time that can be lost states.
	longestLeap = 10 * time.Second
	// mostRepeats rows in a row may have the same time, as when that is printed with few digits.
	mostRepeats = 10
	// trial is how much of a rig's time it takes to see whether it keeps pace with the wall clock.
	trial = 2 * time.Second
)

// bridge puts a rig program on a bus: its rows are the joint states and the clock, and the commands its answers.
//
// A rig that waits for each answer gets it only when all other work is done. That work then costs none of the
// robot's time, and the run is the same every time. A rig that runs in real time is answered at once.
type bridge struct {
	*bus.Driven
	program *link.Program
	publish func(*msgs.JointState)
	state   msgs.JointState
	command []float64
	// verdict says, after each state, whether the job is done or cannot go on.
	verdict func() (done bool, err error)

	waiting []link.Row // not answered yet
	began   bool
	latest  int64 // the stamp of the latest state
	repeats int
	pace    pace
	silence *time.Timer
}

// pace tells whether a rig runs in real time.
type pace struct {
	ranAhead bool // it printed a row before the previous one was answered
	first    link.Row
	elapsed  time.Duration
	rows     int
	onTime   int // rows whose time agreed with the wall clock
}

func (p *pace) note(row link.Row) {
	const (
		scheduling = 50 * time.Millisecond // how late a row may arrive on a busy machine
		crystals   = 500                   // two clocks agree to one part in this many
	)
	p.rows++
	if p.rows <= 2 { // the first answer can take a program long
		p.first = row
	}
	p.elapsed = time.Duration(row.Stamp - p.first.Stamp)
	drift := row.Arrived.Sub(p.first.Arrived) - p.elapsed
	if drift.Abs() < scheduling+p.elapsed/crystals {
		p.onTime++
	}
}

// realTime is also true of a program that waits for each answer while its robot does not, as a serial bridge may.
func (p *pace) realTime() bool {
	const share = 0.8 // a simulator hardly ever keeps such pace by chance
	return p.ranAhead || p.elapsed >= trial && float64(p.onTime) > share*float64(p.rows)
}

// serve answers rows until the verdict is in.
func (b *bridge) serve(ctx context.Context) error {
	b.silence = time.NewTimer(startSilence)
	defer b.silence.Stop()
	for {
		if err := b.await(ctx); err != nil {
			return err
		}
		if err := b.deliver(b.waiting[len(b.waiting)-1]); err != nil {
			return err
		}
		done, err := b.verdict()
		if err != nil {
			return err
		}
		for range b.waiting { // of rows that piled up, only the newest is worth a torque of its own
			if err := b.program.Answer(b.command); err != nil {
				return b.explain(err)
			}
		}
		if done {
			return nil
		}
		b.waiting = b.waiting[:0]
	}
}

// reserveProcessors adds one for the loop and one for the reader of rows. Go
// would else let them wait for 10 ms each behind the workers of a fit.
var reserveProcessors = sync.OnceFunc(func() { runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 2) })

// await returns once there is a row, and nothing else that it has to wait for.
func (b *bridge) await(ctx context.Context) error {
	for {
		realTime := b.pace.realTime()
		if realTime {
			reserveProcessors()
		}
		if b.pace.elapsed >= trial {
			b.Dispatch(realTime)
		} else { // until it is known whether the rig can wait, only what the controller itself needs is done
			b.DispatchWork()
		}
		if len(b.waiting) > 0 && len(b.program.Rows) == 0 && (realTime || !b.Busy()) {
			return nil
		}
		limit := b.patience()
		b.silence.Reset(limit)
		select {
		case row, open := <-b.program.Rows:
			if !open {
				return b.program.Err()
			}
			b.waiting = append(b.waiting, row)
			b.pace.note(row)
			b.pace.ranAhead = b.pace.ranAhead || len(b.waiting) > 1
		case finish := <-b.Finished:
			finish()
		case <-b.silence.C:
			if len(b.waiting) == 0 && len(b.program.Rows) == 0 {
				return fmt.Errorf("the rig printed no state for %v; it must flush its output after each row", limit)
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (b *bridge) patience() time.Duration {
	switch {
	case !b.began:
		return startSilence
	case b.pace.ranAhead:
		return realTimeSilence
	}
	return lockstepSilence
}

// deliver moves the clock to a row's time, and publishes its state.
func (b *bridge) deliver(row link.Row) error {
	stamp := max(row.Stamp, 1) // to ROS, a stamp of zero is none
	if !b.began {
		b.began, b.latest = true, stamp
		b.SetTime(stamp)
	}
	step := time.Duration(stamp - b.latest)
	b.repeats++
	if step > 0 {
		b.repeats = 0
	}
	if step < 0 || step > longestLeap || b.repeats > mostRepeats {
		return fmt.Errorf("the rig's time went from %.9g to %.9g s; it must rise steadily, in seconds",
			float64(b.latest)/1e9, float64(stamp)/1e9)
	}
	b.latest = stamp
	b.Advance(step)
	b.state.Stamp, b.state.Position, b.state.Velocity = stamp, row.Position, row.Velocity
	b.publish(&b.state)
	b.Advance(0)
	return nil
}

// explain prefers what the program printed last to the mere fact that it has ended.
func (b *bridge) explain(err error) error {
	if !errors.Is(err, link.ErrEnded) {
		return err
	}
	b.silence.Reset(realTimeSilence)
	for {
		select {
		case _, open := <-b.program.Rows:
			if !open {
				return b.program.Err()
			}
		case <-b.silence.C:
			return err
		}
	}
}
