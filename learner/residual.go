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
	// ridge makes least squares prefer a parameter to the network where both would do.
	ridge = 1e-7
)

// withNetwork fits the parameters together with a network r̂(q). Gradient descent
// places the hidden units. Before and after it, the output layer and the
// parameters are solved for at once, so that neither is biased by the other.
// The network is trained in standardised units, in which its spectral norms are capped.
func (l *Learner) withNetwork(ctx context.Context, e control.Estimator, windows []window) (*control.Estimator, error) {
	n, random := len(l.Model.Joints), l.random(len(windows))
	low, high := extent(windows)
	size, centre, radius := l.errors(&e, windows), make([]float64, n), make([]float64, n)
	for j := range n {
		centre[j], radius[j], size[j] = (low[j]+high[j])/2, max((high[j]-low[j])/2, minTravel), max(size[j], 1e-12)
	}
	inputs := make([][]float64, len(windows))
	for i, w := range windows {
		inputs[i] = floats.SubTo(make([]float64, n), w.position, centre)
		floats.Div(inputs[i], radius)
	}
	net := glorot(n, cmp.Or(l.Config.Hidden, residualHidden), n, random)
	for h := range net.Hidden() { // each joint gets its share of kinks, evenly spread
		in, bias, _ := net.Unit(h)
		floats.Scale(0.3, in)
		in[h%n] = float64(1 - 2*(h/n%2))
		*bias = in[h%n] * (1 - 2*(float64(h)+0.5)/float64(net.Hidden()))
	}
	l.solveOutputs(&e, net, windows, inputs, size)

	var x, y [][]float64
	for i, predicted := range l.predict(&e, windows) {
		if i%(1+len(windows)/residualSamples) == 0 {
			floats.SubTo(predicted, windows[i].torque, predicted)
			floats.Div(predicted, size)
			x, y = append(x, inputs[i]), append(y, predicted)
		}
	}
	t := newTrainer(residualBatch, residualRate)
	miss := gorgonia.Must(gorgonia.Sub(t.network(net, t.input(x)), t.input(y)))
	if err := t.minimise(gorgonia.Must(gorgonia.Mean(gorgonia.Must(gorgonia.Square(miss))))); err != nil {
		return nil, err
	}
	err := t.train(ctx, cmp.Or(l.Config.Epochs, residualEpochs), random, func(float64) bool {
		normalise(net, l.Config.Lipschitz)
		return false
	})
	l.solveOutputs(&e, net, windows, inputs, size)

	for h := range net.Hidden() {
		in, bias, out := net.Unit(h)
		floats.Div(in, radius)
		*bias -= floats.Dot(in, centre)
		floats.Mul(out, size)
	}
	floats.Mul(net.Bias(), size)
	net.Low, net.High, e.Residual = low, high, net
	return &e, err
}

// solveOutputs sets the estimator's parameters and the network's output layer by least squares.
func (l *Learner) solveOutputs(e *control.Estimator, net *control.Network, windows []window, inputs [][]float64, size []float64) {
	p, hidden := len(l.Base.Columns), net.Hidden()
	features := mat.NewDense(len(windows), hidden+1, nil)
	for i, x := range inputs {
		row := features.RawRowView(i)
		for h := range hidden {
			in, bias, _ := net.Unit(h)
			row[h] = max(floats.Dot(in, x)+*bias, 0)
		}
		row[hidden] = 1
	}
	// Eliminating the output weights leaves a Schur complement for the parameters.
	var reduced []*mat.SymDense
	var explains []*mat.Dense
	for _, moment := range l.moments(windows, features) {
		own := mat.NewSymDense(hidden+1, nil)
		own.CopySym(moment.SliceSym(p+1, p+2+hidden))
		for h := range hidden + 1 {
			own.SetSym(h, h, own.At(h, h)+ridge)
		}
		var factor mat.Cholesky
		var weights, rest mat.Dense
		full := mat.DenseCopyOf(moment)
		cross := full.Slice(p+1, p+2+hidden, 0, p+1)
		factor.Factorize(own)
		_ = factor.SolveTo(&weights, cross) // only ever a warning about the condition, which the ridge bounds
		rest.Mul(cross.T(), &weights)
		rest.Sub(full.Slice(0, p+1, 0, p+1), &rest)
		reduced, explains = append(reduced, mat.NewSymDense(p+1, rest.RawMatrix().Data)), append(explains, &weights)
	}
	e.Parameters = l.consistent(reduced, windows)
	z := mat.NewVecDense(p+1, append(l.Base.Of(e.Parameters), -1))
	for j, weights := range explains {
		for h := range hidden {
			_, _, out := net.Unit(h)
			out[j] = -mat.Dot(weights.RowView(h), z) / size[j]
		}
		net.Bias()[j] = -mat.Dot(weights.RowView(hidden), z) / size[j]
	}
	normalise(net, l.Config.Lipschitz)
}

// normalise shrinks the output layer until the product of both layers' spectral norms is within the cap.
func normalise(net *control.Network, limit float64) {
	units := mat.NewDense(net.Hidden(), net.Stride(), slices.Clone(net.Weights[:net.Hidden()*net.Stride()]))
	product := 1.0
	for _, layer := range []mat.Matrix{units.Slice(0, net.Hidden(), 0, net.Inputs), units.Slice(0, net.Hidden(), net.Inputs+1, net.Stride())} {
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
