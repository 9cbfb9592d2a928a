package learner

import (
	"fmt"
	"hash"
	"hash/fnv"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// layer is a whole network as one gorgonia operation, from (weights, inputs) to
// outputs, or its gradient, from (weights, inputs, ∂loss/∂outputs) to ∂loss/∂weights.
// Fused like this, the hidden activations never leave the cache. All are vectors.
type layer struct {
	*kernel
	name     string // gorgonia merges operations that hash alike
	gradient bool
	result   *tensor.Dense
}

func newLayer(k *kernel, name string, gradient bool) *layer {
	size := k.shape.Outputs * k.batch
	if gradient {
		size = len(k.shape.Weights)
	}
	return &layer{k, name, gradient, vector(make([]float64, size))}
}

func vector(backing []float64) *tensor.Dense {
	return tensor.New(tensor.WithShape(len(backing)), tensor.WithBacking(backing))
}

func numbers(v gorgonia.Value) []float64 { return v.(*tensor.Dense).Float64s() }

func (l *layer) Arity() int {
	if l.gradient {
		return 3
	}
	return 2
}

func (l *layer) Type() hm.Type {
	types := make([]hm.Type, l.Arity()+1)
	for i := range types {
		types[i] = gorgonia.TensorType{Dims: 1, Of: tensor.Float64}
	}
	return hm.NewFnType(types...)
}

func (l *layer) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return l.result.Shape().Clone(), nil
}

func (l *layer) Do(in ...gorgonia.Value) (gorgonia.Value, error) {
	if l.gradient {
		l.backward(numbers(in[0]), numbers(in[1]), numbers(in[2]), l.result.Float64s())
	} else {
		l.forward(numbers(in[0]), numbers(in[1]), l.result.Float64s())
	}
	return l.result, nil
}

func (*layer) ReturnsPtr() bool        { return false }
func (*layer) CallsExtern() bool       { return false }
func (*layer) OverwritesInput() int    { return -1 }
func (l *layer) String() string        { return fmt.Sprint(l.name, l.gradient) }
func (l *layer) WriteHash(h hash.Hash) { h.Write([]byte(l.String())) }
func (*layer) DiffWRT(int) []bool      { return []bool{true, false} }

func (l *layer) Hashcode() uint32 {
	h := fnv.New32a()
	l.WriteHash(h)
	return h.Sum32()
}

func (l *layer) SymDiff(in gorgonia.Nodes, _, upstream *gorgonia.Node) (gorgonia.Nodes, error) {
	byWeights, err := gorgonia.ApplyOp(newLayer(l.kernel, l.name, true), in[0], in[1], upstream)
	return gorgonia.Nodes{byWeights, nil}, err
}
