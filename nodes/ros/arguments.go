package ros

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"pss_control/config"
)

const simTime = "use_sim_time"

// arguments is a command line. Parameters are kept from rcl, whose reader
// refuses much that config accepts, such as [1, 2.5] or a scenario's name.
type arguments struct {
	files, overrides []string
	forRCL           []string
}

func splitArguments(args []string) (a arguments, err error) {
	inROS := false
	for i := 0; i < len(args); i++ {
		var list *[]string
		switch arg := args[i]; {
		case arg == "--ros-args" || arg == "--" && inROS:
			inROS = arg != "--"
		case !inROS:
			return a, fmt.Errorf("unexpected argument %q; options follow --ros-args", arg)
		case arg == "-p" || arg == "--param":
			list = &a.overrides
		case arg == "--params-file":
			list = &a.files
		}
		if list == nil {
			a.forRCL = append(a.forRCL, args[i])
		} else if i+1 < len(args) {
			i++
			*list = append(*list, args[i])
		} else {
			return a, fmt.Errorf("%s needs a value", args[i])
		}
	}
	return a, nil
}

// setting is a parameter of the bus and not of the node: use_sim_time or a QoS override.
type setting struct {
	value    any
	explicit bool // given with -p; a file may also hold other nodes' settings
	used     bool
}

type settings map[string]*setting

func isSetting(name string) bool { return name == simTime || strings.HasPrefix(name, qosPrefix) }

// configure applies the files in order and then each -p, for the node of that kind and full name.
func (a arguments) configure(kind, node string) (*config.Config, settings, error) {
	c, s := config.Default(), settings{simTime: {value: false}}
	for _, file := range a.files {
		if err := c.Load(file, path.Dir(node)); err != nil {
			return nil, nil, err
		}
		if err := s.load(file, node); err != nil {
			return nil, nil, err
		}
	}
	for _, assignment := range a.overrides {
		if err := s.assign(c, assignment, kind, path.Base(node)); err != nil {
			return nil, nil, err
		}
	}
	if _, ok := s[simTime].value.(bool); !ok {
		return nil, nil, fmt.Errorf("%s takes true or false, not %v", simTime, s[simTime].value)
	}
	s[simTime].used = true
	return c, s, nil
}

// assign applies "[node:]name:=value" to the settings or to c.
func (s settings) assign(c *config.Config, assignment, kind, node string) error {
	name, text, found := strings.Cut(assignment, ":=")
	if !found {
		return c.Override(assignment) // which explains the form
	}
	if target, rest, aimed := strings.Cut(name, ":"); aimed {
		if target != node {
			return nil
		}
		name = rest
	}
	if isSetting(name) {
		s[name] = &setting{explicit: true}
		if err := yaml.Unmarshal([]byte(text), &s[name].value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	}
	if _, err := owned(name, kind); err != nil {
		return err
	}
	return c.Override(name + ":=" + text)
}

// owned finds a parameter of this kind of node, or says whose it is.
func owned(name, kind string) (*config.Parameter, error) {
	p, err := config.Lookup(name)
	if err == nil && !slices.Contains(p.Nodes, kind) {
		return nil, fmt.Errorf("%s is not a parameter of the %s; set it on the %s", name, kind, strings.Join(p.Nodes, " and the "))
	}
	return p, err
}

// load reads the settings in the file's sections for this one node, general sections first.
func (s settings) load(file, node string) error {
	if slices.Contains(config.Scenarios(), file) {
		return nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var document map[string]any
	if err := yaml.Unmarshal(text, &document); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	type entry struct {
		section, name string
		value         any
	}
	var entries []entry
	walk(document, nil, func(keys []string, value any) {
		if at := slices.Index(keys, "ros__parameters"); at > 0 {
			entries = append(entries, entry{path.Join("/", path.Join(keys[:at]...)), strings.Join(keys[at+1:], "."), value})
		}
	})
	slices.SortStableFunc(entries, func(a, b entry) int { return strings.Count(b.section, "*") - strings.Count(a.section, "*") })
	for _, e := range entries {
		if isSetting(e.name) && matches(strings.Split(e.section, "/"), strings.Split(node, "/")) {
			s[e.name] = &setting{value: e.value}
		}
	}
	return nil
}

// walk visits each leaf of nested mappings, with the keys that lead to it.
func walk(value any, keys []string, visit func(keys []string, value any)) {
	mapping, nested := value.(map[string]any)
	if !nested {
		visit(keys, value)
	}
	for _, key := range slices.Sorted(maps.Keys(mapping)) {
		walk(mapping[key], append(keys, key), visit)
	}
}

// matches compares names part by part: * stands for one part, and ** for any number.
func matches(pattern, name []string) bool {
	switch {
	case len(pattern) == 0:
		return len(name) == 0
	case pattern[0] == "**":
		return matches(pattern[1:], name) || len(name) > 0 && matches(pattern, name[1:])
	}
	return len(name) > 0 && (pattern[0] == "*" || pattern[0] == name[0]) && matches(pattern[1:], name[1:])
}

// prune drops the overrides that met no topic. One given with -p is a mistake.
func (s settings) prune() error {
	for name, given := range s {
		if given.used {
			continue
		}
		if given.explicit {
			return fmt.Errorf(
				"%s matches no topic of this node; write %s<full topic name>.<publisher or subscription>.<policy>",
				name,
				qosPrefix,
			)
		}
		delete(s, name)
	}
	return nil
}
