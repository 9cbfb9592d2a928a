package ros

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pss_control/config"
	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/nodes/ros/internal/params"
)

// parameterServer offers the standard parameter services. It enters the loop only to reach the node.
type parameterServer struct {
	bus      *rosBus
	kind     string
	node     Node
	announce func(*params.Event)
}

func serveParameters(b *rosBus, kind string, node Node) *parameterServer {
	s := &parameterServer{bus: b, kind: kind, node: node}
	s.announce = bus.Publish[*params.Event](b, bus.Topic{Name: "/parameter_events", QoS: bus.QoS{Depth: 100}})

	// Requests come one at a time, so the services can share these.
	var (
		names   []string
		depth   uint64
		changes []params.Parameter
	)
	byName := func(c *msgs.Codec) { c.Strings(&names) }
	serve := func(name, typeName string, request fields, respond func() fields) {
		b.serve("~/"+name, "rcl_interfaces/srv/"+typeName, request, respond)
	}
	serve("list_parameters", "ListParameters", func(c *msgs.Codec) { c.Strings(&names); c.Uint64(&depth) }, func() fields {
		listed, groups := filterNames(s.names(), names, depth)
		return func(c *msgs.Codec) { c.Strings(&listed); c.Strings(&groups) }
	})
	serve("describe_parameters", "DescribeParameters", byName, func() fields {
		return params.List(new(each(names, s.describe)))
	})
	serve("get_parameter_types", "GetParameterTypes", byName, func() fields {
		kinds := each(names, func(name string) uint8 { return s.describe(name).Type })
		return func(c *msgs.Codec) { msgs.Sequence(c, &kinds, 1, (*msgs.Codec).Uint8) }
	})
	serve("get_parameters", "GetParameters", byName, func() fields {
		var current *config.Config
		if !b.call(func() { current = node.Config().Clone() }) {
			return nil
		}
		return params.List(new(each(names, func(name string) params.Value { return s.get(current, name) })))
	})
	serve("set_parameters", "SetParameters", params.List(&changes), func() fields {
		return params.List(new(each(changes, func(change params.Parameter) params.Result { return s.set(change) })))
	})
	serve("set_parameters_atomically", "SetParametersAtomically", params.List(&changes), func() fields {
		return new(s.set(changes...)).Fields
	})
	return s
}

func each[T, U any](list []T, convert func(T) U) []U {
	converted := make([]U, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

func (s *parameterServer) names() []string {
	names := slices.Sorted(maps.Keys(s.bus.settings))
	for _, p := range config.Parameters {
		if slices.Contains(p.Nodes, s.kind) {
			names = append(names, p.Name)
		}
	}
	return names
}

// filterNames keeps the names at most depth levels below one of the prefixes,
// and lists their groups. A depth of 0, or no prefix, sets no limit.
func filterNames(names, prefixes []string, depth uint64) (listed, groups []string) {
	shallow := func(rest string) bool { return depth == 0 || uint64(strings.Count(rest, ".")) < depth }
	for _, name := range names {
		wanted := len(prefixes) == 0 && shallow(name) || slices.ContainsFunc(prefixes, func(prefix string) bool {
			rest, below := strings.CutPrefix(name, prefix+".")
			return name == prefix || below && shallow(rest)
		})
		if !wanted {
			continue
		}
		listed = append(listed, name)
		if dot := strings.LastIndex(name, "."); dot >= 0 && !slices.Contains(groups, name[:dot]) {
			groups = append(groups, name[:dot])
		}
	}
	return listed, groups
}

func (s *parameterServer) get(c *config.Config, name string) params.Value {
	if given := s.bus.settings[name]; given != nil {
		return params.ValueOf(given.value)
	}
	if p, err := owned(name, s.kind); err == nil {
		return params.ValueOf(c.Get(p))
	}
	return params.Value{}
}

func (s *parameterServer) describe(name string) params.Descriptor {
	d := params.Descriptor{Name: name}
	if given := s.bus.settings[name]; given != nil {
		d.Type, d.ReadOnly, d.Description = params.ValueOf(given.value).Type, true, "Overrides a topic's quality of service."
		if name == simTime {
			d.Description = "Take the time from /clock."
		}
		return d
	}
	p, err := owned(name, s.kind)
	if err != nil {
		return d
	}
	d.Type, d.Description = params.ValueOf(p.Default).Type, p.Description
	if p.Unit != "" {
		d.Description += " Unit: " + p.Unit + "."
	}
	switch p.Default.(type) {
	case int:
		d.IntegerRange = [][3]int64{{int64(p.Min), int64(p.Max), 1}}
	case float64:
		d.DoubleRange = [][3]float64{{p.Min, p.Max, 0}}
	case []float64:
		d.Constraints = fmt.Sprintf("%s, each from %g to %g", p.TypeName(), p.Min, p.Max)
	}
	if p.Choices != nil {
		d.Constraints = "one of " + strings.Join(p.Choices, ", ")
	}
	return d
}

// assignment is a change whose name, type and range are right.
type assignment struct {
	*config.Parameter
	value any
}

func (s *parameterServer) check(change params.Parameter) (assignment, error) {
	if isSetting(change.Name) {
		return assignment{}, fmt.Errorf("%s can only be set when the node starts", change.Name)
	}
	p, err := owned(change.Name, s.kind)
	if err != nil {
		return assignment{}, err
	}
	value, err := change.Value.Get()
	if err != nil {
		return assignment{}, fmt.Errorf("%s: %w", p.Name, err)
	}
	scratch := config.Default()
	err = scratch.Set(p.Name, value)
	return assignment{p, scratch.Get(p)}, err
}

// set makes all of the changes, between two callbacks, or none.
func (s *parameterServer) set(changes ...params.Parameter) params.Result {
	assignments := make([]assignment, len(changes))
	var err error
	for i, change := range changes {
		assignments[i], err = s.check(change)
		if err != nil {
			return params.ResultOf(err)
		}
	}
	if !s.bus.call(func() { err = s.apply(assignments) }) {
		return params.Result{Reason: "the node is stopping"}
	}
	return params.ResultOf(err)
}

func (s *parameterServer) apply(assignments []assignment) error {
	before := s.node.Config().Clone()
	var changed []params.Parameter
	for i, a := range assignments {
		if err := s.node.Set(a.Name, a.value); err != nil {
			for _, undo := range slices.Backward(assignments[:i]) {
				err = errors.Join(err, s.node.Set(undo.Name, before.Get(undo.Parameter)))
			}
			return err
		}
		changed = append(changed, params.Parameter{Name: a.Name, Value: params.ValueOf(s.node.Config().Get(a.Parameter))})
	}
	s.publish(params.Event{Changed: changed})
	return nil
}

// declare announces every parameter with its first value.
func (s *parameterServer) declare() {
	s.publish(params.Event{New: each(s.names(), func(name string) params.Parameter {
		return params.Parameter{Name: name, Value: s.get(s.node.Config(), name)}
	})})
}

func (s *parameterServer) publish(event params.Event) {
	event.Stamp, event.Node = s.bus.Now(), s.bus.node.FullyQualifiedName()
	s.announce(&event)
}
