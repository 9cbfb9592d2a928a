package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// The drawing area of every chart, in SVG units.
const (
	left, right, top, bottom = 58.0, 470.0, 10.0, 205.0
	maxPoints                = 600
)

// Series is one line. Its class chooses the colour, and its name goes in the legend.
type Series struct {
	Name, Class string
	X, Y        []float64
	Dots        bool
	// Band fills between −Y and Y.
	Band bool
}

// Chart is a plot of lines, over a heat map if there is one.
type Chart struct {
	Title, XLabel string
	Series        []Series
	Log           bool // on the y axis
	Heat          *Heat
}

// Heat is a grid of positive values, by rows from the bottom up, coloured on a logarithmic scale from Low to High.
type Heat struct {
	Cells     [][]float64
	X, Y      [2]float64
	Low, High float64
}

type tick struct {
	At    float64
	Label string
}

type shape struct {
	Series
	Path string
	Dots [][2]float64
}

type box struct {
	X, Y, Width, Height float64
	Colour              string
}

// drawing is a chart in SVG coordinates.
type drawing struct {
	XTicks, YTicks []tick
	Shapes         []shape
	Boxes          []box
}

type axis struct {
	low, high, from, to float64
	log                 bool
}

func (a *axis) scaled(x float64) float64 {
	if a.log {
		return math.Log10(max(x, 1e-12))
	}
	return x
}

func (a *axis) include(x float64) { a.low, a.high = min(a.low, a.scaled(x)), max(a.high, a.scaled(x)) }

func (a *axis) place(x float64) float64 {
	return math.Round(10*(a.from+(a.scaled(x)-a.low)/(a.high-a.low)*(a.to-a.from))) / 10
}

// ticks pads the range by that share, and returns round values inside it.
func (a *axis) ticks(padding, smallestStep float64) (ticks []tick) {
	if a.high < a.low { // no points
		a.low, a.high = 0, 0
	}
	if a.high == a.low {
		a.low, a.high = a.low-1, a.high+1
	}
	if a.log {
		a.low, a.high, padding, smallestStep = math.Floor(a.low), math.Ceil(a.high), 0, 1
	}
	span := a.high - a.low
	a.low, a.high = a.low-padding*span, a.high+padding*span
	step := math.Pow10(int(math.Floor(math.Log10(span / 6))))
	for _, factor := range []float64{2, 2.5, 2} {
		if span/step > 6 {
			step *= factor
		}
	}
	step = max(step, smallestStep)
	for k := math.Ceil(a.low / step); k*step <= a.high+1e-9*span; k++ {
		value := k*step + 0 // never −0
		if a.log {
			value = math.Pow(10, value)
		}
		ticks = append(ticks, tick{a.place(value), fmt.Sprintf("%.4g", value)})
	}
	return ticks
}

// Draw lays the chart out.
func (c Chart) Draw() (d drawing) {
	x, y := axis{math.Inf(1), math.Inf(-1), left, right, false}, axis{math.Inf(1), math.Inf(-1), bottom, top, c.Log}
	smallestStep := 0.0
	for _, s := range c.Series {
		for i := 0; i < len(s.X) && c.Heat == nil; i++ {
			x.include(s.X[i])
			y.include(s.Y[i])
			if s.Band {
				y.include(-s.Y[i])
			}
		}
		if s.Dots {
			smallestStep = 1
		}
	}
	if c.Heat != nil {
		x.low, x.high, y.low, y.high = c.Heat.X[0], c.Heat.X[1], c.Heat.Y[0], c.Heat.Y[1]
		d.Boxes = c.Heat.boxes()
		d.XTicks, d.YTicks = x.ticks(0, 0), y.ticks(0, 0)
	} else {
		d.XTicks, d.YTicks = x.ticks(0.02*smallestStep, smallestStep), y.ticks(0.05, 0)
	}
	for _, s := range c.Series {
		d.Shapes = append(d.Shapes, s.trace(&x, &y))
	}
	return d
}

func (s Series) trace(x, y *axis) shape {
	var path strings.Builder
	out, points := shape{Series: s}, s.extremes()
	point := func(i int, sign float64) {
		at := [2]float64{x.place(s.X[i]), y.place(sign * s.Y[i])}
		if path.Len() == 0 {
			path.WriteString("M")
		}
		fmt.Fprintf(&path, "%g %g ", at[0], at[1])
		if s.Dots {
			out.Dots = append(out.Dots, at)
		}
	}
	for _, i := range points {
		point(i, 1)
	}
	for k := len(points) - 1; k >= 0 && s.Band; k-- {
		point(points[k], -1)
	}
	out.Path = path.String()
	return out
}

// extremes thins a long series to the lowest and highest point of each stretch, so that no peak is lost.
func (s Series) extremes() (kept []int) {
	for from, size := 0, 1+2*len(s.Y)/maxPoints; from < len(s.Y); from += size {
		part := s.Y[from:min(from+size, len(s.Y))]
		low, high := from+slices.Index(part, slices.Min(part)), from+slices.Index(part, slices.Max(part))
		kept = append(kept, min(low, high), max(low, high))
	}
	return slices.Compact(kept)
}

func (h *Heat) boxes() (boxes []box) {
	for r, row := range h.Cells {
		width, height := (right-left)/float64(len(row)), (bottom-top)/float64(len(h.Cells))
		for k, value := range row {
			if value > 0 {
				round := func(x float64) float64 { return math.Round(10*x) / 10 }
				share := math.Log(value/h.Low) / math.Log(h.High/h.Low+1e-9)
				boxes = append(
					boxes,
					box{
						round(left + float64(k)*width),
						round(bottom - float64(r+1)*height),
						round(width + 0.3),
						round(height + 0.3),
						colour(share),
					},
				)
			}
		}
	}
	return boxes
}

// colour runs from pale yellow through orange to dark purple, as the legend in the template does.
func colour(share float64) string {
	stops := [][3]float64{{252, 244, 186}, {246, 150, 70}, {190, 55, 100}, {70, 20, 100}}
	at := min(max(share, 0), 0.999) * float64(len(stops)-1)
	from, to, part := stops[int(at)], stops[int(at)+1], at-math.Floor(at)
	mix := func(i int) int { return int(from[i] + part*(to[i]-from[i])) }
	return fmt.Sprintf("#%02x%02x%02x", mix(0), mix(1), mix(2))
}
