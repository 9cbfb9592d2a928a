package learner

import (
	"hash"
	"hash/fnv"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// operation is a gorgonia.Op from vectors or scalars to a vector or scalar, which writes into storage of its own.
type operation struct {
	name    string // gorgonia merges operations that hash alike
	inputs  [][]float64
	types   []hm.Type
	output  []float64
	result  gorgonia.Value
	compute func(in [][]float64, out []float64)

	// The first trainable inputs have gradients, which differentiate adds to the graph.
	trainable     int
	differentiate func(in gorgonia.Nodes, value, upstream *gorgonia.Node) gorgonia.Nodes
}

// newOperation makes one with that many inputs, whose result has that size. Size 0 is a scalar.
func newOperation(name string, arity, size int, compute func(in [][]float64, out []float64)) *operation {
	o := &operation{name: name, inputs: make([][]float64, arity), output: make([]float64, max(size, 1)), compute: compute}
	o.result = (*gorgonia.F64)(&o.output[0])
	if size > 0 {
		o.result = vector(o.output)
	}
	return o
}

func (o *operation) apply(in ...*gorgonia.Node) *gorgonia.Node {
	for _, node := range in {
		o.types = append(o.types, node.Type())
	}
	o.types = append(o.types, gorgonia.TypeOf(o.result))
	return gorgonia.Must(gorgonia.ApplyOp(o, in...))
}

func vector(backing []float64) *tensor.Dense {
	return tensor.New(tensor.WithShape(len(backing)), tensor.WithBacking(backing))
}

func (o *operation) Do(in ...gorgonia.Value) (gorgonia.Value, error) {
	for i, value := range in {
		if dense, ok := value.(*tensor.Dense); ok {
			o.inputs[i] = dense.Float64s()
		}
	}
	o.compute(o.inputs, o.output)
	return o.result, nil
}

func (o *operation) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return o.result.Shape().Clone(), nil
}

func (o *operation) Arity() int            { return len(o.inputs) }
func (o *operation) Type() hm.Type         { return hm.NewFnType(o.types...) }
func (*operation) ReturnsPtr() bool        { return false }
func (*operation) CallsExtern() bool       { return false }
func (*operation) OverwritesInput() int    { return -1 }
func (o *operation) String() string        { return o.name }
func (o *operation) WriteHash(h hash.Hash) { h.Write([]byte(o.name)) }

func (o *operation) Hashcode() uint32 {
	h := fnv.New32a()
	o.WriteHash(h)
	return h.Sum32()
}

func (o *operation) DiffWRT(inputs int) []bool {
	has := make([]bool, inputs)
	for i := range o.trainable {
		has[i] = true
	}
	return has
}

func (o *operation) SymDiff(in gorgonia.Nodes, value, upstream *gorgonia.Node) (gorgonia.Nodes, error) {
	return o.differentiate(in, value, upstream), nil
}

// layerOp is a whole network, from (weights, inputs) to outputs. Fused like this, the hidden activations never leave the cache.
func layerOp(k *kernel, name string) *operation {
	layer := newOperation(name, 2, k.shape.Outputs*k.batch, func(in [][]float64, out []float64) { k.forward(in[0], in[1], out) })
	layer.trainable, layer.differentiate = 1, func(in gorgonia.Nodes, _, upstream *gorgonia.Node) gorgonia.Nodes {
		backward := func(in [][]float64, out []float64) { k.backward(in[0], in[1], in[2], out) }
		back := newOperation(name+" backward", 3, len(k.shape.Weights), backward)
		return gorgonia.Nodes{back.apply(in[0], in[1], upstream), nil}
	}
	return layer
}
