package config

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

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
		return fmt.Errorf("%s is neither a file nor a shipped configuration (%s)", fileOrName,
			strings.Join(Scenarios(), ", "))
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

func (c *Config) parse(text []byte, file source) error {
	var document, next yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&document)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w; indent with spaces, and write name: value", file.name, err)
	}
	for {
		err := decoder.Decode(&next)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("%s: %w; a parameter file is one YAML document", file.name, err)
		}
		if next.Content[0].ShortTag() != "!!null" {
			return fmt.Errorf("%s:%d: a parameter file is one YAML document; remove the line \"---\"", file.name, next.Line)
		}
	}
	var outline outline
	if len(document.Content) > 0 {
		outline.add(document.Content[0], nil, "", 0)
	}
	sections := outline.sections
	if len(sections) == 0 {
		return fmt.Errorf("%s: no ros__parameters section; start the file with \"/**:\" and, indented under it, "+
			"\"ros__parameters:\"", file.name)
	}
	if len(outline.strays) > 0 {
		key := outline.strays[0]
		return fmt.Errorf("%s:%d: %s stands outside every ros__parameters section, where it would be ignored; "+
			"indent it under \"ros__parameters:\"", file.name, key.Line, key.Value)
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
		p, _ := Lookup(name)
		if value.LineComment == defaultMark+Format(c.Get(p)) {
			c.given[name] = earlier
		}
		beside := filepath.Join(file.dir, value.Value)
		if p.isFile && file.dir != "" && value.Value != "" && !filepath.IsAbs(value.Value) && exists(beside) {
			c.field(p).SetString(beside)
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
