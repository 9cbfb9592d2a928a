package logcheck

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"pss_control/trace"
)

const (
	// mostPoints are spread over the data. More would add time, and no knowledge of faults this gross.
	mostPoints = 300
	// leastPoints in which a joint slides are needed to judge it.
	leastPoints = 20
	// A window's half-width is windowPhase radians of the fastest joint's motion, within these limits, s.
	windowPhase    = 0.25
	shortestWindow = 0.03
	longestWindow  = 0.2
	// slidingShare of a joint's usual top speed is fast enough for friction to have the sign of the speed.
	slidingShare = 0.1
)

// point is the motion and the torque, averaged over a triangular window. Only positions enter the motion.
type point struct {
	q, v, a, effort []float64
	sliding         []bool
	time            float64 // s of data before it
}

// points is what the check knows of the data.
type points struct {
	all []point
	// By joint: how many points it slides in, and the standard deviation of its acceleration's noise.
	slides []int
	noise  []float64
	// By joint: the middle of its positions, and how far it gets from there.
	middle, reach []float64
}

// halfWidth returns the longest window that does not blur the motion.
func halfWidth(data *trace.Data) float64 {
	const surveyed = 30_000
	fastest := 0.0
	for j := range data.Joints {
		var positions, speeds []float64
		for s := range data.Spread(surveyed) {
			for k := 0; k < s.Len(); {
				next := max(s.After(s.Time(k)+shortestWindow), k+1)
				if next < s.Len() {
					positions = append(positions, s.Position(k)[j])
					speeds = append(speeds, (s.Position(next)[j]-s.Position(k)[j])/(s.Time(next)-s.Time(k)))
				}
				k = next
			}
		}
		frequency := stat.StdDev(speeds, nil) / stat.StdDev(positions, nil)
		if frequency > fastest {
			fastest = frequency
		}
	}
	return min(max(windowPhase/fastest, shortestWindow), longestWindow)
}

func sample(data *trace.Data) *points {
	n, width := data.Joints, halfWidth(data)
	p := &points{slides: make([]int, n), noise: make([]float64, n)}
	stride, elapsed := max(data.Samples/mostPoints, 1), 0.0
	var turning [][]bool
	for s := range data.All() {
		for k := stride - 1 - s.Offset%stride; k < s.Len(); k += stride {
			from, to := min(s.After(s.Time(k)-width), k-2), max(s.After(s.Time(k)+width), k+2)
			if from < 1 || to >= s.Len()-1 {
				continue
			}
			at, turns := average(s, from, k, to)
			at.time = elapsed + s.Time(k)
			for j, a := range at.a {
				bend := acceleration(s, j, from-1, k-1, to-1) - 2*a + acceleration(s, j, from+1, k+1, to+1)
				p.noise[j] += bend * bend / 6
			}
			p.all, turning = append(p.all, at), append(turning, turns)
		}
		elapsed += s.Time(s.Len() - 1)
	}
	for j := 0; j < n && len(p.all) > 0; j++ {
		p.noise[j] = math.Sqrt(p.noise[j] / float64(len(p.all)))
		low, high := p.extent(j)
		p.middle, p.reach = append(p.middle, (low+high)/2), append(p.reach, (high-low)/2)
		// A joint at rest shows speeds of about its noise, which is that of the acceleration over a window.
		slowest := max(slidingShare*p.topSpeed(j), 2*p.noise[j]*width)
		for i, at := range p.all {
			at.sliding[j] = !turning[i][j] && math.Abs(at.v[j]) > slowest
			if at.sliding[j] {
				p.slides[j]++
			}
		}
	}
	return p
}

func slope(s *trace.Segment, j, from, to int) float64 {
	return (s.Position(to)[j] - s.Position(from)[j]) / (s.Time(to) - s.Time(from))
}

// acceleration is exactly the mean acceleration under the triangle from one sample over another to a third.
func acceleration(s *trace.Segment, j, from, peak, to int) float64 {
	return 2 * (slope(s, j, peak, to) - slope(s, j, from, peak)) / (s.Time(to) - s.Time(from))
}

// average returns the point of a window, and which joints turn round in it.
func average(s *trace.Segment, from, peak, to int) (at point, turns []bool) {
	at = point{q: slices.Clone(s.Position(peak)), effort: make([]float64, s.Joints), sliding: make([]bool, s.Joints)}
	for j := range s.Joints {
		at.v, at.a = append(at.v, slope(s, j, from, to)), append(at.a, acceleration(s, j, from, peak, to))
		turns = append(turns, slope(s, j, from, (from+peak)/2)*slope(s, j, (peak+to)/2, to) <= 0)
	}
	start, top, end := s.Time(from), s.Time(peak), s.Time(to)
	for k := from; k < to; k++ {
		middle := (s.Time(k) + s.Time(k+1)) / 2
		height := min((middle-start)/(top-start), (end-middle)/(end-top))
		for j, effort := range s.Effort(k) {
			at.effort[j] += effort * height * 2 * (s.Time(k+1) - s.Time(k)) / (end - start)
		}
	}
	return at, turns
}

// topSpeed is the speed that a joint passes in a tenth of the points.
func (p *points) topSpeed(j int) float64 {
	var speeds []float64
	for _, at := range p.all {
		speeds = append(speeds, math.Abs(at.v[j]))
	}
	slices.Sort(speeds)
	return speeds[len(speeds)*9/10]
}

// extent returns a joint's lowest and highest position.
func (p *points) extent(j int) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, at := range p.all {
		low, high = min(low, at.q[j]), max(high, at.q[j])
	}
	return low, high
}

// swing is how far a joint that moves is from its middle, from −1 to 1.
func (p *points) swing(at point, j int) float64 { return (at.q[j] - p.middle[j]) / p.reach[j] }

// moves reports whether a joint slides in enough points to be judged.
func (p *points) moves(j int) bool { return p.slides[j] >= leastPoints }
