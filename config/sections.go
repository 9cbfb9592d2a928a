package config

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"pss_control/internal/suggest"
)

// section is what stands under one ros__parameters, with the node's name and its line.
type section struct {
	name   string
	line   int
	values *yaml.Node
}

// outline is a parameter file's sections, and the keys that stand in none.
type outline struct {
	sections []section
	strays   []*yaml.Node
}

// add walks the mapping under a key, whose path is name.
func (o *outline) add(node, parent *yaml.Node, name string, depth int) {
	for key, value := range pairs(node) {
		switch {
		case key.Value == "ros__parameters":
			s := section{name, key.Line, value}
			if value.Alias != nil {
				s.values = value.Alias
			}
			if parent != nil {
				s.line = parent.Line
			}
			o.sections = append(o.sections, s)
		case value.Kind == yaml.MappingNode && depth < maxNesting:
			if value.Anchor == "" || hasSection(value) { // otherwise, it is there for an alias to use
				o.add(value, key, path.Join("/", name, key.Value), depth+1)
			}
		case value.Anchor == "" && value.ShortTag() != "!!null":
			o.strays = append(o.strays, key)
		}
	}
}

func hasSection(node *yaml.Node) bool {
	return slices.ContainsFunc(node.Content, func(child *yaml.Node) bool {
		return child.Value == "ros__parameters" || hasSection(child)
	})
}

// ownKey returns a key under a node that is, or nearly is, one of this package's parameters.
// Other packages have a seed too, so only names with a section count.
func ownKey(node *yaml.Node, prefix string) string {
	for key, value := range pairs(node) {
		name := prefix + key.Value
		if inner := ownKey(value, name+"."); inner != "" {
			return inner
		}
		near := func(p Parameter) bool { return strings.Contains(p.Name, ".") && suggest.Close(name, p.Name) }
		if slices.ContainsFunc(Parameters, near) {
			return name
		}
	}
	return ""
}

// isOurs reports whether a section is for one of our nodes. One that seems meant to be, but is not, is an error.
func (file source) isOurs(s section, alone bool) (bool, error) {
	node := path.Base(s.name)
	if node == "**" || node == "*" || slices.Contains(Nodes, node) {
		return true, nil
	}
	near := suggest.Nearest(node, Nodes)
	if key := ownKey(s.values, ""); key != "" {
		return false, fmt.Errorf("%s:%d: section %q sets %s, but names no node of this package; "+
			"did you mean %q? \"/**\" serves them all",
			file.name, s.line, s.name, key, near)
	}
	if alone || suggest.Close(node, near) {
		return false, fmt.Errorf("%s:%d: section %q names no node; did you mean %q?", file.name, s.line, s.name, near)
	}
	return false, nil
}

// choose keeps the sections for our nodes in the namespace, general ones first.
func (file source) choose(sections []section) (chosen []section, err error) {
	var elsewhere []string
	outsideROS := file.namespace == ""
	for _, s := range sections {
		ours, err := file.isOurs(s, len(sections) == 1)
		if err != nil {
			return nil, err
		}
		space := path.Dir(s.name)
		anywhere := s.name == "/**" || space == "/**"
		if ours && !anywhere && file.namespace == "" {
			file.namespace = space
		}
		matches, _ := path.Match(space, file.namespace)
		switch {
		case !ours:
		case anywhere || matches || space == file.namespace:
			chosen = append(chosen, s)
		case outsideROS:
			return nil, fmt.Errorf("%s:%d: section %q is in another namespace than %q, and the command line serves one robot; "+
				"give each a file of its own", file.name, s.line, s.name, file.namespace)
		default:
			elsewhere = append(elsewhere, s.name)
		}
	}
	specific := slices.ContainsFunc(chosen, func(s section) bool { return !strings.HasPrefix(s.name, "/**") })
	switch {
	case len(elsewhere) > 0 && !specific:
		return nil, fmt.Errorf("%s: no section matches the namespace %q; the nearest is %q. Rename it, or use \"/**\"",
			file.name, file.namespace, suggest.Nearest(file.namespace, elsewhere))
	case len(chosen) == 0:
		return nil, fmt.Errorf("%s: no section is for this package; use \"/**\" or one of %s", file.name,
			strings.Join(Nodes, ", "))
	}
	slices.SortStableFunc(chosen, func(a, b section) int {
		return strings.Count(b.name, "*") - strings.Count(a.name,
			"*")
	})
	return chosen, nil
}
