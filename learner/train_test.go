package learner

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/control"
	"pss_control/internal/testkit/fixture"
)

type paperProblem struct {
	a, b                       *control.Network
	inputs, efforts, residuals [][]float64
}

func newPaperProblem(joints, hidden, samples int) *paperProblem {
	random := rand.New(rand.NewPCG(7, 0))
	p := &paperProblem{a: glorot(3*joints, hidden, joints, random), b: glorot(3*joints, hidden, 1, random)}
	for range samples {
		p.inputs, p.efforts = append(p.inputs, fixture.Uniform(random, 3*joints, 1)), append(p.efforts, fixture.Uniform(random, joints, 1))
		p.residuals = append(p.residuals, fixture.Uniform(random, 1, 1))
	}
	return p
}

// loss is the training loss by the controller's own inference, without gorgonia.
func (p *paperProblem) loss() (mean float64) {
	for i, x := range p.inputs {
		a, b := make([]float64, p.a.Outputs), []float64{0}
		p.a.Add(a, x)
		p.b.Add(b, x)
		mean += math.Abs(floats.Dot(a, p.efforts[i])+b[0]-p.residuals[i][0]) / float64(len(p.inputs))
	}
	return mean
}

func TestGradientsAgreeWithFiniteDifferences(t *testing.T) {
	for _, joints := range []int{1, 2} {
		p := newPaperProblem(joints, 5, 16)
		trainer, err := paperTrainer(p.a, p.b, p.inputs, p.efforts, p.residuals, 16)
		fixture.Check(t, err)
		for step := range 2 { // a second run must not see leftovers of the first
			trainer.solver = adam{}
			loss, err := trainer.step(rand.New(rand.NewPCG(uint64(step), 0)).Perm(16), 0)
			fixture.Check(t, err)
			if math.Abs(loss-p.loss()) > 1e-12 {
				t.Fatalf("loss %g, want %g", loss, p.loss())
			}
			for i, net := range []*control.Network{p.a, p.b} {
				for k, weight := range net.Weights {
					const h = 1e-7
					net.Weights[k] = weight + h
					above := p.loss()
					net.Weights[k] = weight - h
					want := (above - p.loss()) / (2 * h)
					net.Weights[k] = weight
					if got := 10 * trainer.solver.mean[i][k]; math.Abs(got-want) > 1e-6 { // Adam's first mean is a tenth of the gradient
						t.Fatalf("%d joints, network %d, weight %d: gradient %g, want %g", joints, i, k, got, want)
					}
				}
			}
		}
	}
}

func TestVectorKernelAgreesWithPortable(t *testing.T) {
	if !hasVectorKernel {
		t.Skip("SKIPPED: this processor has no vector kernel")
	}
	random := rand.New(rand.NewPCG(1, 0))
	for _, batch := range []int{8, 40, 376} {
		net := control.Network{Inputs: 3, Outputs: 1, Weights: fixture.Uniform(random, 5*batch+1, 1)}
		x, dy := fixture.Uniform(random, 3*batch, 1), fixture.Uniform(random, batch, 1)
		var results [2][]float64
		for i := range results {
			k, y, gradient := newKernel(net, batch), make([]float64, batch), make([]float64, len(net.Weights))
			k.portable = i == 1
			k.forward(net.Weights, x, y)
			k.backward(net.Weights, x, dy, gradient)
			results[i] = slices.Concat(y, gradient)
		}
		if !floats.EqualApprox(results[0], results[1], 1e-11) {
			t.Errorf("batch %d: the kernels differ by %g", batch, floats.Distance(results[0], results[1], math.Inf(1)))
		}
	}
}

// Two 3-200-1 networks, batch 375, as in the paper's last episode.
func BenchmarkTrainingStep(b *testing.B) {
	p := newPaperProblem(1, 200, 3750)
	trainer, err := paperTrainer(p.a, p.b, p.inputs, p.efforts, p.residuals, 375)
	fixture.Check(b, err)
	order := rand.New(rand.NewPCG(1, 0)).Perm(3750)
	for from := 0; b.Loop(); from += 375 {
		_, err := trainer.step(order, from)
		fixture.Check(b, err)
	}
}

func BenchmarkResidualStepOneJoint(b *testing.B)    { benchmarkResidualStep(b, 1) }
func BenchmarkResidualStepSevenJoints(b *testing.B) { benchmarkResidualStep(b, 7) }

// The network of the default estimator, as it is trained.
func benchmarkResidualStep(b *testing.B, joints int) {
	random := rand.New(rand.NewPCG(1, 0))
	var inputs, targets [][]float64
	for range residualSamples {
		inputs = append(inputs, fixture.Uniform(random, joints, 1))
		targets = append(targets, fixture.Uniform(random, joints, 1))
	}
	trainer, err := residualTrainer(glorot(joints, residualHidden, joints, random), inputs, targets)
	fixture.Check(b, err)
	order := random.Perm(residualSamples)
	for from := 0; b.Loop(); from += residualBatch {
		_, err := trainer.step(order, from)
		fixture.Check(b, err)
	}
}
