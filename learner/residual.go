package learner

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/gorgonia"

	"pss_control/control"
)

const (
	residualHidden = 64
	residualEpochs = 100
	residualBatch  = 128
	residualRate   = 1e-3
	// residualSamples windows are enough for gradient descent; least squares then sees all.
	residualSamples = 1500
)

// withNetwork fits the parameters together with a network r̂(q). Gradient descent
// places the hidden units. Before and after it, the output layer and the
// parameters are solved for at once, so that neither is biased by the other.
// The network is trained in standardised units, in which its spectral norms are capped.
func (f *fitter) withNetwork(ctx context.Context) (*fitter, error) {
	f = f.withoutSlowTerms()
	n, random, inputs := len(f.joints), f.random(len(f.first)), f.positions()
	low, high := slices.Clone(inputs[0]), slices.Clone(inputs[0])
	for _, position := range inputs {
		for j, q := range position {
			low[j], high[j] = min(low[j], q), max(high[j], q)
		}
	}
	size, centre, radius := make([]float64, n), make([]float64, n), make([]float64, n)
	for j := range n {
		centre[j], radius[j], size[j] = (low[j]+high[j])/2, max((high[j]-low[j])/2, minTravel), max(f.noise[j], negligible)
	}
	for _, input := range inputs {
		floats.Sub(input, centre)
		floats.Div(input, radius)
	}
	net := glorot(n, cmp.Or(f.Config.Hidden, residualHidden), n, random)
	for h := range net.Hidden() { // each joint gets its share of kinks, evenly spread
		in, bias, _ := net.Unit(h)
		floats.Scale(0.3, in)
		in[h%n] = float64(1 - 2*(h/n%2))
		*bias = in[h%n] * (1 - 2*(float64(h)+0.5)/float64(net.Hidden()))
	}
	x, y := f.solveOutputs(net, inputs, size).examples(net, inputs, size)
	t, err := residualTrainer(net, x, y)
	if err != nil {
		return nil, err
	}
	err = t.train(ctx, cmp.Or(f.Config.Epochs, residualEpochs), random, func(float64) bool {
		normalise(net, f.Config.Lipschitz)
		return false
	})
	full := f.solveOutputs(net, inputs, size)

	for h := range net.Hidden() {
		in, bias, out := net.Unit(h)
		floats.Div(in, radius)
		*bias -= floats.Dot(in, centre)
		floats.Mul(out, size)
	}
	floats.Mul(net.Bias(), size)
	net.Low, net.High = low, high
	full.network, full.outputs = net, make([][]float64, n)
	full.measure()
	return full, err
}

// residualTrainer minimises the network's mean squared miss of the targets.
func residualTrainer(net *control.Network, inputs, targets [][]float64) (*trainer, error) {
	t := newTrainer(residualBatch, residualRate)
	miss := gorgonia.Must(gorgonia.Sub(t.network(net, t.input(inputs)), t.input(targets)))
	return t, t.minimise(gorgonia.Must(gorgonia.Mean(gorgonia.Must(gorgonia.Square(miss)))))
}

// withoutSlowTerms returns the fit without harmonics and slow ripples. A network can do their work, and its size
// is capped in units of the misfit, so it would be too small to undo them where they have the wrong shape.
func (f *fitter) withoutSlowTerms() *fitter {
	h := f.hypothesis
	h.forNetwork, h.drives = true, slices.Clone(h.drives)
	for j := range h.drives {
		_, span := f.extent(j)
		if h.drives[j].RippleOrder < lowestFastOrder(span)-1/span { // the search may refine an order by that much
			h.drives[j].RippleOrder = 0
		}
	}
	bare := f.newFitter(f.windows, h, nil)
	for j, t := range bare.tables {
		copy(t.weight, f.tables[j].weight)
		t.moment = t.sum(0, len(t.weight))
	}
	bare.measure()
	bare.refit()
	return bare
}

// examples returns inputs and the standardised torques that the network should give for them.
// Where friction may be holding a joint, its target is what the network gives already.
func (f *fitter) examples(net *control.Network, inputs [][]float64, size []float64) (x, y [][]float64) {
	misses := f.misses()
	for i := 0; i < len(inputs); i += 1 + len(inputs)/residualSamples {
		target := make([]float64, len(size))
		net.Add(target, inputs[i])
		for j, t := range f.tables {
			target[j] -= t.weight[i] * t.weight[i] * misses[j][i] / size[j]
		}
		x, y = append(x, inputs[i]), append(y, target)
	}
	return x, y
}

// solveOutputs fits the parameters, the terms that the network leaves a use for, and its output layer.
func (f *fitter) solveOutputs(net *control.Network, inputs [][]float64, size []float64) *fitter {
	hidden := net.Hidden()
	features := mat.NewDense(len(inputs), hidden+1, nil)
	for i, x := range inputs {
		row := features.RawRowView(i)
		for h := range hidden {
			in, bias, _ := net.Unit(h)
			row[h] = max(floats.Dot(in, x)+*bias, 0)
		}
		row[hidden] = 1
	}
	full := f.newFitter(f.windows, f.hypothesis, features)
	full.remainder = size
	full.refresh(f.noise)
	full.solve()
	full.solve()
	full.refit()
	for j, outputs := range full.outputs {
		for h := range hidden {
			_, _, out := net.Unit(h)
			out[j] = outputs[h] / size[j]
		}
		net.Bias()[j] = outputs[hidden] / size[j]
	}
	normalise(net, f.Config.Lipschitz)
	return full
}

// normalise shrinks the output layer until the product of both layers' spectral norms is within the cap.
func normalise(net *control.Network, limit float64) {
	units := mat.NewDense(net.Hidden(), net.Stride(), slices.Clone(net.Weights[:net.Hidden()*net.Stride()]))
	product := 1.0
	inward, outward := units.Slice(0, net.Hidden(), 0, net.Inputs), units.Slice(0, net.Hidden(), net.Inputs+1, net.Stride())
	for _, layer := range []mat.Matrix{inward, outward} {
		var svd mat.SVD
		if !svd.Factorize(layer, mat.SVDNone) {
			return
		}
		product *= svd.Values(nil)[0]
	}
	for h := range net.Hidden() {
		_, _, out := net.Unit(h)
		floats.Scale(math.Min(1, limit/product), out)
	}
}
