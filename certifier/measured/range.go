package measured

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/interval"
	"pss_control/control"
	"pss_control/robot"
	"pss_control/trace"
)

const (
	// widening is the share of its width that is added to each side of a range.
	widening = 0.1
	// Speeds are taken over speedSeconds, which is long enough to quieten an encoder.
	speedSeconds = 0.01
	// A reference is looked at every lookSeconds, which is as often as a controller does.
	lookSeconds = 0.001
)

// Range is one joint's positions and speeds in the data, widened by a tenth. Each is the least and the greatest.
type Range struct {
	Position [2]float64 `json:"position"`
	Speed    [2]float64 `json:"speed"`
}

// Ranges measures a part of the data.
func Ranges(m *robot.Model, data *trace.Data, part Part) []Range {
	ranges := make([]Range, len(m.Joints))
	for j, joint := range m.Joints {
		var positions, speeds interval.Interval
		seen := false
		for s := range data.All() {
			own, ownSpeeds, found := segmentRange(s, j, part)
			if !found {
				continue
			}
			if !seen {
				positions, speeds, seen = own, ownSpeeds, true
			}
			if joint.Continuous { // each segment is unwrapped on its own
				own = own.Shift(turnsToward(own.Centre(), positions.Centre()))
			}
			positions, speeds = positions.Hull(own), speeds.Hull(ownSpeeds)
		}
		ranges[j] = Range{widen(positions), widen(speeds)}
	}
	return ranges
}

func segmentRange(s *trace.Segment, j int, part Part) (positions, speeds interval.Interval, found bool) {
	for from, k := 0, 1; k < s.Len(); k++ {
		if s.Time(k)-s.Time(from) < speedSeconds {
			continue
		}
		start, end := s.Position(from)[j], s.Position(k)[j]
		move, speed := interval.Point(start).Hull(interval.Point(end)), interval.Point((end-start)/(s.Time(k)-s.Time(from)))
		from = k
		if !part(s.Offset + k) {
			continue
		}
		if !found {
			positions, speeds, found = move, speed, true
		}
		positions, speeds = positions.Hull(move), speeds.Hull(speed)
	}
	return positions, speeds, found
}

func widen(within interval.Interval) [2]float64 {
	within = within.Widen(2 * widening * within.Radius())
	return [2]float64{within.Low, within.High}
}

// turnsToward is the whole turns that bring a position nearest a target.
func turnsToward(position, target float64) float64 {
	return 2 * math.Pi * math.Round((target-position)/(2*math.Pi))
}

// Near returns the ranges with each continuous joint's moved by whole turns to the reference's start.
func Near(m *robot.Model, ranges []Range, r *control.Reference) []Range {
	ranges, start := slices.Clone(ranges), r.Point(0).Position
	for j := range ranges {
		if ends := ranges[j].Position[:]; m.Joints[j].Continuous {
			floats.AddConst(turnsToward(floats.Sum(ends)/2, start[j]), ends)
		}
	}
	return ranges
}

// CoversPositions reports whether the ranges cover a reference, if it were slow enough.
func CoversPositions(m *robot.Model, ranges []Range, r *control.Reference) bool {
	ranges = slices.Clone(ranges)
	for j := range ranges {
		ranges[j].Speed = [2]float64{math.Inf(-1), math.Inf(1)}
	}
	return Covers(m, ranges, r) == nil
}

// Covers says where a reference first leaves the ranges, if it does. A robot at rest needs no speed in them.
func Covers(m *robot.Model, ranges []Range, r *control.Reference) error {
	at := control.NewPoint(len(ranges))
	steps := math.Ceil(r.Duration() / lookSeconds)
	for k := 0.0; k <= steps; k++ {
		t := r.Duration() * k / steps
		r.At(t, at)
		for j, within := range ranges {
			joint, position, speed := m.Joints[j], at.Position[j], at.Velocity[j]
			positions := interval.New(within.Position[0], within.Position[1])
			if joint.Continuous {
				positions = positions.Shift(turnsToward(positions.Centre(), position))
			}
			if !positions.Has(position) {
				return fmt.Errorf("at %.2f s the reference takes joint %q to %.4g, and the data cover %.4g to %.4g",
					t, joint.Name, at.Position[j], positions.Low, positions.High)
			}
			if !interval.New(min(within.Speed[0], 0), max(within.Speed[1], 0)).Has(speed) {
				return fmt.Errorf("at %.2f s the reference moves joint %q at %.3g per second, and the data cover %.3g to %.3g",
					t, joint.Name, speed, within.Speed[0], within.Speed[1])
			}
		}
	}
	return nil
}
