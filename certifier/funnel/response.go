package funnel

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/certifier/interval"
	"pss_control/certifier/witness"
	"pss_control/control"
)

const (
	// substeps of a cell resolve the responses. Their curvature in between is bounded.
	substeps = 8
	// forgotten is the share of a state's norm below which the rest of its response is bounded as a whole.
	forgotten = 1e-7
	// sumRounding covers the floating-point error of a sum over up to a million lags, relative to its size.
	sumRounding = 1e-9
)

// kernel is one output's impulse response K, by cells of lag. Mean, size and kick are stored from the longest lag down.
type kernel struct {
	mean, size []float64 // ∫K and ∫|K|
	kick       []float64 // ∫|K̇|, and in the latest cell also |K(0)|: the weight of d₁
	peak       []float64 // the largest |K|
	// sizeTail, kickTail and peakTail bound the same for all longer lags.
	sizeTail, kickTail, peakTail float64
	// total and kickTotal sum size and kick. Rise sums all rises of |K|, from zero.
	total, kickTotal, rise float64
	// K is a sum of triangles that peak at whole cells of lag, with these areas, from the longest lag down.
	// The integral of what that leaves over is at most offTriangles.
	triangles    []float64
	offTriangles float64
	// free bounds the response to the start set on each cell, and freeTail after those.
	free     []float64
	freeTail float64
	// sagged and saggedTail are the same for a start at rest beside the reference.
	sagged     []float64
	saggedTail float64
}

// response bounds one joint's outputs on each cell, from bounds on its inputs in that cell and the earlier ones (Lemma 4).
type response struct {
	kernels [outputs]kernel
	// closed counts the cells so far, of which no kernel reaches back further than lags.
	closed, lags int
	// The recent inputs. A cell of lag straddles two cells of time, so each entry holds its cell and the one before.
	centre, radius, kick []float64
	latest               witness.Input
	// largest and firstKick weigh the kernel's tail, and d₁ at time zero.
	largest   witness.Input
	firstKick float64
}

// trajectory follows one solution of the loop in substeps.
type trajectory struct {
	a, step, growth *matrix
	length          float64
	x               vector
}

// advance moves on by a substep. It returns a bound on how far each state was from its chord.
func (t *trajectory) advance() vector {
	slope := t.a.apply(&t.x)
	bend := t.a.apply(&slope)
	bend = bend.abs()
	bend = t.growth.apply(&bend)
	floats.Scale(t.length*t.length/8, bend[:])
	t.x = t.step.apply(&t.x)
	return bend
}

// newResponse returns nil for an unstable loop.
func newResponse(l loop, decayRate func(*mat.Dense) float64, clf *control.CLF, startLevel, sag, cell float64, cells int) *response {
	a, out := l.system()
	decay := newDecay(&a, math.Sqrt(l.kp), decayRate)
	if decay == nil {
		return nil
	}
	// Without its diagonal, which only damps, |A| bounds how any state can grow within a substep.
	var coupling matrix
	for i := range a {
		coupling[i] = a[i].abs()
		coupling[i][i] = 0
	}
	length := cell / substeps
	step, norm := a.exp(length, &decay.scale)
	growth, _ := coupling.exp(length, &decay.scale)
	// Each substep's error is a share of the state, and both decay from then on.
	decay.drift = interval.Rounding(stepDepth) * max(norm, 1) * decay.conditioning() / (length * decay.rate)
	from := func(x vector) *trajectory { return &trajectory{&a, &step, &growth, length, x} }
	impulse := vector{stateRate: 1}
	values, slopes := integrate(from(impulse), &out, decay, cells), integrate(from(a.apply(&impulse)), &out, decay, cells)
	r := &response{lags: max(len(values[0].ends), len(slopes[0].ends))}
	for o := range r.kernels {
		r.kernels[o] = newKernel(&values[o], &slopes[o], math.Abs(out[o][stateRate]), cell)
	}
	r.followStart(from, &out, decay, clf, startLevel, cells)
	if sag > 0 {
		rest := vector{stateError: sag}
		floats.AddConst(-l.kp*sag, rest[stateChain:])
		for o, released := range integrate(from(rest), &out, decay, cells) {
			r.kernels[o].sagged, r.kernels[o].saggedTail = released.peak, released.peakTail
		}
	}
	return r
}

