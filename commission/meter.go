package commission

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
)

const (
	// window is how long one measurement takes, in seconds. Its Hann weight separates lines two bins apart.
	window   = 0.8
	lineStep = 2 * 2 * math.Pi / window
	// mostLines go from lowestLine·ω to highestLine·ω, where a loop's sensitivity peaks, and no lower than
	// slowestLine, in rad/s, below which a gearbox's ripple would pass for a response.
	mostLines, lowestLine, highestLine, slowestLine = 16, 1.2, 7.0, 31.0
	// fastestLine is the most that a line's frequency times the period may be.
	fastestLine = 1.5
)

// meter adds a multisine d to each joint's demanded acceleration. The sensitivity is
// the size of w = feedback + d over that of d, at each of the multisine's lines.
type meter struct {
	random    *rand.Rand
	lines     []float64    // rad/s
	amplitude []float64    // of each joint's lines
	phasors   []complex128 // for each joint and line
	turned    []complex128 // e^(iωt), for each line

	injected, response []complex128 // Fourier sums, for each joint and line
	previous, chatter  []float64    // the latest torque, and the sum of its squared steps
	demanded, jitter   []float64    // the same for the feedback's acceleration
	steps              int
}

func newMeter(joints int, seed uint64) *meter {
	perLine := func() []complex128 { return make([]complex128, joints*mostLines) }
	return &meter{
		random: rand.New(rand.NewPCG(seed, 0x6c6164646572)), lines: make([]float64, 0, mostLines),
		amplitude: make([]float64, joints), phasors: perLine(), turned: make([]complex128, mostLines),
		injected: perLine(), response: perLine(), previous: make([]float64, joints), chatter: make([]float64, joints),
		demanded: make([]float64, joints), jitter: make([]float64, joints),
	}
}

// tune spreads the lines for loops with natural frequencies from low to high, and forgets the last measurement.
func (m *meter) tune(low, high, period float64) {
	last := min(highestLine*high, fastestLine/period)
	line := min(max(lowestLine*low, slowestLine), last)
	ratio := math.Pow(last/line, 1.0/(mostLines-1))
	m.lines = m.lines[:0]
	for len(m.lines) < mostLines && line <= 1.001*last {
		m.lines = append(m.lines, line)
		line = max(line*ratio, line+lineStep)
	}
	for i := range m.phasors {
		m.phasors[i] = cmplx.Rect(1, 2*math.Pi*m.random.Float64())
	}
	clear(m.injected)
	clear(m.response)
	clear(m.chatter)
	clear(m.jitter)
	m.steps = 0
}

// spread returns the RMS acceleration and velocity of a multisine of unit amplitude.
func (m *meter) spread() (acceleration, velocity float64) {
	for _, line := range m.lines {
		velocity += 1 / (2 * line * line)
	}
	return math.Sqrt(float64(len(m.lines)) / 2), math.Sqrt(velocity)
}

// inject writes the multisine at time t, times the size.
func (m *meter) inject(t, size float64, d []float64) {
	for i, line := range m.lines {
		m.turned[i] = cmplx.Rect(1, line*t)
	}
	for j := range d {
		d[j] = 0
		for i := range m.lines {
			d[j] += size * m.amplitude[j] * real(m.phasors[j*mostLines+i]*m.turned[i])
		}
	}
}

// measure takes the step after inject, at that share of the window. The torque leaves the multisine out.
func (m *meter) measure(progress, elapsed float64, d, feedback, torque []float64) {
	weight := elapsed * square(math.Sin(math.Pi*progress))
	for j := range d {
		for i := range m.lines {
			back := cmplx.Conj(m.turned[i])
			m.injected[j*mostLines+i] += complex(weight*d[j], 0) * back
			m.response[j*mostLines+i] += complex(weight*(feedback[j]+d[j]), 0) * back
		}
		if m.steps > 0 {
			m.chatter[j] += square(torque[j] - m.previous[j])
			m.jitter[j] += square(feedback[j] - m.demanded[j])
		}
	}
	copy(m.previous, torque)
	copy(m.demanded, feedback)
	m.steps++
}

// read returns a joint's peak sensitivity, and the chatter of its torque and of its feedback:
// the RMS of the white noise that would change as much from step to step.
func (m *meter) read(j int) (sensitivity, chatter, jitter float64) {
	for i := range m.lines {
		sensitivity = max(sensitivity, cmplx.Abs(m.response[j*mostLines+i]/m.injected[j*mostLines+i]))
	}
	count := float64(2 * (m.steps - 1))
	return sensitivity, math.Sqrt(m.chatter[j] / count), math.Sqrt(m.jitter[j] / count)
}
