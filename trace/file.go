package trace

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// fileHeader and segmentHeader are lines of JSON. After each of the latter come its rows, as little-endian doubles.
type fileHeader struct {
	Joints     int        `json:"joints"`
	Segments   int        `json:"segments"`
	Gaps       int        `json:"gaps"`
	LongestGap float64    `json:"longest_gap"`
	Provenance Provenance `json:"provenance"`
}

type segmentHeader struct {
	Start   int64 `json:"start"`
	Samples int   `json:"samples"`
	Guessed []int `json:"guessed,omitempty"`
}

// Write stores the data so that Read returns the same, to the bit.
func (d *Data) Write(w io.Writer) error {
	lines := json.NewEncoder(w)
	err := lines.Encode(fileHeader{d.Joints, len(d.segments), d.Gaps.Count, d.Gaps.Longest, d.Provenance})
	for s := range d.All() {
		if err != nil {
			break
		}
		err = errors.Join(lines.Encode(segmentHeader{s.Start, s.Len(), s.guessed}), binary.Write(w, binary.LittleEndian, s.rows))
	}
	return err
}

// Read returns the data that Write stored for that many joints. Their hash is computed afresh.
func Read(r *bufio.Reader, joints int) (*Data, error) {
	var file fileHeader
	if err := ReadLine(r, &file); err != nil {
		return nil, err
	}
	if file.Joints != joints {
		return nil, fmt.Errorf("the samples are of %d joints, and the robot has %d", file.Joints, joints)
	}
	store := NewStore(joints)
	store.source, store.gaps = file.Provenance, Gaps{file.Gaps, file.LongestGap}
	for number := range file.Segments {
		if err := store.readSegment(r); err != nil {
			return nil, fmt.Errorf("segment %d: %w", number, err)
		}
	}
	return store.Snapshot()
}

func (s *Store) readSegment(r *bufio.Reader) error {
	var header segmentHeader
	if err := ReadLine(r, &header); err != nil {
		return err
	}
	noStep := func(step int) bool { return step < 0 || step+1 >= header.Samples }
	if header.Samples < 2 || header.Samples > segmentSamples || slices.ContainsFunc(header.Guessed, noStep) {
		return errors.New("its header is damaged")
	}
	s.open = Segment{Joints: s.joints, Start: header.Start, guessed: header.Guessed, rows: make([]float64, header.Samples*(1+3*s.joints))}
	if err := binary.Read(r, binary.LittleEndian, s.open.rows); err != nil {
		return err
	}
	for k := 1; k < header.Samples; k++ {
		if s.open.Time(k) <= s.open.Time(k-1) {
			return errors.New("its times do not increase")
		}
	}
	if sum := floats.Sum(s.open.rows); math.IsNaN(sum) || math.IsInf(sum, 0) {
		return errors.New("a value is not finite")
	}
	s.Break()
	return nil
}

// ReadLine reads one line of JSON.
func ReadLine(r *bufio.Reader, value any) error {
	line, err := r.ReadBytes('\n')
	if err != nil {
		return fmt.Errorf("it ends early: %w", err)
	}
	return json.Unmarshal(line, value)
}
