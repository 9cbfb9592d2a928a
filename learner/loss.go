package learner

import (
	"math"

	"gorgonia.org/gorgonia"
)

// paperLossOp is mean |a·u + b − residual| from (a, b, u, residual), with its gradients. As separate
// gorgonia operations, it would cost the machine more than the networks do.
func paperLossOp(joints, batch int) *operation {
	signs := make([]float64, batch) // of each sample's error, over the batch's size
	loss := newOperation("loss", 4, 0, func(in [][]float64, out []float64) {
		a, b, u, residual := in[0], in[1], in[2], in[3]
		out[0] = 0
		for i := range signs {
			miss := b[i] - residual[i]
			for k := i; k < len(a); k += batch {
				miss += a[k] * u[k]
			}
			out[0], signs[i] = out[0]+math.Abs(miss)/float64(batch), math.Copysign(1/float64(batch), miss)
		}
	})
	loss.differentiate = func(in gorgonia.Nodes, value, _ *gorgonia.Node) gorgonia.Nodes {
		// The loss is the graph's root, so its own gradient is 1. Its value as an input orders these after it.
		byB := newOperation("loss by b", 1, batch, func(_ [][]float64, out []float64) { copy(out, signs) })
		byA := newOperation("loss by a", 2, joints*batch, func(in [][]float64, out []float64) {
			for from := 0; from < len(out); from += batch {
				for i, sign := range signs {
					out[from+i] = sign * in[1][from+i]
				}
			}
		})
		return gorgonia.Nodes{byA.apply(value, in[2]), byB.apply(value), nil, nil}
	}
	loss.trainable = 2
	return loss
}
