package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"pss_control/internal/units"
)

// maxPoints is the most points of a line. A page is not much wider in pixels.
const maxPoints = 600

// series is one line. Its class chooses the colour, and its name goes in the legend.
type series struct {
	Name, Class string
	X, Y        []float64
	// Dots marks each point, and Area fills what is below the line.
	Dots, Area bool
}

// chart is a plot of lines, over a heat map if there is one.
type chart struct {
	Title, XLabel string
	Series        []series
	Log           bool // on the y axis
	Heat          *heat
}

// heat is a grid of positive values, by rows from the bottom up, coloured on a logarithmic scale from Low to High.
type heat struct {
	Cells     [][]float64
	X, Y      [2]float64
	Low, High float64
}

// drawing is a chart in percent of its width and height, from the top left. It can thus take any
// width on the page, while its text keeps its size.
type drawing struct {
	XTicks, YTicks []tick
	Shapes         []shape
	Boxes          []box
}

type tick struct {
	At    float64
	Label string
}

type shape struct {
	Class, Line, Area string
	Dots              [][2]float64
}

type box struct {
	X, Y, Width, Height float64
	Colour              string
}

// percent rounds a share of a chart's side to what a screen can show.
func percent(share float64) float64 { return math.Round(1e3*share) / 10 }

// axis spans low to high, which are exponents of ten on a logarithmic one.
type axis struct {
	low, high     float64
	log, vertical bool
}

func (a *axis) scaled(x float64) float64 {
	if a.log {
		return math.Log10(x)
	}
	return x
}

func (a *axis) include(x float64) {
	if at := a.scaled(x); math.Abs(at) < unbounded {
		a.low, a.high = min(a.low, at), max(a.high, at)
	}
}

// place puts what is below a logarithmic axis at its foot.
func (a *axis) place(x float64) float64 {
	share := (a.scaled(x) - a.low) / (a.high - a.low)
	if a.log {
		share = max(share, 0)
	}
	if a.vertical {
		share = 1 - share
	}
	return percent(share)
}

// widen gives the axis a width, with room of that share at each end. A logarithmic one gets whole decades.
func (a *axis) widen(room float64) {
	if a.high < a.low { // no points
		a.low, a.high = 0, 0
	}
	if a.log {
		a.low, a.high = math.Ceil(a.low)-1, math.Floor(a.high)+1
		return
	}
	if a.high-a.low <= 1e-9*math.Abs(a.high) { // constant but for rounding
		a.low, a.high = a.low-1, a.high+1
	}
	margin := room * (a.high - a.low)
	a.low, a.high = a.low-margin, a.high+margin
}

// ticks returns round values on the axis.
func (a *axis) ticks(smallestStep float64) (ticks []tick) {
	const mostSteps = 6
	span := a.high - a.low
	step := math.Pow10(int(math.Floor(math.Log10(span / mostSteps))))
	for _, factor := range []float64{2, 2.5, 2} {
		if span/step > mostSteps {
			step *= factor
		}
	}
	step = max(step, smallestStep)
	for k := math.Ceil(a.low / step); k*step <= a.high+1e-9*span; k++ {
		value := k*step + 0 // never −0
		label := fmt.Sprintf("%.6g", value)
		if a.log {
			value = math.Pow(10, value)
			label = units.Number(value)
		}
		ticks = append(ticks, tick{a.place(value), label})
	}
	return ticks
}

// axes spans the heat map, or else all lines.
func (c chart) axes() (x, y axis) {
	if c.Heat != nil {
		x, y = axis{low: c.Heat.X[0], high: c.Heat.X[1]}, axis{low: c.Heat.Y[0], high: c.Heat.Y[1], vertical: true}
		x.widen(0)
		y.widen(0)
		return x, y
	}
	x = axis{low: math.Inf(1), high: math.Inf(-1)}
	y = axis{low: math.Inf(1), high: math.Inf(-1), log: c.Log, vertical: true}
	for _, s := range c.Series {
		if len(s.Y) == 0 {
			continue
		}
		x.include(slices.Min(s.X))
		x.include(slices.Max(s.X))
		lowest, highest := slices.Min(s.Y), slices.Max(s.Y)
		if c.Log && !s.Dots { // how near a line comes to zero is of no interest
			const depth = 10
			lowest = max(lowest, highest/depth)
		}
		y.include(lowest)
		y.include(highest)
	}
	x.widen(0)
	y.widen(0.05)
	return x, y
}

// Draw lays the chart out.
func (c chart) Draw() (d drawing) {
	x, y := c.axes()
	xStep, yStep := 0.0, 0.0
	if c.Log {
		yStep = 1
	}
	for _, s := range c.Series {
		d.Shapes = append(d.Shapes, s.trace(&x, &y))
		if s.Dots { // they are counted
			xStep = 1
		}
	}
	d.XTicks, d.YTicks = x.ticks(xStep), y.ticks(yStep)
	if c.Heat != nil {
		d.Boxes = c.Heat.boxes()
	}
	return d
}

func (s series) trace(x, y *axis) shape {
	var points strings.Builder
	out := shape{Class: s.Class}
	for _, i := range s.extremes() {
		at := [2]float64{x.place(s.X[i]), y.place(s.Y[i])}
		fmt.Fprintf(&points, "%g %g ", at[0], at[1])
		if s.Dots {
			out.Dots = append(out.Dots, at)
		}
	}
	if points.Len() > 0 {
		out.Line = "M" + points.String()
	}
	if points.Len() > 0 && s.Area {
		out.Area = fmt.Sprintf("%sV100H%gZ", out.Line, x.place(s.X[0]))
	}
	return out
}

// extremes thins a long series to the lowest and highest point of each stretch, so that no peak is lost.
func (s series) extremes() (kept []int) {
	size := 1 + 2*len(s.Y)/maxPoints
	for from := 0; from < len(s.Y); from += size {
		part := s.Y[from:min(from+size, len(s.Y))]
		low, high := slices.Index(part, slices.Min(part)), slices.Index(part, slices.Max(part))
		if low >= 0 { // else the stretch holds a NaN
			kept = append(kept, from+min(low, high), from+max(low, high))
		}
	}
	return slices.Compact(kept)
}

func (h *heat) boxes() (boxes []box) {
	const overlap = 0.001 // hides the seams that rounding leaves
	for r, row := range h.Cells {
		width, height := 1/float64(len(row)), 1/float64(len(h.Cells))
		for k, value := range row {
			if value <= 0 {
				continue
			}
			boxes = append(boxes, box{
				X: percent(float64(k) * width), Y: percent(1 - float64(r+1)*height),
				Width: percent(width + overlap), Height: percent(height + overlap),
				Colour: colour(math.Log(value/h.Low) / math.Log(h.High/h.Low+1e-9)),
			})
		}
	}
	return boxes
}

// colour runs from pale yellow through orange to dark purple, as the legend in the style sheet does.
func colour(share float64) string {
	stops := [][3]float64{{252, 244, 186}, {246, 150, 70}, {190, 55, 100}, {70, 20, 100}}
	at := min(max(share, 0), 0.999) * float64(len(stops)-1)
	from, to, part := stops[int(at)], stops[int(at)+1], at-math.Floor(at)
	mix := func(i int) int { return int(from[i] + part*(to[i]-from[i])) }
	return fmt.Sprintf("#%02x%02x%02x", mix(0), mix(1), mix(2))
}
