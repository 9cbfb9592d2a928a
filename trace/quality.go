package trace

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// surveySamples is how much of long data is looked at for medians and the delay.
const surveySamples = 60_000

// Timing is how regularly samples came, in seconds.
type Timing struct {
	Period  float64 `json:"period"`       // the median interval
	Longest float64 `json:"longest_step"` // gaps included
	Gaps    int     `json:"gaps"`
}

// Timing measures the intervals between samples.
func (d *Data) Timing() Timing {
	timing := Timing{Longest: d.Gaps.Longest, Gaps: d.Gaps.Count}
	var steps []float64
	for s := range d.All() {
		for k := 1; k < s.Len(); k++ {
			h := math.Round(1e9*(s.Time(k)-s.Time(k-1))) / 1e9
			if timing.Longest = max(timing.Longest, h); (s.Offset+k)%(1+d.Samples/surveySamples) == 0 {
				steps = append(steps, h)
			}
		}
	}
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

// Delay estimates how long after its state a command acts, without a model: quick
// changes of velocity follow quick changes of torque by that long. It reports
// false when the torque has too few quick changes to tell.
func (d *Data) Delay(period float64) (seconds float64, known bool) {
	const (
		quarters  = 24  // candidates, a quarter of a period apart
		explained = 0.5 // share of the velocity's changes that the torque must explain
		clearly   = 0.9 // the best misfit must be below this share of the worst
	)
	n := d.Joints
	// Each candidate's moments of (torque changes, velocity changes), velocity changes last.
	moments := make([]*mat.SymDense, quarters+1)
	for i := range moments {
		moments[i] = mat.NewSymDense(2*n, nil)
	}
	var impulse Impulse
	row := make([]float64, 2*n)
	vector, rows := mat.NewVecDense(2*n, row), 0
	for s := range d.Spread(surveySamples / 2) {
		impulse.Reset(s)
		const half = 8 // samples; long enough to rise above noise, short enough to cancel gravity
		for k := s.After(quarters*period/4) + half; k+half < s.Len(); k += half - 1 {
			before, after := 1/(s.Time(k)-s.Time(k-half)), 1/(s.Time(k+half)-s.Time(k))
			for j := range n {
				row[n+j] = after*(s.Velocity(k + half)[j]-s.Velocity(k)[j]) - before*(s.Velocity(k)[j]-s.Velocity(k - half)[j])
			}
			for i, m := range moments {
				delay := float64(i) * period / 4
				clear(row[:n])
				impulse.Add(row, after, k+half, delay)
				impulse.Add(row, -after-before, k, delay)
				impulse.Add(row, before, k-half, delay)
				m.SymRankOne(m, 1, vector)
			}
			rows++
		}
	}
	misfits := make([]float64, len(moments))
	for i, m := range moments {
		misfits[i] = unexplained(m, n)
	}
	best := slices.Min(misfits)
	if rows < 20*n || !(best < 1-explained && best < clearly*slices.Max(misfits)) {
		return 0, false
	}
	return float64(slices.Index(misfits, best)) * period / 4, true
}

// unexplained is the mean share of the last n variables that least squares on the first n leaves over.
func unexplained(moments *mat.SymDense, n int) (share float64) {
	var factor mat.Cholesky
	if !factor.Factorize(moments.SliceSym(0, n)) {
		return 1
	}
	cross, weights := mat.NewVecDense(n, nil), mat.NewVecDense(n, nil)
	for j := n; j < 2*n; j++ {
		for i := range n {
			cross.SetVec(i, moments.At(i, j))
		}
		if factor.SolveVecTo(weights, cross) != nil || moments.At(j, j) == 0 {
			return 1
		}
		share += (1 - mat.Dot(cross, weights)/moments.At(j, j)) / float64(n)
	}
	return share
}
