package learner

import (
	"iter"
	"math"
	"slices"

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
	// A guess at a lost torque is taken to be off by guessShare of the change around it.
	guessShare = 0.25
	// Where more than allGuessed of the time is guessed, no window is better known
	// than another, and the quick changes are needed to find the guesses' timing.
	allGuessed = 0.9
)

// motion is the data on an even grid of ticks, which hides jitter and lost samples from all that follows.
type motion struct {
	tick      float64 // s
	stretches []stretch
	joints    []track
	sample    []int // for each tick, the index in the data of a sample beside it
	// origins holds, for each segment, its stretch and the time in it at which the segment begins.
	origins []origin
	hole    float64 // the mean length of the step in which an instant lies, where a step that was held counts as zero
	// blind is set where nearly every torque is a guess, as with a sensor that is slower than the controller.
	blind bool
	// signal is room for a value at each tick, which all fits to this motion use in turn.
	signal []float64
}

// stretch is an unbroken range of ticks.
type stretch struct{ from, to int }

// origin is a time in a stretch.
type origin struct {
	stretch int
	time    float64
}

// track is one joint's motion.
type track struct {
	position, velocity []float64 // at the ticks

	// These are means from one tick to the next.
	place   []float64 // the position
	command []float64
	guess   []float64 // how far off the command may be, where samples were lost
	speed   []float64 // the velocity, smoothed
	slide   []float64 // its sign
	doubt   []float64 // 1 where friction may be holding the joint

	noise        float64 // of a position
	reach        int     // ticks either way over which the speed is smoothed
	slowestSpeed float64 // that counts as sliding
}

func tickFor(period float64) float64 { return period * math.Ceil(shortestTick/period) }

// resample lays the data on a grid, with the velocities that serve best.
func resample(data *trace.Data) *motion { return spread(data, 0).settle() }

// spread thins long data evenly. Those from sample newest on get at least half of the room.
func spread(data *trace.Data, newest int) *motion {
	period := data.Timing().Period
	old, recent, room := data.Between(0, newest), data.Between(newest, data.Samples), int(mostSeconds/period)
	segments := func(yield func(*trace.Segment) bool) {
		for s := range old.Spread(max(room-recent.Samples, room/2)) {
			if !yield(s) {
				return
			}
		}
		for s := range recent.Spread(max(room-old.Samples, room/2)) {
			s.Offset += old.Samples
			if !yield(s) {
				return
			}
		}
	}
	return newMotion(segments, data.Joints, tickFor(period))
}

func newMotion(segments iter.Seq[*trace.Segment], joints int, tick float64) *motion {
	m := &motion{tick: tick, joints: make([]track, joints)}
	grid := &gridder{motion: m}
	for segment := range segments {
		grid.add(segment)
	}
	m.signal = make([]float64, len(m.sample))
	duration := float64(len(m.sample))*m.tick + tiny
	m.hole /= duration
	m.blind = grid.guessed > allGuessed*duration
	for j := 0; j < joints && m.blind; j++ {
		clear(m.joints[j].guess)
	}
	return m
}

// settle allows for the sensors' noise.
func (m *motion) settle() *motion {
	for j := range m.joints {
		t := &m.joints[j]
		t.noise = m.positionNoise(t)
		m.chooseVelocity(t)
		m.findSliding(t)
	}
	return m
}

// trust takes the measurements for exact.
func (m *motion) trust() *motion {
	for j := range m.joints {
		m.findSliding(&m.joints[j])
	}
	return m
}

// gridder lays segments on the grid. Commands are held, so their mean over a tick is exact.
type gridder struct {
	*motion
	end     int64     // the stamp of the latest sample
	last    []float64 // its position
	elapsed float64   // from the start of the stretch to the start of the segment
	guessed float64   // the time for which the torque was not known
	reached float64   // the time up to which commands have been shared out among the ticks
}

func (g *gridder) add(s *trace.Segment) {
	const slack = 1e-6 // of a tick, for the rounding of stamps
	if len(g.stretches) == 0 || !g.continues(s) {
		g.stretches = append(g.stretches, stretch{len(g.sample), len(g.sample)})
		g.elapsed, g.reached = 0, 0
		g.addTick(s, 0, 0)
	}
	g.origins = append(g.origins, origin{len(g.stretches) - 1, g.elapsed})
	for k := range s.Len() - 1 {
		from, to := g.elapsed+s.Time(k), g.elapsed+s.Time(k+1)
		for g.nextTick() <= to+slack*g.tick {
			now := min(g.nextTick(), to)
			g.share(s, k, now)
			g.addTick(s, k, (now-from)/(to-from))
		}
		g.share(s, k, to)
		if !s.Held(k) {
			g.guessed += to - from
			g.hole += (to - from) * (to - from)
		}
	}
	g.end, g.elapsed = s.Stamp(s.Len()-1), g.elapsed+s.Time(s.Len()-1)
	g.last = append(g.last[:0], s.Position(s.Len()-1)...)
}

// continues reports whether a segment was cut from the previous one only for its length, and so repeats its last sample.
func (g *gridder) continues(s *trace.Segment) bool {
	return s.Start == g.end && slices.Equal(s.Position(0), g.last)
}

func (g *gridder) nextTick() float64 {
	current := g.stretches[len(g.stretches)-1]
	return float64(current.to-current.from) * g.tick
}

// addTick adds the state that lies that far from sample k to the next.
func (g *gridder) addTick(s *trace.Segment, k int, part float64) {
	g.stretches[len(g.stretches)-1].to++
	g.sample = append(g.sample, s.Offset+k)
	for j := range g.joints {
		t := &g.joints[j]
		t.position = append(t.position, between(s.Position(k)[j], s.Position(k + 1)[j], part))
		t.velocity = append(t.velocity, between(s.Velocity(k)[j], s.Velocity(k + 1)[j], part))
		t.command, t.guess = append(t.command, 0), append(t.guess, 0)
	}
}

// share gives the latest tick its part of command k, up to a time.
func (g *gridder) share(s *trace.Segment, k int, until float64) {
	part, latest := (until-g.reached)/g.tick, len(g.sample)-1
	g.reached = until
	held := s.Held(k)
	for j, effort := range s.Effort(k) {
		g.joints[j].command[latest] += part * effort
		if !held {
			g.joints[j].guess[latest] += part * guessShare * math.Abs(s.Effort(k + 1)[j]-s.Effort(max(k-1, 0))[j])
		}
	}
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
	t.reach, t.slowestSpeed = reach, max(creepSpeed, 3*noise)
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
