package learner

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/robot"
	"pss_control/trace"
)

const (
	// blockSeconds is half a window. It resolves a 20 ms dither and averages the velocity's noise.
	blockSeconds = 0.02
	// maxWindows are kept, evenly spread. More would add time and no accuracy.
	maxWindows = 12_000
	// burstBlocks in a row are kept or left out together.
	burstBlocks = 64
	// Below stuckSpeed a joint may be held by friction of unknown size, so its label counts for stuckWeight.
	stuckSpeed, stuckWeight = 0.02, 0.05
)

// window is the dynamics averaged with a triangular weight: rows·θ + r(position) = torque.
// It comes from integrals alone, so that no noisy velocity is ever differentiated.
type window struct {
	sample           int       // index of its first sample in the data
	block, width     int       // the number of its first block, which skips at a break, and half its length in blocks
	rows             []float64 // base regressor, one row per joint
	torque, position []float64
	weight           []float64
}

// block is the mean, over a few samples, of integrals from the start of the segment.
type block struct {
	first                   int
	time                    float64
	rows, impulse, position []float64
	speed                   []float64
}

// windows averages the dynamics over the data, with commands that act that late.
func (l *Learner) windows(data *trace.Data, period, delay float64) (all []window) {
	n, width := len(l.Model.Joints), len(l.Model.Nominal)
	length := max(int(math.Round(blockSeconds/period)), 2)
	stride := 1 + data.Samples/length/maxWindows
	balance := robot.NewBalance(l.Model)
	var impulse trace.Impulse
	sliding, travel, count := make([]float64, n), make([]float64, n), 0
	for s := range data.All() {
		impulse.Reset(s)
		var previous *block
		for from := s.After(delay); from+length <= s.Len(); from += length {
			if count++; count/burstBlocks%stride != 0 {
				previous = nil
				continue
			}
			b := &block{first: s.Offset + from, rows: make([]float64, n*width), impulse: make([]float64, n), position: make([]float64, n), speed: make([]float64, n)}
			share := 1 / float64(length)
			for k := from; k < from+length; k++ {
				if k == from && previous == nil {
					balance.Start(s.Position(k), s.Velocity(k))
				} else {
					h := s.Time(k) - s.Time(k-1)
					balance.Step(h, s.Position(k), s.Velocity(k))
					for j, after := range s.Velocity(k) {
						before := s.Velocity(k - 1)[j]
						sliding[j] += h * (before + after) / (math.Abs(before) + math.Abs(after) + 1e-12)
						travel[j] += h * (s.Position(k - 1)[j] + s.Position(k)[j]) / 2
					}
				}
				balance.AddRows(b.rows, share)
				impulse.Add(b.impulse, share, k, delay)
				floats.AddScaled(b.position, share, travel)
				floats.AddScaled(b.speed, share, s.Velocity(k))
				b.time += share * s.Time(k)
				for j := range n {
					b.rows[j*width+l.Model.Coulomb(j)] += share * sliding[j]
				}
			}
			if previous != nil {
				all = append(all, l.between(previous, b, count-1))
			}
			previous = b
		}
	}
	return all
}

func (l *Learner) between(a, b *block, number int) window {
	rate := func(before, after []float64) []float64 {
		change := slices.Clone(after)
		floats.Sub(change, before)
		floats.Scale(1/(b.time-a.time), change)
		return change
	}
	p, rows := len(l.Base.Columns), rate(a.rows, b.rows)
	w := window{sample: a.first, block: number, width: 1, rows: make([]float64, len(a.speed)*p), torque: rate(a.impulse, b.impulse), position: rate(a.position, b.position)}
	for j := range a.speed {
		l.Base.Pick(w.rows[j*p:(j+1)*p], rows[j*len(l.Model.Nominal):])
		if w.weight = append(w.weight, 1); min(math.Abs(a.speed[j]), math.Abs(b.speed[j])) < stuckSpeed {
			w.weight[j] = stuckWeight
		}
	}
	return w
}

// widen returns triangular windows of twice the length, each from three that overlap.
func widen(windows []window) (wider []window) {
	for i, w := range windows {
		last := i + 2*w.width
		if last >= len(windows) || windows[last].block != w.block+2*w.width {
			continue
		}
		middle := &windows[i+w.width]
		mix := func(before, middle, after []float64) []float64 {
			sum := floats.AddTo(make([]float64, len(before)), before, after)
			floats.AddScaled(sum, 2, middle)
			floats.Scale(0.25, sum)
			return sum
		}
		wider = append(wider, window{
			sample: w.sample, block: w.block, width: 2 * w.width,
			rows: mix(w.rows, middle.rows, windows[last].rows), torque: mix(w.torque, middle.torque, windows[last].torque),
			position: mix(w.position, middle.position, windows[last].position), weight: mix(w.weight, middle.weight, windows[last].weight),
		})
	}
	return wider
}
