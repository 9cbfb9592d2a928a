package config

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"pss_control/internal/suggest"
	"pss_control/internal/textfile"
)

//go:embed *.yaml
var shipped embed.FS

const (
	maxFileBytes = 16 << 20
	maxNesting   = 16
)

// Scenarios lists the shipped configurations.
func Scenarios() (names []string) {
	files, _ := fs.Glob(shipped, "*.yaml")
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file, ".yaml"))
	}
	return names
}

// Load applies a shipped configuration by name, or a ROS 2 parameter file. The
// sections of all the package's nodes in that namespace apply, so it does not
// matter under which node a parameter stands. Outside ROS the namespace is "",
// and any one namespace is accepted.
func (c *Config) Load(fileOrName, namespace string) error {
	if text, err := shipped.ReadFile(fileOrName + ".yaml"); err == nil {
		return c.parse(text, source{name: fileOrName, from: byScenario})
	}
	text, err := textfile.Read(fileOrName, maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is neither a file nor a shipped configuration (%s)", fileOrName, strings.Join(Scenarios(), ", "))
	} else if err != nil {
		return err
	}
	return c.parse(text, source{name: fileOrName, dir: filepath.Dir(fileOrName), namespace: namespace, from: byUser})
}

// Parse applies the text of a parameter file.
func (c *Config) Parse(text, name string) error {
	return c.parse([]byte(text), source{name: name, from: byUser})
}

type source struct {
	name, dir, namespace string
	from                 origin
}

type section struct {
	name   string
	values *yaml.Node
}

func (c *Config) parse(text []byte, file source) error {
	var document, next yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&document); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w; indent with spaces, and write name: value", file.name, err)
	}
	if decoder.Decode(&next) == nil && next.Content[0].ShortTag() != "!!null" {
		return fmt.Errorf("%s:%d: a parameter file is one YAML document; remove the line \"---\"", file.name, next.Line)
	}
	var sections []section
	if len(document.Content) > 0 {
		sections = sectionsOf(document.Content[0], "", 0)
	}
	if len(sections) == 0 {
		return fmt.Errorf("%s: no ros__parameters section; start the file with \"/**:\" and, indented under it, \"ros__parameters:\"", file.name)
	}
	chosen, err := file.choose(sections)
	for _, s := range chosen {
		if err == nil {
			err = c.apply(s.values, "", file, map[string]bool{})
		}
	}
	return err
}