// integrals are those of one output along one solution, by cell, and bounds for the time after the last.
type integrals struct {
	mean, size, peak   []float64
	sizeTail, peakTail float64
	// ends holds the output at the ends of the cells, and offChords bounds the integral of its distance from their chords.
	ends      []float64
	offChords float64
}

func integrate(t *trajectory, out *[outputs]vector, decay *decay, cells int) (all [outputs]integrals) {
	first := decay.norm(t.x)
	for o := range all {
		all[o].ends = []float64{out[o].dot(&t.x)}
	}
	for m := 0; m < cells && decay.norm(t.x) > forgotten*first; m++ {
		var values, off [outputs][substeps + 1]float64
		for step := range substeps {
			bend := t.advance()
			for o := range out {
				weights := out[o].abs()
				values[o][step+1], off[o][step+1] = out[o].dot(&t.x), weights.dot(&bend)
			}
		}
		for o := range all {
			values[o][0] = last(all[o].ends)
			all[o].addCell(values[o][:], off[o][:], t.length)
		}
	}
	for o := range all {
		if len(all[o].mean) < cells { // otherwise the reference ends first
			all[o].peakTail = decay.extent(out[o]) * decay.norm(t.x)
		}
		drift := decay.drift * decay.extent(out[o]) * first
		floats.AddConst(drift, all[o].peak)
		all[o].peakTail += drift
		all[o].sizeTail += all[o].peakTail/decay.rate + sumRounding*floats.Sum(all[o].size)
	}
	return all
}

// addCell takes an output at the ends of a cell's substeps, and bounds on its distance from their chords.
func (in *integrals) addCell(values, off []float64, length float64) {
	var mean, size, peak float64
	for step := 1; step < len(values); step++ {
		start, end := values[step-1], values[step]
		missed := length * off[step] * 2 / 3 // by the trapezoid
		mean += length * (start + end) / 2
		size += length*(math.Abs(start)+math.Abs(end))/2 + missed
		peak = max(peak, math.Abs(start)+off[step], math.Abs(end)+off[step])
		in.sizeTail += missed // which mean lacks
		in.offChords += length * math.Abs(end-values[0]-(last(values)-values[0])*float64(step)/substeps)
	}
	in.mean, in.size, in.peak = append(in.mean, mean), append(in.size, size), append(in.peak, peak)
	in.ends = append(in.ends, last(values))
}

func newKernel(values, slopes *integrals, direct, cell float64) kernel {
	k := kernel{
		mean: values.mean, size: values.size, kick: slopes.size, peak: values.peak,
		sizeTail: values.sizeTail, kickTail: slopes.sizeTail, peakTail: values.peakTail,
	}
	k.kick[0] += direct
	k.total = floats.Sum(k.size) + k.sizeTail
	k.kickTotal = floats.Sum(k.kick) + k.kickTail
	previous := 0.0
	for _, peak := range k.peak {
		k.rise += max(peak-previous, 0)
		previous = peak
	}
	k.rise += k.peakTail
	k.triangles = floats.ScaleTo(make([]float64, len(values.ends)), cell, values.ends)
	k.triangles[0] /= 2
	k.offTriangles = values.offChords + k.sizeTail
	slices.Reverse(k.triangles)
	slices.Reverse(k.mean)
	slices.Reverse(k.size)
	slices.Reverse(k.kick)
	return k
}

