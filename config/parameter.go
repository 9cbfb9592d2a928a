package config

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"pss_control/internal/suggest"
)

// Nodes are the names of the package's nodes, which are also the sections of a parameter file.
var Nodes = []string{"controller", "learner", "certifier", "recorder", "simulator", "watchdog", "listener"}

// Parameter is one declaration.
type Parameter struct {
	Name, Unit, Description string
	// Default has the parameter's type: bool, int, float64, string, []float64 or []string.
	Default  any
	Min, Max float64 // of a number, or of each number in a list
	Choices  []string
	Nodes    []string // the nodes that own it
	isFile   bool
	isVector bool // x, y and z, and not one value per joint
	index    []int
}

// Parameters lists every declaration in order.
var Parameters = declared(reflect.TypeFor[Config](), "", "controller", nil)

func declared(section reflect.Type, prefix, owners string, index []int) (all []Parameter) {
	for field := range section.Fields() {
		name, nodes := field.Tag.Get("name"), owners
		if name == "" {
			continue
		}
		if own := field.Tag.Get("node"); own != "" {
			nodes = own
		}
		at := slices.Concat(index, field.Index)
		if field.Type.Kind() == reflect.Struct {
			all = append(all, declared(field.Type, name+".", nodes, at)...)
			continue
		}
		p := Parameter{
			Name: prefix + name, Unit: field.Tag.Get("unit"), Description: field.Tag.Get("doc"),
			Nodes: strings.Split(nodes, ","), isFile: field.Tag.Get("file") != "", index: at,
			isVector: field.Tag.Get("vector") != "",
		}
		if choices := field.Tag.Get("oneof"); choices != "" {
			p.Choices = strings.Split(choices, ",")
		}
		low, high, _ := strings.Cut(field.Tag.Get("range"), ",")
		p.Min, _ = strconv.ParseFloat(low, 64)
		p.Max, _ = strconv.ParseFloat(high, 64)
		value := reflect.New(field.Type)
		if err := yaml.Unmarshal([]byte(field.Tag.Get("default")), value.Interface()); err != nil {
			panic(fmt.Errorf("default of %s: %w", p.Name, err))
		}
		p.Default = value.Elem().Interface()
		all = append(all, p)
	}
	return all
}

// Lookup finds a declaration, or names the nearest one.
func Lookup(name string) (*Parameter, error) {
	names := make([]string, len(Parameters))
	for i := range Parameters {
		names[i] = Parameters[i].Name
		if names[i] == name {
			return &Parameters[i], nil
		}
	}
	return nil, fmt.Errorf("unknown parameter %q; did you mean %q?", name, suggest.Nearest(name, names))
}

// origin is where a value came from.
type origin uint8

const (
	byDefault origin = iota
	byScenario
	byUser
)

// Default returns every parameter at its default.
func Default() *Config {
	c := &Config{given: map[string]origin{}}
	for i := range Parameters {
		c.Reset(Parameters[i].Name)
	}
	return c
}

// Clone returns an independent copy. Lists are shared, since Set replaces and never edits them.
func (c *Config) Clone() *Config {
	clone := *c
	clone.given = maps.Clone(c.given)
	return &clone
}

func (c *Config) field(p *Parameter) reflect.Value {
	return reflect.ValueOf(c).Elem().FieldByIndex(p.index)
}

// Get returns a parameter's value, in the type of its Default.
func (c *Config) Get(p *Parameter) any { return c.field(p).Interface() }

// Given reports whether a scenario, a file or an override set the parameter.
func (c *Config) Given(name string) bool { return c.given[name] != byDefault }

// Reset returns a declared parameter to its default.
func (c *Config) Reset(name string) {
	p, _ := Lookup(name)
	c.field(p).Set(reflect.ValueOf(p.Default))
	delete(c.given, name)
}

// DropScenario undoes what a shipped scenario, but not the user, set under a prefix.
func (c *Config) DropScenario(prefix string) {
	for name, from := range c.given {
		if from == byScenario && strings.HasPrefix(name, prefix) {
			c.Reset(name)
		}
	}
}

