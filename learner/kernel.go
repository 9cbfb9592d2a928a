package learner

import (
	"gonum.org/v1/gonum/floats"

	"pss_control/control"
)

// A kernel runs a network on a batch. Inputs, outputs and their gradients hold
// one row per variable, of a length that is a multiple of batchUnit.
type kernel struct {
	shape        control.Network
	batch        int
	hidden, back []float64
	portable     bool
}

// batchUnit is how many samples the vector kernels take at once.
const batchUnit = 8

func newKernel(shape control.Network, batch int) *kernel {
	return &kernel{
		shape: shape, batch: batch, hidden: make([]float64, batch), back: make([]float64, batch),
		portable: !hasVectorKernel || shape.Inputs != 3 || shape.Outputs != 1,
	}
}

func (k *kernel) row(rows []float64, i int) []float64 { return rows[i*k.batch : (i+1)*k.batch] }

// activate writes one hidden unit's output.
func (k *kernel) activate(in []float64, bias float64, x []float64) {
	floats.ScaleTo(k.hidden, in[0], k.row(x, 0))
	for i := 1; i < len(in); i++ {
		floats.AddScaled(k.hidden, in[i], k.row(x, i))
	}
	for b, z := range k.hidden {
		k.hidden[b] = max(z+bias, 0)
	}
}

func (k *kernel) forward(weights, x, y []float64) {
	net := k.shape
	net.Weights = weights
	if !k.portable {
		forward3x1(&weights[0], net.Hidden(), &x[0], k.batch, &y[0])
		return
	}
	clear(y)
	for h := range net.Hidden() {
		in, bias, out := net.Unit(h)
		k.activate(in, *bias, x)
		for o, weight := range out {
			floats.AddScaled(k.row(y, o), weight, k.hidden)
		}
	}
	for o, bias := range net.Bias() {
		floats.AddConst(bias, k.row(y, o))
	}
}

// backward writes the gradient by the weights, given the gradient dy by the outputs.
func (k *kernel) backward(weights, x, dy, gradient []float64) {
	net, grad := k.shape, k.shape
	net.Weights, grad.Weights = weights, gradient
	for o := range grad.Bias() {
		grad.Bias()[o] = floats.Sum(k.row(dy, o))
	}
	if !k.portable {
		backward3x1(&weights[0], net.Hidden(), &x[0], k.batch, &dy[0], &gradient[0])
		return
	}
	for h := range net.Hidden() {
		in, bias, out := net.Unit(h)
		dIn, dBias, dOut := grad.Unit(h)
		k.activate(in, *bias, x)
		clear(k.back)
		for o, weight := range out {
			dOut[o] = floats.Dot(k.row(dy, o), k.hidden)
			floats.AddScaled(k.back, weight, k.row(dy, o))
		}
		for b, z := range k.hidden {
			k.back[b] *= min(z*1e300, 1) // the ReLU's slope, without a branch to mispredict
		}
		for i := range dIn {
			dIn[i] = floats.Dot(k.back, k.row(x, i))
		}
		*dBias = floats.Sum(k.back)
	}
}
