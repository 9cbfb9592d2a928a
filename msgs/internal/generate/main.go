// Command generate writes the Go type of each .msg file. `go generate ./msgs` runs it.
package main

import (
	"bytes"
	"cmp"
	_ "embed" // for the template
	"fmt"
	"go/format"
	"io/fs"
	"log"
	"os"
	"path"
	"regexp"
	"strings"
	"text/template"
)

// The input and the output, in the folder of the package msgs.
const definitions, output = "msg/*.msg", "generated.go"

//go:embed messages.tmpl
var layout string

// primitives are the types that msgs.Codec has a method for, with the fewest bytes that a value takes.
var primitives = map[string]int{"bool": 1, "uint8": 1, "uint32": 4, "uint64": 8, "int64": 8, "float64": 8, "string": 4}

// initialisms are the words of a field's name that Go writes in capitals.
var initialisms = map[string]bool{"id": true, "json": true, "rms": true, "sha256": true, "urdf": true}

// namedStrings are the string fields that hold one of a few words, and so have a type of their own in the package msgs.
var namedStrings = map[string]string{
	"EpisodePlan.kind": "RunKind", "Samples.kind": "RunKind", "Samples.outcome": "Outcome",
	"Bound.status": "BoundStatus", "MotionReport.status": "BoundStatus",
}

var declaration = regexp.MustCompile(`^(\w+)(\[\])?\s+([a-z][a-z0-9_]*)$`)

type message struct {
	Name    string
	Comment []string
	Fields  []field
}

type field struct {
	Name, Comment string
	primitive     string
	sequence      bool
	named         string // its type of namedStrings, if it has one
}

// Type is the field's Go type.
func (f field) Type() string {
	if f.sequence {
		return "[]" + f.primitive
	}
	return cmp.Or(f.named, f.primitive)
}

// Visit is the statement that passes the field of m to the codec c.
func (f field) Visit() string {
	method := goName(f.primitive)
	switch {
	case f.named != "":
		return fmt.Sprintf("c.String((*string)(&m.%s))", f.Name)
	case !f.sequence:
		return fmt.Sprintf("c.%s(&m.%s)", method, f.Name)
	case f.primitive == "float64" || f.primitive == "string":
		return fmt.Sprintf("c.%ss(&m.%s)", method, f.Name)
	}
	return fmt.Sprintf("Sequence(c, &m.%s, %d, (*Codec).%s)", f.Name, primitives[f.primitive], method)
}

func goName(snake string) string {
	var name strings.Builder
	for word := range strings.SplitSeq(snake, "_") {
		capitals := min(1, len(word))
		if initialisms[word] {
			capitals = len(word)
		}
		name.WriteString(strings.ToUpper(word[:capitals]) + word[capitals:])
	}
	return name.String()
}

// parse reads a definition whose fields are primitives and unbounded sequences of them.
func parse(name, text string) (message, error) {
	m := message{Name: name}
	for number, line := range strings.Split(text, "\n") {
		code, comment, _ := strings.Cut(line, "#")
		code, comment = strings.TrimSpace(code), strings.TrimSpace(comment)
		if code == "" {
			if comment != "" && len(m.Fields) == 0 {
				m.Comment = append(m.Comment, comment)
			}
			continue
		}
		parts := declaration.FindStringSubmatch(code)
		if parts == nil || primitives[parts[1]] == 0 {
			return m, fmt.Errorf("%s.msg:%d: the codec has no form for %q", name, number+1, code)
		}
		m.Fields = append(m.Fields, field{
			Name: goName(parts[3]), Comment: comment,
			primitive: parts[1], sequence: parts[2] != "", named: namedStrings[name+"."+parts[3]],
		})
	}
	if len(m.Fields) == 0 {
		return m, fmt.Errorf("%s.msg has no field, and ROS would give it a hidden one", name)
	}
	return m, nil
}

// source returns the Go file for the definitions in a folder.
func source(folder fs.FS) ([]byte, error) {
	files, err := fs.Glob(folder, definitions)
	if err != nil {
		return nil, err
	}
	messages := make([]message, len(files))
	for i, file := range files {
		text, err := fs.ReadFile(folder, file)
		if err != nil {
			return nil, err
		}
		messages[i], err = parse(strings.TrimSuffix(path.Base(file), ".msg"), string(text))
		if err != nil {
			return nil, err
		}
	}
	var code bytes.Buffer
	if err := template.Must(template.New(output).Parse(layout)).Execute(&code, messages); err != nil {
		return nil, err
	}
	return format.Source(code.Bytes())
}

func main() {
	code, err := source(os.DirFS("."))
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(output, code, 0o644); err != nil {
		log.Fatal(err)
	}
}
