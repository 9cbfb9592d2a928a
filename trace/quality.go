package trace

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// surveySamples is how much of long data is looked at for medians and the delay.
const surveySamples = 60_000

// Timing is how regularly samples came, in seconds.
type Timing struct {
	Period  float64 `json:"period"`       // the median interval
	Longest float64 `json:"longest_step"` // gaps included
	Gaps    int     `json:"gaps"`         // holes, bridged or not
	Bridged int     `json:"bridged"`      // steps whose effort is a guess
}

// Timing measures the intervals between samples.
func (d *Data) Timing() Timing {
	timing := Timing{Longest: d.Gaps.Longest, Gaps: d.Gaps.Count}
	stride := 1 + d.Samples/surveySamples
	steps := make([]float64, 0, d.Samples/stride+1)
	for s := range d.All() {
		timing.Bridged += len(s.guessed)
		for k := 1; k < s.Len(); k++ {
			h := math.Round(1e9*(s.Time(k)-s.Time(k-1))) / 1e9
			timing.Longest = max(timing.Longest, h)
			if (s.Offset+k)%stride == 0 {
				steps = append(steps, h)
			}
		}
	}
	timing.Gaps += timing.Bridged
	timing.Period = quantile(steps, 0.5)
	return timing
}

func quantile(values []float64, share float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[int(share*float64(len(values)))]
}

// Noise estimates the standard deviation of each joint's position and velocity
// measurement from third differences, which smooth motion hardly reaches. A
// quantile ignores the kinks that steps in torque leave.
func (d *Data) Noise() (position, velocity []float64) {
	const (
		toDeviation = 1 / 0.8416 // the 60% quantile of |x| for a standard normal x
		differences = 3000       // give that quantile to 2%
	)
	sizes := make([][]float64, 2*d.Joints) // of the positions, and then of the velocities
	for i := range sizes {
		sizes[i] = make([]float64, 0, differences)
	}
	stride := 1 + min(d.Samples, surveySamples)/differences
	sums := make([]float64, len(sizes))
	for s := range d.Spread(surveySamples) {
		for k := 0; k+3 < s.Len(); k += stride {
			weights := thirdDifference(s, k)
			clear(sums)
			for a, weight := range weights {
				floats.AddScaled(sums[:d.Joints], weight, s.Position(k+a))
				floats.AddScaled(sums[d.Joints:], weight, s.Velocity(k+a))
			}
			for i, sum := range sums {
				sizes[i] = append(sizes[i], math.Abs(sum))
			}
		}
	}
	var deviations []float64
	for _, size := range sizes {
		deviations = append(deviations, toDeviation*quantile(size, 0.6))
	}
	return deviations[:d.Joints:d.Joints], deviations[d.Joints:]
}

// thirdDifference returns the weights, of norm one, of four samples from k on.
// It is a divided difference, since the intervals may vary.
func thirdDifference(s *Segment, k int) (weights [4]float64) {
	for a := range weights {
		weights[a] = 1
		for b := range weights {
			if b != a {
				weights[a] /= s.Time(k+a) - s.Time(k+b)
			}
		}
	}
	floats.Scale(1/floats.Norm(weights[:], 2), weights[:])
	return weights
}
