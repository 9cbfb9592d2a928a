package urdf

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"pss_control/internal/geom"
)

const (
	maxNesting = 100
	// shortest is the length below which an axis or a quaternion has no direction.
	shortest = 1e-9
)

// element is an XML element with its place in the text.
type element struct {
	name       string
	attributes map[string]string
	children   []*element
	line       int
	start, end int // byte offsets of the whole element
	content    int // offset just past the opening tag
}

// ROS's XML parser takes any declaration and any comment, which Go's does not.
var ignorable = regexp.MustCompile(`(?s)<!--.*?-->|<\?xml.*?\?>`)

// blanked replaces what is ignorable by spaces, so that every offset and line stays as it is.
func blanked(text string) string {
	blank := []byte(text)
	for _, span := range ignorable.FindAllStringIndex(text, -1) {
		for i := span[0]; i < span[1]; i++ {
			if blank[i] != '\n' {
				blank[i] = ' '
			}
		}
	}
	return string(blank)
}

func attributesOf(tag xml.StartElement) map[string]string {
	attributes := map[string]string{}
	for _, a := range tag.Attr {
		switch {
		case a.Name.Space == "xmlns" || a.Name.Local == "xmlns":
		case a.Name.Space == "":
			attributes[a.Name.Local] = a.Value
		default: // a vendor's attribute must not pass for URDF's own
			attributes[a.Name.Space+":"+a.Name.Local] = a.Value
		}
	}
	return attributes
}

func (p *parser) document(text string) *element {
	decoder := xml.NewDecoder(strings.NewReader(blanked(text)))
	open := []*element{{}}
	for p.err == nil {
		start := int(decoder.InputOffset())
		line, _ := decoder.InputPos()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			p.err = fmt.Errorf("%s: %w; a URDF must be well-formed XML", p.file, err)
		}
		top := open[len(open)-1]
		switch t := token.(type) {
		case xml.StartElement:
			e := &element{name: t.Name.Local, attributes: attributesOf(t), line: line, start: start, content: int(decoder.InputOffset())}
			if strings.Contains(t.Name.Space, "xacro") {
				p.unexpanded(e)
			}
			top.children = append(top.children, e)
			open = append(open, e)
			if len(open) > maxNesting {
				p.fail(e, "elements are nested deeper than the limit of %d", maxNesting)
			}
		case xml.EndElement:
			top.end, open = int(decoder.InputOffset()), open[:len(open)-1]
		}
	}
	return open[0]
}

// child returns the first child of that name, or nil. Like the readers below, it accepts a nil element.
func (e *element) child(name string) *element {
	if e != nil {
		for _, c := range e.children {
			if c.name == name {
				return c
			}
		}
	}
	return nil
}

func (e *element) text(attribute string) string {
	if e == nil {
		return ""
	}
	return strings.TrimSpace(e.attributes[attribute])
}

// parser keeps the first error, so that reading code need not check each step.
type parser struct {
	file    string
	err     error
	skipped []string // what might bear on the dynamics and is not read
}

func (p *parser) fail(at *element, format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf("%s:%d: %s", p.file, at.line, fmt.Sprintf(format, args...))
	}
}

func (p *parser) unexpanded(at *element) {
	p.fail(at, "this is an unexpanded xacro file; expand it first: xacro %s > robot.urdf", p.file)
}

func (p *parser) numbers(e *element, attribute string, values ...*float64) {
	text := e.text(attribute)
	if text == "" {
		return
	}
	if strings.Contains(text, "${") || strings.Contains(text, "$(") {
		p.unexpanded(e)
	}
	fields := strings.Fields(text)
	valid := len(fields) == len(values)
	for i := 0; valid && i < len(values); i++ {
		x, err := strconv.ParseFloat(fields[i], 64)
		*values[i], valid = x, err == nil && (math.Abs(x) < 1e12 || e.name == "limit" && !math.IsNaN(x))
	}
	if !valid {
		p.fail(e, "<%s %s=%.60q> must be %d finite number(s), with decimal points and separated by spaces",
			e.name, attribute, text, len(values))
	}
}

func (p *parser) number(e *element, attribute string, fallback float64) float64 {
	p.numbers(e, attribute, &fallback)
	return fallback
}

func (p *parser) vector(e *element, attribute string, v geom.Vec) geom.Vec {
	p.numbers(e, attribute, &v.X, &v.Y, &v.Z)
	return v
}

func (p *parser) origin(e *element) geom.Frame {
	origin := e.child("origin")
	angles := p.vector(origin, "rpy", geom.Vec{})
	frame := geom.Frame{Rotation: geom.RollPitchYaw(angles), Origin: p.vector(origin, "xyz", geom.Vec{})}
	if origin.text("quat_xyzw") == "" {
		return frame
	}
	var axis geom.Vec
	var w float64
	p.numbers(origin, "quat_xyzw", &axis.X, &axis.Y, &axis.Z, &w)
	if origin.text("rpy") != "" {
		p.fail(origin, "an <origin> has both rpy and quat_xyzw; remove one")
	} else if math.Hypot(axis.Norm(), w) < shortest {
		p.fail(origin, "quat_xyzw is zero, which is no rotation; the identity is 0 0 0 1")
	}
	frame.Rotation = geom.Quaternion(axis, w)
	return frame
}
