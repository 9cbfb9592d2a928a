package trace

import (
	"math"
	"slices"
)

// Bridge says that the effort between the last sample and the next is a guess, since samples or commands
// were lost there. The segment goes on.
func (s *Store) Bridge() { s.bridging = true }

// Held reports whether Effort(k) is known to have been held until sample k+1.
// Where it is not, Effort(k) is the best guess at the mean torque over that step.
func (s *Segment) Held(k int) bool {
	_, guessed := slices.BinarySearch(s.guessed, k)
	return !guessed
}

// Stamp is the stamp of sample k, in nanoseconds.
func (s *Segment) Stamp(k int) int64 { return s.Start + int64(math.Round(s.Time(k)*1e9)) }

// Sink takes samples, as a *Store does. The slices are valid only during Add.
type Sink interface {
	Add(stamp int64, position, velocity, effort []float64)
	Break()
	Gap(seconds float64)
	Bridge()
	From(Provenance)
}

// Replay passes the samples to a sink, with their breaks, bridges and gaps.
func (d *Data) Replay(into Sink) {
	for s := range d.All() {
		for k := range s.Len() {
			into.Add(s.Stamp(k), s.Position(k), s.Velocity(k), s.Effort(k))
			if !s.Held(k) {
				into.Bridge()
			}
		}
		into.Break()
	}
	for range d.Gaps.Count {
		into.Gap(d.Gaps.Longest)
	}
}

// Certain returns the data cut at every step whose effort is a guess. A proof may use only these.
// The hash, the provenance and the timing's longest step stay those of the whole.
func (d *Data) Certain() (*Data, error) {
	timing := d.Timing()
	if timing.Bridged == 0 {
		return d, nil
	}
	store := NewStore(d.Joints)
	samples := *d
	samples.Gaps = Gaps{} // which are counted below
	samples.Replay(cutter{store})
	certain, err := store.Snapshot()
	if err != nil {
		return nil, err
	}
	certain.Hash, certain.Provenance = d.Hash, d.Provenance
	certain.Gaps = Gaps{Count: timing.Gaps, Longest: timing.Longest}
	return certain, nil
}

// cutter is a store that breaks where it is asked to bridge.
type cutter struct{ *Store }

func (c cutter) Bridge() { c.Break() }
