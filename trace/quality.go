package trace

import (
	"math"
	"slices"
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
	var steps []float64
	for s := range d.All() {
		timing.Bridged += len(s.guessed)
		for k := 1; k < s.Len(); k++ {
			h := math.Round(1e9*(s.Time(k)-s.Time(k-1))) / 1e9
			timing.Longest = max(timing.Longest, h)
			if (s.Offset+k)%(1+d.Samples/surveySamples) == 0 {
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
	const toDeviation = 1 / 0.8416 // the 60% quantile of |x| for a standard normal x
	estimate := func(j int, field func(*Segment, int) []float64) float64 {
		var sizes []float64
		for s := range d.Spread(surveySamples) {
			for k := range s.Len() - 3 {
				var sum, norm float64
				for a := k; a < k+4; a++ { // a divided difference, since the intervals may vary
					weight := 1.0
					for b := k; b < k+4; b++ {
						if b != a {
							weight /= s.Time(a) - s.Time(b)
						}
					}
					sum, norm = sum+weight*field(s, a)[j], norm+weight*weight
				}
				sizes = append(sizes, math.Abs(sum)/math.Sqrt(norm))
			}
		}
		return toDeviation * quantile(sizes, 0.6)
	}
	for j := range d.Joints {
		position, velocity = append(position, estimate(j, (*Segment).Position)), append(velocity, estimate(j, (*Segment).Velocity))
	}
	return position, velocity
}
