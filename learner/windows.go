package learner

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/robot"
)

// blockSeconds is half of the shortest window. It resolves a 20 ms dither and averages the sensors' noise.
const blockSeconds = 0.02

func blockTicks(tick float64) int { return max(int(math.Round(blockSeconds/tick)), 2) }

// windows is the dynamics averaged under a smooth weight, again and again along the motion.
// It comes from the balance of momentum, so that no acceleration is needed.
type windows struct {
	*motion
	kernel []float64 // the weight of each tick in a window; they add up to 1
	stride int       // ticks from one window to the next, within a stretch
	blocks int       // half a window's length
	first  []int     // each window's first tick
	// rigid holds, for each joint, a row of the base regressor for each window.
	rigid []*mat.Dense
	// unsplit holds the shortest windows of all the data, if these come from a part of them.
	unsplit *windows
}

// windows averages the dynamics under raised cosines that overlap by half.
func (l *Learner) windows(m *motion) *windows {
	block := blockTicks(m.tick)
	w := &windows{motion: m, kernel: make([]float64, 2*block), stride: block, blocks: 1}
	for k := range w.kernel {
		w.kernel[k] = (1 - math.Cos(math.Pi*(float64(k)+0.5)/float64(block))) / float64(2*block)
	}
	return l.lay(w, func(int) bool { return true })
}

// instants returns windows of a single tick, where the command is known. They need an exact velocity.
func (l *Learner) instants(m *motion) *windows {
	w := &windows{motion: m, kernel: []float64{1}, stride: 1, blocks: 1}
	const most, burst = 12_000, 8
	every := 1 + len(m.sample)/most
	return l.lay(w, func(tick int) bool {
		return tick/burst%every == 0 && !slices.ContainsFunc(m.joints, func(t track) bool { return t.guess[tick] > tiny })
	})
}

// lay places windows at the wanted ticks of their stride, and fills in their rows.
func (l *Learner) lay(w *windows, wanted func(tick int) bool) *windows {
	for _, s := range w.stretches {
		for first := s.from + w.latestTicks(); first+len(w.kernel)+earliestTicks < s.to; first += w.stride {
			if wanted(first) {
				w.first = append(w.first, first)
			}
		}
	}
	if len(w.first) == 0 {
		return w
	}
	for range w.joints {
		w.rigid = append(w.rigid, mat.NewDense(len(w.first), len(l.Base.Columns), nil))
	}
	balance, from := robot.NewBalance(l.Model), 0
	for i := range w.first {
		if i+1 == len(w.first) || w.first[i+1] != w.first[i]+w.stride {
			l.balance(balance, w.part(from, i+1))
			from = i + 1
		}
	}
	coulomb := make([]float64, len(w.first))
	for j, rows := range w.rigid {
		w.average(coulomb, w.joints[j].slide)
		rows.SetCol(slices.Index(l.Base.Columns, l.Model.Coulomb(j)), coulomb)
	}
	return w
}

// balance fills in the rows of windows that follow each other without a break. It sums by parts:
// the weighted change of momentum is minus the momentum times the change of the weight.
func (l *Learner) balance(balance *robot.Balance, w *windows) {
	n, width, last := len(w.joints), len(l.Model.Nominal), len(w.first)-1
	change := append(slices.Clone(w.kernel), 0)
	floats.Sub(change[1:], w.kernel)
	q, v := make([]float64, n), make([]float64, n)
	full, picked := make([]float64, n*width), make([]float64, len(l.Base.Columns))
	for k := range last*w.stride + len(change) {
		for j := range w.joints {
			q[j], v[j] = w.joints[j].position[w.first[0]+k], w.joints[j].velocity[w.first[0]+k]
		}
		if k == 0 {
			balance.Start(q, v)
		} else {
			balance.Step(w.tick, q, v)
		}
		clear(full)
		balance.AddRows(full, 1)
		for j, rows := range w.rigid {
			l.Base.Pick(picked, full[j*width:])
			for i := min(k/w.stride, last); i >= 0 && k-i*w.stride < len(change); i-- {
				floats.AddScaled(rows.RawRowView(i), -change[k-i*w.stride]/w.tick, picked)
			}
		}
	}
}

// average writes each window's mean of a signal that has a value for each tick.
func (w *windows) average(means, signal []float64) {
	for i, first := range w.first {
		means[i] = floats.Dot(w.kernel, signal[first:first+len(w.kernel)])
	}
}

// middle is the tick at the middle of window i.
func (w *windows) middle(i int) int { return w.first[i] + len(w.kernel)/2 }

// positions returns each window's mean position.
func (w *windows) positions() [][]float64 {
	positions, means := make([][]float64, len(w.first)), make([]float64, len(w.first))
	for j := range w.joints {
		w.average(means, w.joints[j].place)
		for i, mean := range means {
			positions[i] = append(positions[i], mean)
		}
	}
	return positions
}

// independent is how many of the windows count as independent: model error is correlated over time.
func (w *windows) independent() float64 { return float64(len(w.first)) / float64(3+w.blocks) }

// split returns the windows that end before a sample of the data, and those that begin at it or later.
func (w *windows) split(sample int) (before, after *windows) {
	tick, _ := slices.BinarySearch(w.sample, sample)
	end, _ := slices.BinarySearch(w.first, tick-len(w.kernel))
	start, _ := slices.BinarySearch(w.first, tick)
	before, after = w.part(0, end), w.part(start, len(w.first))
	before.unsplit, after.unsplit = w, w
	return before, after
}

// rejoined returns windows of the same length over all the data from which these were split.
func (w *windows) rejoined() *windows {
	all := w.unsplit
	for all.blocks < w.blocks {
		all = all.widen()
	}
	return all
}

func (w *windows) part(from, to int) *windows {
	part := &windows{motion: w.motion, kernel: w.kernel, stride: w.stride, blocks: w.blocks, first: w.first[from:to]}
	for j := 0; j < len(w.rigid) && from < to; j++ {
		_, p := w.rigid[j].Dims()
		part.rigid = append(part.rigid, w.rigid[j].Slice(from, to, 0, p).(*mat.Dense))
	}
	return part
}

// widen returns windows of twice the length, each from three that overlap.
func (w *windows) widen() *windows {
	shares, shift := []float64{0.25, 0.5, 0.25}, len(w.kernel)/2
	wider := &windows{motion: w.motion, kernel: make([]float64, 2*len(w.kernel)), stride: w.stride, blocks: 2 * w.blocks}
	wider.unsplit = w.unsplit
	for k, share := range shares {
		floats.AddScaled(wider.kernel[k*shift:][:len(w.kernel)], share, w.kernel)
	}
	var starts []int
	for i, first := range w.first {
		last := i + 2*w.blocks
		if last < len(w.first) && w.first[last] == first+2*shift {
			starts, wider.first = append(starts, i), append(wider.first, first)
		}
	}
	for j := 0; j < len(w.rigid) && len(starts) > 0; j++ {
		_, p := w.rigid[j].Dims()
		rows := mat.NewDense(len(starts), p, nil)
		for i, start := range starts {
			for k, share := range shares {
				floats.AddScaled(rows.RawRowView(i), share, w.rigid[j].RawRowView(start+k*w.blocks))
			}
		}
		wider.rigid = append(wider.rigid, rows)
	}
	return wider
}
