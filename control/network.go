package control

import (
	"errors"
	"math"
	"slices"
)

// Network has one hidden ReLU layer. Weights holds, for each hidden unit, its
// input weights, its bias and its output weights; the output biases follow.
type Network struct {
	Inputs  int       `json:"inputs"`
	Outputs int       `json:"outputs"`
	Weights []float64 `json:"weights"`
	// Low and High, if present, clamp the input to where there was data.
	Low  []float64 `json:"low,omitempty"`
	High []float64 `json:"high,omitempty"`
}

// maxInputs is the paper estimator's input size on the largest robot.
const maxInputs = 96

// Stride is the number of weights per hidden unit.
func (n *Network) Stride() int { return n.Inputs + 1 + n.Outputs }

// Hidden is the number of hidden units.
func (n *Network) Hidden() int { return len(n.Weights) / n.Stride() }

// Unit returns the weights of hidden unit h.
func (n *Network) Unit(h int) (in []float64, bias *float64, out []float64) {
	unit := n.Weights[h*n.Stride() : (h+1)*n.Stride()]
	return unit[:n.Inputs], &unit[n.Inputs], unit[n.Inputs+1:]
}

// Bias returns the output biases.
func (n *Network) Bias() []float64 { return n.Weights[len(n.Weights)-n.Outputs:] }

// Add adds the network's output at x to y.
func (n *Network) Add(y, x []float64) {
	if n.Low != nil {
		var clamped [maxInputs / 3]float64
		for i, value := range x {
			clamped[i] = min(max(value, n.Low[i]), n.High[i])
		}
		x = clamped[:len(x)]
	}
	weights := n.Weights
	for stride := n.Stride(); len(weights) >= stride; weights = weights[stride:] {
		z := weights[len(x)]
		for i, value := range x {
			z += weights[i] * value
		}
		if z > 0 {
			for o, weight := range weights[len(x)+1 : stride] {
				y[o] += weight * z
			}
		}
	}
	for o, bias := range weights {
		y[o] += bias
	}
}

// Variation bounds |N(a) − N(b)| for each output, for any a and b within radius of centre and within step of each other.
func (n *Network) Variation(bound, centre, radius, step []float64) {
	var slope, doubt [maxInputs / 3]float64
	for o := range bound {
		clear(slope[:n.Inputs])
		clear(doubt[:n.Inputs])
		for h := range n.Hidden() {
			in, bias, out := n.Unit(h)
			z, spread := *bias, 0.0
			for i, w := range in {
				z += w * min(max(centre[i], n.Low[i]), n.High[i])
				spread += math.Abs(w) * radius[i]
			}
			for i, w := range in {
				if z-spread > 0 {
					slope[i] += out[o] * w
				} else if z+spread >= 0 { // the unit is on in part of the region
					slope[i] += out[o] * w / 2
					doubt[i] += math.Abs(out[o]*w) / 2
				}
			}
		}
		bound[o] = 0
		for i, length := range step {
			bound[o] += (math.Abs(slope[i]) + doubt[i]) * length
		}
	}
}

func (n *Network) check(inputs, outputs int, clamped bool) error {
	bounds := 0
	if clamped {
		bounds = inputs
	}
	if n == nil || n.Inputs != inputs || n.Outputs != outputs || len(n.Weights)%n.Stride() != outputs ||
		len(n.Low) != bounds || len(n.High) != bounds || (n.Low != nil) != clamped {
		return errors.New("a network has the wrong shape for this robot")
	}
	for i, low := range n.Low {
		if low > n.High[i] {
			return errors.New("a network's input range is empty")
		}
	}
	if !moderate(n.Weights) {
		return errors.New("a network's weights are not finite")
	}
	return nil
}

// moderate reports whether all values are finite, and small enough that no product of them overflows.
func moderate(values []float64) bool {
	return !slices.ContainsFunc(values, func(x float64) bool { return !(math.Abs(x) < 1e12) })
}
