package certifier

import (
	"slices"
	"time"

	"pss_control/msgs"
	"pss_control/trace"
)

const (
	// Live samples are held against the certified set every admitPeriod, so that a change is found within a second.
	admitPeriod = 400 * time.Millisecond
	// Each time, an overlap of older ones goes with them: as long as the longest window of that check.
	overlap = 200 * time.Millisecond
	// longestWait bounds those that pile up while the certifier is busy.
	longestWait = 10 * time.Second
)

// recent holds the latest batches of a stream of samples.
type recent struct {
	batches []*msgs.Samples
	checked int64 // the stamp up to which they were taken
}

func lastStamp(m *msgs.Samples) int64 { return m.Stamp[len(m.Stamp)-1] }

func (r *recent) add(m *msgs.Samples) {
	if len(m.Stamp) == 0 {
		return
	}
	if len(r.batches) == 0 {
		r.checked = m.Stamp[0]
	}
	r.batches = append(r.batches, m)
	r.forget(lastStamp(m) - int64(longestWait))
}

func (r *recent) forget(before int64) {
	r.batches = slices.DeleteFunc(r.batches, func(m *msgs.Samples) bool { return lastStamp(m) < before })
}

// unchecked is for how long samples have come since the last were taken.
func (r *recent) unchecked() time.Duration {
	if len(r.batches) == 0 {
		return 0
	}
	return time.Duration(lastStamp(r.batches[len(r.batches)-1]) - r.checked).Abs()
}

// take returns the batches to check, of which there must be some.
func (r *recent) take() []*msgs.Samples {
	taken := slices.Clone(r.batches)
	r.checked = lastStamp(taken[len(taken)-1])
	r.forget(r.checked - int64(overlap))
	return taken
}

// dataOf joins those batches that follow each other.
func dataOf(batches []*msgs.Samples, n int) (*trace.Data, error) {
	store, next := trace.NewStore(n), uint64(0)
	for _, m := range batches {
		if m.First || m.Sequence != next {
			store.Break()
		}
		for k, stamp := range m.Stamp {
			store.Add(stamp, m.Position[k*n:(k+1)*n], m.Velocity[k*n:(k+1)*n], m.Effort[k*n:(k+1)*n])
		}
		next = m.Sequence + uint64(len(m.Stamp))
	}
	return store.Snapshot()
}
