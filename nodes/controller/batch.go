package controller

import (
	"math"
	"time"

	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes/internal/feedback"
)

const (
	batchSamples = 50
	// The end of a run is announced again a few times, for subscribers that lose messages.
	repeats, repeatEvery = 10, 200 * time.Millisecond
)

// batch collects the controller's samples, and publishes them a few at a time.
type batch struct {
	publish        func(*msgs.Samples)
	message        msgs.Samples
	squares, worst []float64
	count          int
	open           bool // a job has begun, and not ended
	repeats        int
	repeated       time.Duration
}

func (b *batch) begin(run string, j *job, origin int64, joints int) {
	m := &b.message
	m.Run, m.Number, m.Kind, m.Controller, m.Origin = run, j.number, j.kind, j.hash, origin
	m.First, m.Outcome, m.RMSError, m.MaxError = true, "", nil, nil
	b.squares, b.worst, b.count, b.repeats = make([]float64, joints), make([]float64, joints), 0, 0
	b.open = true
}

func (b *batch) add(s *feedback.States, torque, trackingError []float64) {
	m := &b.message
	if s.Broken {
		b.flush()
		s.Broken, m.First = false, true
	}
	m.Stamp, m.Position = append(m.Stamp, s.Stamp), append(m.Position, s.Q...)
	m.Velocity, m.Effort = append(m.Velocity, s.V...), append(m.Effort, torque...)
	for j, e := range trackingError {
		b.squares[j], b.worst[j] = b.squares[j]+e*e, max(b.worst[j], math.Abs(e))
	}
	b.count++
	if len(m.Stamp) == batchSamples {
		b.flush()
	}
}

func (b *batch) flush() {
	m := &b.message
	if len(m.Stamp) == 0 && m.Outcome == "" {
		return
	}
	b.publish(m)
	m.Sequence += uint64(len(m.Stamp))
	m.First = false
	b.drop()
}

// drop forgets the samples that are not published yet.
func (b *batch) drop() {
	m := &b.message
	m.Stamp, m.Position, m.Velocity, m.Effort = m.Stamp[:0], m.Position[:0], m.Velocity[:0], m.Effort[:0]
}

func (b *batch) end(outcome experiment.Outcome, now time.Duration) {
	for j, square := range b.squares {
		b.squares[j] = math.Sqrt(square / float64(max(b.count, 1)))
	}
	b.message.Outcome, b.message.RMSError, b.message.MaxError = outcome, b.squares, b.worst
	b.open, b.repeats, b.repeated = false, repeats, now
	b.flush()
}

func (b *batch) repeat(now time.Duration) {
	if b.repeats > 0 && now-b.repeated >= repeatEvery {
		b.repeats, b.repeated = b.repeats-1, now
		b.flush()
	}
}
