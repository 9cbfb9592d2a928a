package learner

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/trace"
)

const (
	// shortestTick thins faster logs: the windows see nothing that quick.
	shortestTick = 0.00095
	// mostSeconds of the data are kept, evenly spread. More would add time and no accuracy.
	mostSeconds = 240
	// Speeds are smoothed over at most ±longestSmoothing seconds, until their noise is below speedNoise.
	longestSmoothing, speedNoise = 0.02, 0.001
	// Below creepSpeed, or three times its noise, a speed does not show that the joint slides.
	creepSpeed = 0.002
)

// motion is the data on an even grid of ticks, which hides jitter and lost samples from all that follows.
type motion struct {
	tick      float64 // s
	stretches []stretch
	joints    []track
	sample    []int // for each tick, the index in the data of the sample before it
}

// stretch is an unbroken range of ticks.
type stretch struct{ from, to int }

// track is one joint's motion. Position and velocity are at the ticks; the rest are means from one tick to the next.
type track struct {
	position, velocity  []float64
	guess               []float64 // how far off the command may be, where samples were lost
	command, place      []float64
	speed, slide, doubt []float64 // smoothed; its sign; 1 where friction may be holding the joint
	noise, slowestSpeed float64   // of the position; that counts as sliding
}

func resample(data *trace.Data) *motion {
	period := data.Timing().Period
	m := &motion{tick: period * math.Ceil(shortestTick/period), joints: make([]track, data.Joints)}
	for segment := range data.Spread(int(mostSeconds / period)) {
		m.add(segment)
	}
	for j := range m.joints {
		t := &m.joints[j]
		t.noise = m.positionNoise(t)
		m.chooseVelocity(t)
		m.findSliding(t)
	}
	return m
}

// add interpolates a segment. Commands are held, so their mean over a tick is exact.
func (m *motion) add(s *trace.Segment) {
	const slack = 1e-6 // of a tick, for the rounding of stamps
	ticks := int(s.Time(s.Len()-1)/m.tick+slack) + 1
	if ticks < 2*blockTicks(m.tick) {
		return
	}
	m.stretches = append(m.stretches, stretch{len(m.sample), len(m.sample) + ticks})
	impulse, previous := make([]float64, s.Joints), make([]float64, s.Joints)
	k := 0
	for i := range ticks {
		now := float64(i) * m.tick
		for ; k+2 < s.Len() && s.Time(k+1) <= now; k++ {
			floats.AddScaled(impulse, s.Time(k+1)-s.Time(k), s.Effort(k))
		}
		since := now - s.Time(k)
		share := since / (s.Time(k+1) - s.Time(k))
		m.sample = append(m.sample, s.Offset+k)
		for j := range m.joints {
			t := &m.joints[j]
			t.position = append(t.position, between(s.Position(k)[j], s.Position(k + 1)[j], share))
			t.velocity = append(t.velocity, between(s.Velocity(k)[j], s.Velocity(k + 1)[j], share))
			total := impulse[j] + since*s.Effort(k)[j]
			if i > 0 {
				t.command[len(t.command)-1] = (total - previous[j]) / m.tick
			}
			t.guess = append(t.guess, guessed(s, k, j))
			t.command, previous[j] = append(t.command, s.Effort(k)[j]), total
		}
	}
}

// guessed is the likely error of joint j's effort after sample k: a share of its change around a hole.
func guessed(s *trace.Segment, k, j int) float64 {
	const share = 0.25
	if s.Held(k) {
		return 0
	}
	return share * math.Abs(s.Effort(k + 1)[j]-s.Effort(max(k-1, 0))[j])
}

func between(a, b, share float64) float64 { return a + share*(b-a) }

// positionNoise is the standard deviation of a position, from fourth differences while the joint moves.
// Their median ignores the kinks that steps in torque leave.
func (m *motion) positionNoise(t *track) float64 {
	const medianOfUnitNoise = 0.6745 * 8.367 // of |x| for a normal x, times the norm of (1, −4, 6, −4, 1)
	var sizes []float64
	for _, s := range m.stretches {
		for k := s.from; k+4 < s.to; k += 5 {
			q := t.position[k:]
			if q[0] != q[4] {
				sizes = append(sizes, math.Abs(q[0]-4*q[1]+6*q[2]-4*q[3]+q[4]))
			}
		}
	}
	if len(sizes) == 0 {
		return 0
	}
	slices.Sort(sizes)
	return sizes[len(sizes)/2] / medianOfUnitNoise
}

// findSliding smooths the velocity until its sign can be trusted, and marks where it cannot.
func (m *motion) findSliding(t *track) {
	reach, noise := 0, t.noise/m.tick
	for noise > speedNoise && float64(reach+1)*m.tick <= longestSmoothing {
		reach++
		noise = t.noise / m.tick / math.Sqrt(float64(reach*(reach+1)*(2*reach+1))/3) // of a fitted line's slope
	}
	t.slowestSpeed = max(creepSpeed, 3*noise)
	ticks := len(t.position)
	t.place, t.speed = slices.Clone(t.position), make([]float64, ticks)
	t.slide, t.doubt = make([]float64, ticks), make([]float64, ticks)
	for _, s := range m.stretches {
		smooth := smoothed(t.velocity[s.from:s.to], reach)
		for k := s.from; k+1 < s.to; k++ {
			before, after := smooth[k-s.from], smooth[k+1-s.from]
			t.place[k], t.speed[k] = (t.position[k]+t.position[k+1])/2, (before+after)/2
			t.slide[k] = (before + after) / max(math.Abs(before)+math.Abs(after), 2*t.slowestSpeed)
			if before*after <= 0 || min(math.Abs(before), math.Abs(after)) < t.slowestSpeed {
				t.doubt[k] = 1
			}
		}
	}
}

// smoothed averages with parabolic weights, which turns differences into the slope of a fitted line.
func smoothed(values []float64, reach int) []float64 {
	means := make([]float64, len(values))
	for k := range values {
		var sum, total float64
		for i := max(-reach, -k); i <= reach && k+i < len(values); i++ {
			weight := float64((reach+1)*(reach+1) - i*i)
			sum += weight * values[k+i]
			total += weight
		}
		means[k] = sum / total
	}
	return means
}