// Set checks and stores a value. An integer serves as a double, and one value as a list.
func (c *Config) Set(name string, value any) error {
	var node yaml.Node
	if err := node.Encode(value); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return c.set(name, &node, byUser)
}

// Override applies "name:=value", where the value is YAML.
func (c *Config) Override(assignment string) error {
	name, text, found := strings.Cut(assignment, ":=")
	if !found {
		return fmt.Errorf("%q is not of the form name:=value", assignment)
	}
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) == 0 {
		return c.Set(strings.TrimSpace(name), text)
	}
	return c.set(strings.TrimSpace(name), document.Content[0], byUser)
}

func (c *Config) set(name string, node *yaml.Node, from origin) error {
	p, err := Lookup(name)
	if err != nil {
		return err
	}
	kind, given := reflect.TypeOf(p.Default), node
	if kind.Kind() == reflect.Slice && node.Kind == yaml.ScalarNode && node.Value != "" {
		node = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{node}}
	}
	value := reflect.New(kind)
	var exact float64
	fractional := kind.Kind() == reflect.Int && node.Decode(&exact) == nil && exact != math.Trunc(exact)
	missing := node.ShortTag() == "!!null" && kind.Kind() != reflect.String && kind.Kind() != reflect.Slice
	if node.Decode(value.Interface()) != nil || fractional || missing {
		text, _ := yaml.Marshal(given)
		return fmt.Errorf("%s takes %s, not %.60s", name, p.TypeName(), strings.Join(strings.Fields(string(text)), " "))
	}
	if err := p.check(value.Elem().Interface()); err != nil {
		return err
	}
	c.field(p).Set(value.Elem())
	c.given[name] = from
	return nil
}

// TypeName describes the parameter's type in words.
func (p *Parameter) TypeName() string {
	if p.isVector {
		return "three numbers"
	}
	return map[string]string{
		"bool": "true or false", "int": "a whole number", "float64": "a number", "string": "text",
		"[]float64": "a number or one per joint", "[]string": "a list of names",
	}[reflect.TypeOf(p.Default).String()]
}

func (p *Parameter) check(value any) error {
	var numbers []float64
	var words []string
	switch v := value.(type) {
	case int:
		numbers = []float64{float64(v)}
	case float64:
		numbers = []float64{v}
	case []float64:
		if p.isVector && len(v) != 0 && len(v) != 3 {
			return fmt.Errorf("%s takes three numbers, x, y and z, and has %d", p.Name, len(v))
		}
		numbers = v
	case string:
		words = []string{v}
	case []string:
		words = v
	}
	for _, word := range words {
		if p.Choices != nil && !slices.Contains(p.Choices, word) {
			return fmt.Errorf("%s is one of %s, not %q", p.Name, strings.Join(p.Choices, ", "), word)
		}
	}
	for _, x := range numbers {
		if !(x >= p.Min && x <= p.Max) {
			return fmt.Errorf("%s must be from %g to %g, not %g", p.Name, p.Min, p.Max, x)
		}
	}
	return nil
}

// CheckJoints verifies that every per-joint list of a node fits a robot with that many joints.
func (c *Config) CheckJoints(node string, joints int) error {
	for i := range Parameters {
		p := &Parameters[i]
		if list, ok := c.Get(p).([]float64); ok && !p.isVector && len(list) > 1 && len(list) != joints &&
			slices.Contains(p.Nodes, node) {
			return fmt.Errorf("%s has %d values, but the robot has %d controlled joints; give one value, or one per joint",
				p.Name, len(list), joints)
		}
	}
	return nil
}

// PerJoint expands a per-joint list. An empty one is derived, or zero if derive is nil.
func PerJoint(list []float64, joints int, derive func(joint int) float64) []float64 {
	values := make([]float64, joints)
	for j := range values {
		if len(list) > 0 {
			values[j] = list[j%len(list)]
		} else if derive != nil {
			values[j] = derive(j)
		}
	}
	return values
}