// followStart bounds the free response. The error starts in the start set, the filter
// within that set's rates, and the chain of lags at the feedback of those two.
func (r *response) followStart(
	from func(vector) *trajectory, out *[outputs]vector, decay *decay, clf *control.CLF, level float64, cells int,
) {
	const columns = stateChain
	var solutions [columns]*trajectory
	for i := range solutions {
		var x vector
		x[i] = 1
		floats.AddConst(out[outFeedback][i], x[stateChain:])
		solutions[i] = from(x)
	}
	root := math.Sqrt(level)
	extents := [columns]float64{root * clf.Extent(1, 0), root * clf.Extent(0, 1), root * clf.Extent(0, 1)}
	norm := func() (sum float64) {
		for i, solution := range solutions {
			sum += extents[i] * decay.norm(solution.x)
		}
		return sum
	}
	reach := func(g *vector) float64 {
		ellipse := clf.Extent(g.dot(&solutions[stateError].x), g.dot(&solutions[stateRate].x))
		return root*ellipse + extents[stateFilter]*math.Abs(g.dot(&solutions[stateFilter].x))
	}
	var before [outputs]float64
	for o := range out {
		before[o] = reach(&out[o])
	}
	first := norm()
	for m := 0; m < cells && norm() > forgotten*first; m++ {
		var peak [outputs]float64
		for range substeps {
			var bend vector
			for i, solution := range solutions {
				own := solution.advance()
				floats.AddScaled(bend[:], extents[i], own[:])
			}
			for o := range out {
				weights, after := out[o].abs(), reach(&out[o])
				peak[o] = max(peak[o], max(before[o], after)+weights.dot(&bend))
				before[o] = after
			}
		}
		for o := range out {
			r.kernels[o].free = append(r.kernels[o].free, peak[o]*(1+sumRounding))
		}
	}
	for o := range out {
		drift := decay.drift * decay.extent(out[o]) * first
		floats.AddConst(drift, r.kernels[o].free)
		r.kernels[o].freeTail = decay.extent(out[o])*norm() + drift
	}
}

func entry(values []float64, i int, otherwise float64) float64 {
	if i < len(values) {
		return values[i]
	}
	return otherwise
}

// remember appends to a history of which only the latest entries matter, so that a long reference needs no more memory.
func remember[T any](history []T, value T, latest int) []T {
	if len(history) >= 2*latest {
		history = history[:copy(history, history[len(history)-latest:])]
	}
	return append(history, value)
}

// convolve weighs a history by all lags but the shortest, for the cell after its last.
func convolve(weights, history []float64) float64 {
	weights = weights[:len(weights)-1]
	count := min(len(weights), len(history))
	return floats.Dot(weights[len(weights)-count:], history[len(history)-count:])
}

func last(values []float64) float64 { return values[len(values)-1] }

// past bounds what the start and the earlier cells add to an output on the next cell.
func (r *response) past(o int) interval.Interval {
	k := &r.kernels[o]
	radius := convolve(k.size, r.radius) + convolve(k.kick, r.kick) + entry(k.free, r.closed, k.freeTail)
	radius += entry(k.sagged, r.closed, k.saggedTail)
	return interval.Around(convolve(k.mean, r.centre), radius)
}

// output adds to the past what the next cell's own input does.
func (r *response) output(o int, past interval.Interval, now witness.Input) interval.Interval {
	k, m := &r.kernels[o], r.closed
	push, kick := now.Push.Hull(r.latest.Push), max(now.Kick, r.latest.Kick)
	firstKick := r.firstKick
	if m == 0 {
		firstKick = kick
	}
	radius := last(k.size)*push.Radius() + last(k.kick)*kick + entry(k.peak, m, k.peakTail)*firstKick
	radius += k.sizeTail*push.Hull(r.largest.Push).Size() + k.kickTail*max(kick, r.largest.Kick)
	radius += k.total*now.Rare.Rate + k.rise*now.Rare.Burst
	return past.Shift(last(k.mean) * push.Centre()).Widen(radius)
}

// record ends a cell.
func (r *response) record(now witness.Input) {
	if r.closed == 0 {
		r.firstKick = now.Kick
	}
	push := now.Push.Hull(r.latest.Push)
	r.centre = remember(r.centre, push.Centre(), r.lags)
	r.radius = remember(r.radius, push.Radius(), r.lags)
	r.kick = remember(r.kick, max(now.Kick, r.latest.Kick), r.lags)
	r.closed++
	r.latest = now
	r.largest = witness.Input{Push: r.largest.Push.Hull(now.Push), Kick: max(r.largest.Kick, now.Kick)}
}
