package learner

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/control"
)

// The authors' training settings.
const (
	paperHidden  = 200
	paperEpochs  = 5000
	paperLoss    = 1e-3
	paperRate    = 1e-3
	paperBatches = 10
)

// glorot returns a network with uniform weights of the variance that keeps signals level, and zero biases.
func glorot(inputs, hidden, outputs int, random *rand.Rand) *control.Network {
	net := &control.Network{Inputs: inputs, Outputs: outputs}
	net.Weights = make([]float64, hidden*net.Stride()+outputs)
	fill := func(weights []float64) {
		for i := range weights {
			weights[i] = (2*random.Float64() - 1) * math.Sqrt(6/float64(hidden+len(weights)))
		}
	}
	for h := range hidden {
		in, _, out := net.Unit(h)
		fill(in)
		fill(out)
	}
	return net
}

// paperTrainer builds the loss |â(x)·u + b̂(x) − residual|.
func paperTrainer(a, b *control.Network, inputs, efforts, residuals [][]float64, batch int) (*trainer, error) {
	t := newTrainer(batch, paperRate)
	x := t.input(inputs)
	return t, t.minimise(paperLossOp(a.Outputs, t.batch).apply(t.network(a, x), t.network(b, x), t.input(efforts), t.input(residuals)))
}

// FitPaper fits fresh networks â and b̂ to the part of the measured V̇ that the nominal model misses (52).
func (l *Learner) FitPaper(ctx context.Context, r *control.Reference, observations []control.Observation) (*control.Estimator, error) {
	if len(observations) < paperBatches {
		return nil, ErrNotEnoughData
	}
	nominal := control.NewController(l.Model, l.Settings)
	var inputs, efforts, residuals [][]float64
	var p control.Projection
	for _, o := range observations {
		nominal.Project(r, o.Time, o.Position, o.Velocity, &p)
		inputs, efforts = append(inputs, slices.Clone(p.Input)), append(efforts, o.Effort)
		residuals = append(residuals, []float64{o.Derivative - floats.Dot(p.A, o.Effort) - p.B})
	}
	n, hidden, random := len(l.Model.Joints), cmp.Or(l.Config.Hidden, paperHidden), l.random(len(observations))
	e := control.NewEstimator(l.Model)
	e.Kind, e.Parameters, e.A, e.B = control.Paper, nil, glorot(3*n, hidden, n, random), glorot(3*n, hidden, 1, random)
	t, err := paperTrainer(e.A, e.B, inputs, efforts, residuals, len(inputs)/paperBatches)
	if err != nil {
		return nil, err
	}
	return e, t.train(ctx, cmp.Or(l.Config.Epochs, paperEpochs), random, func(loss float64) bool { return loss < paperLoss })
}
