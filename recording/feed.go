package recording

import (
	"fmt"

	"pss_control/msgs"
)

// Feed passes batches of our own samples to a sink, each sample once and never across a loss.
type Feed struct {
	Lost uint64 // samples that never arrived

	joints int
	into   Sink
	runs   map[string]*progress
	run    string
	number uint32
}

// progress is how far a run has come.
type progress struct {
	next uint64
	last mark
}

// mark identifies a batch, so that the repeat of an empty one shows.
type mark struct {
	sequence uint64
	samples  int
	number   uint32
	first    bool
	outcome  msgs.Outcome
}

// NewFeed returns a feed for that many joints.
func NewFeed(joints int, into Sink) *Feed {
	return &Feed{joints: joints, into: into, runs: map[string]*progress{}}
}

// Add takes a batch and reports whether anything in it was new. A rejected batch changes nothing.
func (f *Feed) Add(m *msgs.Samples) (fresh bool, err error) {
	count, n := len(m.Stamp), f.joints
	end := m.Sequence + uint64(count)
	if len(m.Position) != count*n || len(m.Velocity) != count*n || len(m.Effort) != count*n {
		return false, fmt.Errorf("a batch of %d samples has %d positions, %d velocities and %d efforts, "+
			"which does not fit a model with %d joints",
			count, len(m.Position), len(m.Velocity), len(m.Effort), n)
	}
	if !allFinite(m.Position) || !allFinite(m.Velocity) || !allFinite(m.Effort) || !isFinite(m.Gap) || end < m.Sequence {
		return false, fmt.Errorf("the batch at sample %d holds a value that is not finite", m.Sequence)
	}
	this := mark{m.Sequence, count, m.Number, m.First, m.Outcome}
	run := f.runs[m.Run]
	if run == nil {
		run = &progress{}
		f.runs[m.Run] = run
	} else if end < run.next || end == run.next && (count > 0 || this == run.last) {
		return false, nil
	}
	if provenance, known := ProvenanceOf(m); known {
		f.into.From(provenance)
	}
	if m.Sequence > run.next {
		f.Lost += m.Sequence - run.next
	}
	switch first := m.First && m.Sequence >= run.next; {
	case first && m.Gap > 0:
		f.into.Gap(m.Gap)
	case first, m.Sequence > run.next, m.Run != f.run, m.Number != f.number:
		f.into.Break()
	}
	for k := int(max(run.next, m.Sequence) - m.Sequence); k < count; k++ {
		f.into.Add(m.Stamp[k], m.Position[k*n:(k+1)*n], m.Velocity[k*n:(k+1)*n], m.Effort[k*n:(k+1)*n])
	}
	if m.Outcome != "" {
		f.into.Break()
	}
	run.next, run.last, f.run, f.number = end, this, m.Run, m.Number
	return true, nil
}
