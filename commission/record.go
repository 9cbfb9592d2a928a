package commission

import "math"

const (
	// tick is the record's spacing, in seconds. States at any rate, with any gaps, are interpolated to it.
	tick = 0.001
	// recordTicks are kept, which is more than any fit looks back.
	recordTicks = 8192
	// Below slideSpeed a joint may be stuck.
	slideSpeed = 0.01
)

// The record's channels. Each has a value per joint.
const (
	positionChannel = iota
	gravityChannel  // the model's torque under 1 m/s² along x, and in the next two along y and z
	_
	_
	commandChannel // the mean over the tick that ends here
	channels
)

// record is the recent past, on an even grid of time.
type record struct {
	joints int
	values []float64 // a ring of ticks, for each channel and joint
	ticks  int       // so far
	time   float64   // of the latest state
	latest []float64 // its channels, up to the command
	spent  []float64 // the commands' impulse since the latest tick
}

func newRecord(joints int) *record {
	return &record{
		joints: joints, values: make([]float64, channels*joints*recordTicks),
		latest: make([]float64, commandChannel*joints), spent: make([]float64, joints),
	}
}

// add takes the channels of a state, and the command that was in force until then.
func (r *record) add(t float64, state, command []float64) {
	if r.ticks == 0 {
		copy(r.latest, state)
	}
	since := r.time
	for next := float64(r.ticks) * tick; next <= t+tick*1e-6; next = float64(r.ticks) * tick {
		share, slot := 1.0, r.ticks%recordTicks
		if t > r.time {
			share = (next - r.time) / (t - r.time)
		}
		for i, before := range r.latest {
			r.values[i*recordTicks+slot] = before + share*(state[i]-before)
		}
		for j, u := range command {
			r.values[(commandChannel*r.joints+j)*recordTicks+slot] = (r.spent[j] + u*(next-since)) / tick
		}
		clear(r.spent)
		since = next
		r.ticks++
	}
	for j, u := range command {
		r.spent[j] += u * (t - since)
	}
	copy(r.latest, state)
	r.time = t
}

// at is a channel's value at tick k. Before the first tick and after the last it is constant.
func (r *record) at(channel, j, k int) float64 {
	k = min(max(k, 0), r.ticks-1)
	return r.values[(channel*r.joints+j)*recordTicks+k%recordTicks]
}

// travel is how far a joint has moved in the last ticks.
func (r *record) travel(j, ticks int) float64 {
	return r.at(positionChannel, j, r.ticks-1) - r.at(positionChannel, j, r.ticks-1-ticks)
}

// acceleration is a joint's mean acceleration under a triangle of that half-width around tick k.
func (r *record) acceleration(j, k, half int) float64 {
	bend := r.at(positionChannel, j, k+half) - 2*r.at(positionChannel, j, k) + r.at(positionChannel, j, k-half)
	return bend / (float64(half*half) * tick * tick)
}

// command is a joint's mean command under the same triangle.
func (r *record) command(j, k, half int) (mean float64) {
	for i := 1 - half; i <= half; i++ {
		mean += triangle(i, half) * r.at(commandChannel, j, k+i)
	}
	return mean
}

// sliding is a joint's mean direction under the same triangle, and the share of it in which the joint may have stuck.
func (r *record) sliding(j, k, half int) (direction, unknown float64) {
	look := half / 2 // far enough to see a coarse encoder move
	for i := 1 - half; i <= half; i++ {
		travel := r.at(positionChannel, j, k+i+look-1) - r.at(positionChannel, j, k+i-look)
		if math.Abs(travel) > slideSpeed*float64(2*look)*tick {
			direction += math.Copysign(triangle(i, half), travel)
		} else {
			unknown += triangle(i, half)
		}
	}
	return direction, unknown
}

// triangle is the weight of the tick that ends i ticks after the middle. The weights sum to 1.
func triangle(i, half int) float64 {
	return (float64(half) - math.Abs(float64(i)-0.5)) / float64(half*half)
}
