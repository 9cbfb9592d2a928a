package learner

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"pss_control/control"
)

// trainer fits networks to a table of data by minibatch gradient descent in gorgonia.
type trainer struct {
	graph   *gorgonia.ExprGraph
	batch   int
	feeds   []feed
	chosen  []int // the batch's samples
	weights gorgonia.Nodes
	model   []gorgonia.ValueGrad
	loss    *gorgonia.Node
	machine gorgonia.VM
	solver  adam
}

// feed copies a batch of samples into a graph input, as one row per variable.
type feed struct {
	table, batch []float64 // table holds one row per sample
	width        int
}

func newTrainer(batch int, rate float64) *trainer {
	return &trainer{graph: gorgonia.NewGraph(), batch: (batch + batchUnit - 1) / batchUnit * batchUnit, solver: adam{rate: rate}}
}

func (t *trainer) variable(backing []float64) *gorgonia.Node {
	name := fmt.Sprint("v", len(t.feeds), "w", len(t.weights)) // nodes of equal name and shape would merge
	return gorgonia.NewVector(t.graph, tensor.Float64, gorgonia.WithName(name), gorgonia.WithValue(vector(backing)))
}

// input declares a column of the table.
func (t *trainer) input(samples [][]float64) *gorgonia.Node {
	f := feed{slices.Concat(samples...), make([]float64, len(samples[0])*t.batch), len(samples[0])}
	t.feeds = append(t.feeds, f)
	return t.variable(f.batch)
}

// network applies a network to an input. Training changes its weights in place.
func (t *trainer) network(net *control.Network, x *gorgonia.Node) *gorgonia.Node {
	weights := t.variable(net.Weights)
	t.weights = append(t.weights, weights)
	return layerOp(newKernel(*net, t.batch), weights.Name()).apply(weights, x)
}

// minimise compiles the graph for a loss.
func (t *trainer) minimise(loss *gorgonia.Node) error {
	t.loss = loss
	if _, err := gorgonia.Grad(loss, t.weights...); err != nil {
		return err
	}
	t.machine, t.model = gorgonia.NewTapeMachine(t.graph), gorgonia.NodesToValueGrads(t.weights)
	return nil
}

// step takes one step on the samples from a place in the order on, and returns their loss before it.
func (t *trainer) step(order []int, from int) (float64, error) {
	t.chosen = t.chosen[:0]
	for from %= len(order); len(t.chosen) < t.batch; from = 0 {
		t.chosen = append(t.chosen, order[from:min(from+t.batch-len(t.chosen), len(order))]...)
	}
	for _, f := range t.feeds {
		for i := range f.width {
			row := f.batch[i*t.batch:][:len(t.chosen)]
			for b, sample := range t.chosen {
				row[b] = f.table[sample*f.width+i]
			}
		}
	}
	t.machine.Reset() // without it, a second run silently does nothing
	if err := t.machine.RunAll(); err != nil {
		return 0, err
	}
	return t.loss.Value().Data().(float64), t.solver.Step(t.model)
}

// train passes over the data until done, which sees each epoch's mean loss, says so.
func (t *trainer) train(ctx context.Context, epochs int, random *rand.Rand, done func(loss float64) bool) error {
	defer t.machine.Close()
	order := random.Perm(len(t.feeds[0].table) / t.feeds[0].width)
	steps := (len(order) + t.batch - 1) / t.batch
	for range epochs {
		random.Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
		total := 0.0
		for s := range steps {
			loss, err := t.step(order, s*t.batch)
			total += loss
			if err != nil {
				return fmt.Errorf("training: %w", err)
			}
		}
		if done(total/float64(steps)) || ctx.Err() != nil {
			break
		}
	}
	return ctx.Err()
}

// adam is a gorgonia.Solver that works in place. The built-in one allocates at every step.
type adam struct {
	rate         float64
	steps        float64
	mean, square [][]float64
}

var _ gorgonia.Solver = (*adam)(nil)

// Step implements gorgonia.Solver.
func (a *adam) Step(model []gorgonia.ValueGrad) error {
	const (
		beta1, beta2, epsilon = 0.9, 0.999, 1e-7
		tiny                  = 1e-100 // keeps a dead unit's moments from decaying into slow subnormals
	)
	a.steps++
	rate := a.rate * math.Sqrt(1-math.Pow(beta2, a.steps)) / (1 - math.Pow(beta1, a.steps))
	for i, node := range model {
		gradient, err := node.Grad()
		if err != nil {
			return err
		}
		weights, slopes := node.Value().(*tensor.Dense).Float64s(), gradient.(*tensor.Dense).Float64s()
		if i == len(a.mean) {
			a.mean, a.square = append(a.mean, make([]float64, len(weights))), append(a.square, make([]float64, len(weights)))
		}
		mean, square, weights := a.mean[i][:len(slopes)], a.square[i][:len(slopes)], weights[:len(slopes)]
		for k, g := range slopes {
			g += tiny
			m, s := beta1*mean[k]+(1-beta1)*g, beta2*square[k]+(1-beta2)*g*g
			mean[k], square[k], weights[k] = m, s, weights[k]-rate*m/(math.Sqrt(s)+epsilon)
		}
	}
	return nil
}
