// Package params holds the rcl_interfaces messages that carry parameters.
package params

import (
	"errors"

	"pss_control/msgs"
)

// The values of rcl_interfaces/ParameterType.
const (
	typeNotSet uint8 = iota
	typeBool
	typeInteger
	typeDouble
	typeString
	typeByteArray
	typeBoolArray
	typeIntegerArray
	typeDoubleArray
	typeStringArray
)

// Value is rcl_interfaces/ParameterValue. Its zero value is "not set".
type Value struct {
	Type     uint8
	flag     bool
	integer  int64
	double   float64
	text     string
	bytes    []uint8
	flags    []bool
	integers []int64
	doubles  []float64
	texts    []string
}

// ValueOf wraps a value of one of the types that package config uses.
func ValueOf(value any) Value {
	switch v := value.(type) {
	case bool:
		return Value{Type: typeBool, flag: v}
	case int:
		return Value{Type: typeInteger, integer: int64(v)}
	case float64:
		return Value{Type: typeDouble, double: v}
	case string:
		return Value{Type: typeString, text: v}
	case []float64:
		return Value{Type: typeDoubleArray, doubles: v}
	case []string:
		return Value{Type: typeStringArray, texts: v}
	}
	return Value{}
}

// Get unwraps the value, into one of the types that package config uses.
func (v Value) Get() (any, error) {
	switch v.Type {
	case typeBool:
		return v.flag, nil
	case typeInteger:
		return int(v.integer), nil
	case typeDouble:
		return v.double, nil
	case typeString:
		return v.text, nil
	case typeDoubleArray:
		return append([]float64{}, v.doubles...), nil
	case typeStringArray:
		return append([]string{}, v.texts...), nil
	case typeIntegerArray:
		doubles := make([]float64, len(v.integers))
		for i, n := range v.integers {
			doubles[i] = float64(n)
		}
		return doubles, nil
	case typeByteArray, typeBoolArray:
		if len(v.bytes)+len(v.flags) == 0 { // ros2 param sends [] as a list of booleans
			return []string{}, nil
		}
		return nil, errors.New("no parameter takes a list of bytes or booleans")
	}
	return nil, errors.New("a parameter cannot be deleted")
}

// Fields visits the message's fields.
func (v *Value) Fields(c *msgs.Codec) {
	c.Uint8(&v.Type)
	c.Bool(&v.flag)
	c.Int64(&v.integer)
	c.Float64(&v.double)
	c.String(&v.text)
	msgs.Sequence(c, &v.bytes, 1, (*msgs.Codec).Uint8)
	msgs.Sequence(c, &v.flags, 1, (*msgs.Codec).Bool)
	msgs.Sequence(c, &v.integers, 8, (*msgs.Codec).Int64)
	c.Float64s(&v.doubles)
	c.Strings(&v.texts)
}

// Parameter is rcl_interfaces/Parameter.
type Parameter struct {
	Name  string
	Value Value
}

// Fields visits the message's fields.
func (p *Parameter) Fields(c *msgs.Codec) {
	c.String(&p.Name)
	p.Value.Fields(c)
}

// Result is rcl_interfaces/SetParametersResult.
type Result struct {
	Successful bool
	Reason     string
}

// ResultOf reports an error, or success for nil.
func ResultOf(err error) Result {
	if err != nil {
		return Result{Reason: err.Error()}
	}
	return Result{Successful: true}
}

// Fields visits the message's fields.
func (r *Result) Fields(c *msgs.Codec) {
	c.Bool(&r.Successful)
	c.String(&r.Reason)
}

// Descriptor is rcl_interfaces/ParameterDescriptor. Each range holds from, to and step.
type Descriptor struct {
	Name                     string
	Type                     uint8
	Description, Constraints string
	ReadOnly                 bool
	DoubleRange              [][3]float64
	IntegerRange             [][3]int64
}

// Fields visits the message's fields.
func (d *Descriptor) Fields(c *msgs.Codec) {
	var dynamicTyping bool
	c.String(&d.Name)
	c.Uint8(&d.Type)
	c.String(&d.Description)
	c.String(&d.Constraints)
	c.Bool(&d.ReadOnly)
	c.Bool(&dynamicTyping)
	visitRange(c, &d.DoubleRange, (*msgs.Codec).Float64)
	visitRange(c, &d.IntegerRange, (*msgs.Codec).Int64)
}

func visitRange[T any](c *msgs.Codec, ranges *[][3]T, visit func(*msgs.Codec, *T)) {
	msgs.Sequence(c, ranges, 24, func(c *msgs.Codec, r *[3]T) {
		for i := range r {
			visit(c, &r[i])
		}
	})
}

// Event is rcl_interfaces/ParameterEvent.
type Event struct {
	Stamp                 int64
	Node                  string
	New, Changed, Deleted []Parameter
}

// Type implements msgs.Message.
func (*Event) Type() string { return "rcl_interfaces/msg/ParameterEvent" }

// Fields implements msgs.Message.
func (e *Event) Fields(c *msgs.Codec) {
	c.Time(&e.Stamp)
	c.String(&e.Node)
	List(&e.New)(c)
	List(&e.Changed)(c)
	List(&e.Deleted)(c)
}

// List returns the visitor of a sequence of these messages.
func List[T any, M interface {
	*T
	Fields(*msgs.Codec)
}](list *[]T) func(*msgs.Codec) {
	const leastSize = 4 // each of them holds a string
	return func(c *msgs.Codec) {
		msgs.Sequence(c, list, leastSize, func(c *msgs.Codec, item *T) { M(item).Fields(c) })
	}
}
