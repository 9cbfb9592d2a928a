package msgs

import "math"

// The shapes of a Marker.
const (
	LineStrip  uint32 = 4
	SphereList uint32 = 7
)

// Marker is what is used of visualization_msgs/Marker: points in a frame, drawn with one width and colour.
type Marker struct {
	Frame, Name string
	Shape       uint32
	Width       float64
	Colour      [4]float32 // red, green, blue and opacity
	Points      [][3]float64
}

func (m *Marker) fields(c *Codec) {
	var zero float64
	var no bool
	one := 1.0
	c.blank(2) // a stamp of zero takes the latest transform
	c.String(&m.Frame)
	c.String(&m.Name)
	c.blank(1) // id
	c.Uint32(&m.Shape)
	c.blank(1) // add
	for _, poseAndScale := range []*float64{&zero, &zero, &zero, &zero, &zero, &zero, &one, &m.Width, &m.Width, &m.Width} {
		c.Float64(poseAndScale)
	}
	for i, share := range m.Colour {
		word := math.Float32bits(share)
		c.Uint32(&word)
		m.Colour[i] = math.Float32frombits(word)
	}
	c.blank(2) // for ever
	c.Bool(&no)
	Sequence(c, &m.Points, 24, func(c *Codec, p *[3]float64) {
		for i := range p {
			c.Float64(&p[i])
		}
	})
	// No colours, texture, text or mesh: the numbers of empty strings, each after so many words of zero.
	for _, empty := range [][2]int{{1, 1}, {2, 2}, {2, 3}} {
		c.blank(empty[0])
		for range empty[1] {
			c.String(new(string))
		}
	}
	c.blank(1)
	c.Bool(&no)
}

// MarkerArray is visualization_msgs/MarkerArray.
type MarkerArray struct{ Markers []Marker }

// Type implements Message.
func (*MarkerArray) Type() string { return "visualization_msgs/msg/MarkerArray" }

// Fields implements Message.
func (m *MarkerArray) Fields(c *Codec) {
	Sequence(c, &m.Markers, 128, func(c *Codec, marker *Marker) { marker.fields(c) })
}