func pairs(node *yaml.Node) func(func(key, value *yaml.Node) bool) {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

func sectionsOf(node *yaml.Node, name string, depth int) (sections []section) {
	for key, value := range pairs(node) {
		if value.Alias != nil && key.Value == "ros__parameters" {
			value = value.Alias
		}
		if key.Value == "ros__parameters" {
			sections = append(sections, section{name, value})
		} else if depth < maxNesting {
			sections = append(sections, sectionsOf(value, path.Join("/", name, key.Value), depth+1)...)
		}
	}
	return sections
}

// choose keeps the sections for our nodes in the namespace, general ones first.
func (file source) choose(sections []section) (chosen []section, err error) {
	var elsewhere []string
	for _, s := range sections {
		space, node := path.Dir(s.name), path.Base(s.name)
		if node != "**" && node != "*" && !slices.Contains(Nodes, node) {
			if near := suggest.Nearest(node, Nodes); len(sections) == 1 || suggest.Close(node, near) {
				return nil, fmt.Errorf("%s:%d: section %q names no node; did you mean %q?", file.name, s.values.Line-2, s.name, near)
			}
			continue // another package's node
		}
		anywhere := s.name == "/**" || space == "/**"
		if file.namespace == "" && !anywhere {
			file.namespace = space
		} else if matches, _ := path.Match(space, file.namespace); !matches && !anywhere {
			elsewhere = append(elsewhere, s.name)
			continue
		}
		chosen = append(chosen, s)
	}
	switch specific := slices.ContainsFunc(chosen, func(s section) bool { return !strings.HasPrefix(s.name, "/**") }); {
	case len(elsewhere) > 0 && !specific:
		return nil, fmt.Errorf("%s: no section matches the namespace %q; the nearest is %q. Rename it, or use \"/**\"", file.name, file.namespace, suggest.Nearest(file.namespace, elsewhere))
	case len(chosen) == 0:
		return nil, fmt.Errorf("%s: no section is for this package; use \"/**\" or one of %s", file.name, strings.Join(Nodes, ", "))
	}
	slices.SortStableFunc(chosen, func(a, b section) int { return strings.Count(b.name, "*") - strings.Count(a.name, "*") })
	return chosen, nil
}

func (c *Config) apply(values *yaml.Node, prefix string, file source, seen map[string]bool) error {
	if values.Kind != yaml.MappingNode && values.ShortTag() != "!!null" {
		return fmt.Errorf("%s:%d: expected lines of the form name: value", file.name, values.Line)
	}
	for key, value := range pairs(values) {
		name := prefix + key.Value
		if value.Kind == yaml.MappingNode {
			if err := c.apply(value, name+".", file, seen); err != nil {
				return err
			}
			continue
		}
		if name == "use_sim_time" || strings.HasPrefix(name, "qos_overrides.") { // these belong to the ROS bus
			continue
		}
		if seen[name] {
			return fmt.Errorf("%s:%d: %s is set twice in one section; remove one", file.name, key.Line, name)
		}
		seen[name] = true
		earlier := c.given[name]
		if err := c.set(name, value, file.from); err != nil {
			return fmt.Errorf("%s:%d: %w", file.name, key.Line, err)
		}
		// The mark repeats the value, so that an edited line counts as stated.
		if p, _ := Lookup(name); value.LineComment == defaultMark+Format(c.Get(p)) {
			c.given[name] = earlier
		}
		if p, _ := Lookup(name); p.isFile && file.dir != "" && value.Value != "" {
			if beside := filepath.Join(file.dir, value.Value); !filepath.IsAbs(value.Value) && exists(beside) {
				c.field(p).SetString(beside)
			}
		}
	}
	return nil
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

// defaultMark starts the comment on a value that nobody stated.
const defaultMark = "# default "

// YAML writes the chosen parameters as a ROS 2 parameter file, in which all count as stated.
func (c *Config) YAML(include func(*Parameter) bool) string { return c.write(include, false) }

// Record is YAML with a mark on each value that nobody stated, so that Given reads back the same.
func (c *Config) Record(include func(*Parameter) bool) string { return c.write(include, true) }

func (c *Config) write(include func(*Parameter) bool, marked bool) string {
	var out strings.Builder
	out.WriteString("/**:\n  ros__parameters:\n")
	for i := range Parameters {
		p := &Parameters[i]
		if text := Format(c.Get(p)); include(p) && text != "[]" { // ROS 2 cannot type an empty list
			if marked && !c.Given(p.Name) {
				text += "  " + defaultMark + text
			}
			fmt.Fprintf(&out, "    %s: %s\n", p.Name, text)
		}
	}
	return out.String()
}

// Format writes a value as YAML, such that ROS 2 reads the same type back.
func Format(value any) string {
	switch v := value.(type) {
	case float64:
		text := fmt.Sprint(v)
		if mantissa, _, _ := strings.Cut(text, "e"); !strings.Contains(mantissa, ".") {
			text = mantissa + ".0" + text[len(mantissa):]
		}
		return text
	case string:
		return fmt.Sprintf("%q", v)
	case []float64:
		return formatList(v)
	case []string:
		return formatList(v)
	}
	return fmt.Sprint(value)
}

func formatList[T any](list []T) string {
	items := make([]string, len(list))
	for i, item := range list {
		items[i] = Format(item)
	}
	return "[" + strings.Join(items, ", ") + "]"
}
