// Package trace holds recorded motion: unbroken segments of joint states, each
// state with the torque commanded in answer to it.
package trace

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"iter"
	"os"
	"slices"
	"unsafe"
)

const (
	// segmentSamples cuts long stretches, so that they are processed in bounded memory.
	segmentSamples = 8192
	// memoryBytes of samples stay in memory; the rest go to an unlinked file.
	memoryBytes = 64 << 20
)

// Segment is a stretch of samples, with at most short holes (see Held). Each row
// is the time in seconds since Start, then positions, velocities and efforts.
// An effort is commanded at its row's time and held until the next command acts.
type Segment struct {
	Joints  int
	Start   int64 // stamp of the first sample, ns
	Offset  int   // how many samples of the store precede this segment
	rows    []float64
	guessed []int // the steps whose effort is not known, in order
}

// Len is the number of samples.
func (s *Segment) Len() int { return len(s.rows) / (1 + 3*s.Joints) }

// Time is the time of sample k in seconds since Start.
func (s *Segment) Time(k int) float64 { return s.rows[k*(1+3*s.Joints)] }

// Position is the measured position at sample k.
func (s *Segment) Position(k int) []float64 { return s.field(k, 0) }

// Velocity is the measured velocity at sample k.
func (s *Segment) Velocity(k int) []float64 { return s.field(k, 1) }

// Effort is the torque commanded at sample k.
func (s *Segment) Effort(k int) []float64 { return s.field(k, 2) }

func (s *Segment) field(k, which int) []float64 {
	at := k*(1+3*s.Joints) + 1 + which*s.Joints
	return s.rows[at : at+s.Joints : at+s.Joints]
}

type stored struct {
	Segment
	spilledAt, spilledLen int
}

// Store collects segments. The same samples give the same segments and hash,
// wherever they came from. One goroutine adds; others read a Snapshot.
type Store struct {
	joints   int
	segments []stored
	open     Segment
	last     int64
	samples  int
	bytes    int
	digest   hash.Hash
	spill    *os.File
	err      error
	gaps     Gaps
	source   Provenance
	bridging bool
}

// Gaps describes the holes in a recording that were short enough to be the
// control loop's own, and not a pause between experiments.
type Gaps struct {
	Count   int
	Longest float64 // s
}

// NewStore returns an empty store for that many joints.
func NewStore(joints int) *Store {
	return &Store{joints: joints, open: Segment{Joints: joints}, digest: sha256.New()}
}

// Add appends one finite sample. A stamp that does not increase starts a new segment.
func (s *Store) Add(stamp int64, position, velocity, effort []float64) {
	const growth = 8
	bridging := s.bridging
	switch n := s.open.Len(); {
	case n > 0 && stamp <= s.last:
		s.Break()
	case n == segmentSamples:
		full := s.open
		s.Break()
		s.Add(s.last, full.Position(n-1), full.Velocity(n-1), full.Effort(n-1))
	}
	if len(s.open.rows) == 0 {
		s.open.Start = stamp
	} else if bridging {
		s.open.guessed = append(s.open.guessed, s.open.Len()-1)
	}
	s.bridging = false
	width := 1 + len(position) + len(velocity) + len(effort)
	if len(s.open.rows)+width > cap(s.open.rows) { // append grows by a quarter, and so copies far more
		room := min(max(growth*len(s.open.rows), width), segmentSamples*width)
		s.open.rows = append(make([]float64, 0, room), s.open.rows...)
	}
	rows := append(s.open.rows, float64(stamp-s.open.Start)/1e9)
	s.open.rows, s.last = append(append(append(rows, position...), velocity...), effort...), stamp
}

// Break ends the segment: nothing is ever integrated across a break.
func (s *Store) Break() {
	done := stored{Segment: s.open}
	s.open.rows, s.open.guessed, s.bridging = s.open.rows[:0], nil, false
	if done.Len() < 2 {
		return
	}
	done.Offset = s.samples
	s.samples += done.Len()
	raw := bytesOf(done.rows)
	s.digest.Write(raw)
	if done.guessed != nil {
		s.digest.Write(fmt.Append(nil, done.guessed))
	}
	s.bytes += len(raw)
	if s.bytes > memoryBytes {
		done.spilledAt, done.spilledLen, done.rows = s.bytes-len(raw), len(done.rows), nil
		s.err = errors.Join(s.err, s.write(raw, done.spilledAt))
	} else if done.Len() == segmentSamples { // the buffer fits exactly, so it is handed over
		s.open.rows = make([]float64, 0, len(done.rows))
	} else {
		done.rows = slices.Clone(done.rows)
	}
	s.segments = append(s.segments, done)
}

// Gap ends the segment at a hole of that many seconds, and remembers the hole.
func (s *Store) Gap(seconds float64) {
	s.gaps = Gaps{s.gaps.Count + 1, max(s.gaps.Longest, seconds)}
	s.Break()
}

func (s *Store) write(raw []byte, at int) (err error) {
	if s.err != nil {
		return nil
	}
	if s.spill == nil {
		s.spill, err = os.CreateTemp("", "pss-samples")
		if err != nil {
			return err
		}
		err = os.Remove(s.spill.Name())
		if err != nil {
			return err
		}
	}
	_, err = s.spill.WriteAt(raw, int64(at))
	return err
}

// Snapshot ends the open segment and returns all data so far, which later additions leave alone.
func (s *Store) Snapshot() (*Data, error) {
	s.Break()
	if s.err != nil {
		return nil, fmt.Errorf("cannot keep the samples in the temporary directory: %w", s.err)
	}
	return &Data{
		Joints: s.joints, Samples: s.samples, Gaps: s.gaps, Provenance: s.source, Hash: hex.EncodeToString(s.digest.Sum(nil)),
		segments: slices.Clip(s.segments), spill: s.spill,
	}, nil
}

// Data is an immutable list of segments.
type Data struct {
	Joints, Samples int
	Gaps            Gaps
	Provenance      Provenance
	Hash            string // SHA-256 of the samples, independent of the clock's origin
	segments        []stored
	spill           *os.File
}

// Between returns the segments that start at a sample index in [from, to).
func (d *Data) Between(from, to int) *Data {
	part := &Data{Joints: d.Joints, Provenance: d.Provenance, spill: d.spill}
	for _, entry := range d.segments {
		if entry.Offset >= from && entry.Offset < to {
			entry.Offset = part.Samples
			part.segments = append(part.segments, entry)
			part.Samples += (len(entry.rows) + entry.spilledLen) / (1 + 3*d.Joints)
		}
	}
	return part
}

// All yields every segment in order.
func (d *Data) All() iter.Seq[*Segment] { return d.Spread(d.Samples) }

// Spread yields evenly spread segments that hold about that many samples.
func (d *Data) Spread(samples int) iter.Seq[*Segment] {
	return func(yield func(*Segment) bool) {
		share, taken := float64(samples)/float64(max(d.Samples, 1)), 0
		for _, entry := range d.segments {
			if float64(taken) > share*float64(entry.Offset) {
				continue
			}
			segment := entry.Segment
			if entry.spilledLen > 0 {
				segment.rows = make([]float64, entry.spilledLen)
				if _, err := d.spill.ReadAt(bytesOf(segment.rows), int64(entry.spilledAt)); err != nil {
					// The file stands in for memory; going on without it could hide contradicting data.
					panic(fmt.Errorf("reading samples back from the temporary directory: %w", err))
				}
			}
			taken += segment.Len()
			if !yield(&segment) {
				return
			}
		}
	}
}

func bytesOf(values []float64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 8*len(values))
}
