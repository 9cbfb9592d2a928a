package trace

import (
	"slices"

	"gonum.org/v1/gonum/mat"
)

const (
	// delayCandidates lie a quarter of a period apart, from zero.
	delayCandidates = 33
	// delayWindow samples are long enough to rise above noise, and short enough to cancel gravity.
	delayWindow = 8
	// leastExplained is the share of the velocity's changes that the torque must explain.
	leastExplained = 0.5
	// leastContrast is how much more of that share the best delay must explain than the worst. A smooth torque
	// looks alike at every delay, and friction or gravity then shift the best one anywhere.
	leastContrast = 0.1
	// delayAgreement is how many candidates apart two halves of the data may put the delay.
	delayAgreement = 2
)

// Delay estimates how long after its state a command acts, without a model: quick
// changes of velocity follow quick changes of torque by that long. It reports
// false unless the data show one delay clearly, and two halves of them agree on it.
func (d *Data) Delay(period float64) (seconds float64, known bool) {
	halves, rows := d.delayMoments(period)
	if rows < 20*d.Joints {
		return 0, false
	}
	var misfits [3][delayCandidates]float64 // of each half, and of the whole
	whole := mat.NewSymDense(2*d.Joints, nil)
	for i := range delayCandidates {
		whole.AddSym(halves[0][i], halves[1][i])
		for part, moments := range []*mat.SymDense{halves[0][i], halves[1][i], whole} {
			misfits[part][i] = unexplained(moments, d.Joints)
		}
	}
	var best [3]int
	for part := range best {
		best[part] = slices.Index(misfits[part][:], slices.Min(misfits[part][:]))
	}
	least, most := slices.Min(misfits[2][:]), slices.Max(misfits[2][:])
	shown := least < 1-leastExplained && most-least > leastContrast
	inside := best[2] < delayCandidates-1 // at the end of the search, the best may lie anywhere beyond
	if !shown || !inside || slices.Max(best[:])-slices.Min(best[:]) > delayAgreement {
		return 0, false
	}
	return float64(best[2]) * period / 4, true
}

// delayMoments returns each candidate's moments of the changes of torque and then of velocity,
// for two interleaved halves of the data.
func (d *Data) delayMoments(period float64) (halves [2][delayCandidates]*mat.SymDense, rows int) {
	const (
		rowsPerTurn = 16 // long enough that one step in torque falls into one half
		mostRows    = 1500
	)
	n := d.Joints
	for i := range delayCandidates {
		halves[0][i], halves[1][i] = mat.NewSymDense(2*n, nil), mat.NewSymDense(2*n, nil)
	}
	stride := (delayWindow - 1) * (1 + min(d.Samples, surveySamples/2)/(mostRows*delayWindow))
	var impulse Impulse
	row := make([]float64, 2*n)
	for s := range d.Spread(surveySamples / 2) {
		impulse.Reset(s)
		for k := s.After(delayCandidates*period/4) + delayWindow; k+delayWindow < s.Len(); k += stride {
			from, to := k-delayWindow, k+delayWindow
			before, after := 1/(s.Time(k)-s.Time(from)), 1/(s.Time(to)-s.Time(k))
			for j, v := range s.Velocity(k) {
				row[n+j] = after*(s.Velocity(to)[j]-v) - before*(v-s.Velocity(from)[j])
			}
			for i, moments := range halves[rows/rowsPerTurn%2] {
				delay := float64(i) * period / 4
				clear(row[:n])
				impulse.Add(row, after, to, delay)
				impulse.Add(row, -after-before, k, delay)
				impulse.Add(row, before, from, delay)
				addMoments(moments, row)
			}
			rows++
		}
	}
	return halves, rows
}

// addMoments adds the products that unexplained reads: all with a torque, and each velocity's square.
func addMoments(moments *mat.SymDense, row []float64) {
	data, width := moments.RawSymmetric().Data, len(row)
	for i, x := range row[:width/2] {
		sums := data[i*width+i : (i+1)*width]
		for k, y := range row[i:] {
			sums[k] += x * y
		}
		j := width/2 + i
		data[j*width+j] += row[j] * row[j]
	}
}

// unexplained is the mean share of the last n variables that least squares on the first n leaves over.
func unexplained(moments *mat.SymDense, n int) (share float64) {
	var factor mat.Cholesky
	if !factor.Factorize(moments.SliceSym(0, n)) {
		return 1
	}
	cross, weights := mat.NewVecDense(n, nil), mat.NewVecDense(n, nil)
	for j := n; j < 2*n; j++ {
		for i := range n {
			cross.SetVec(i, moments.At(i, j))
		}
		if factor.SolveVecTo(weights, cross) != nil || moments.At(j, j) == 0 {
			return 1
		}
		share += (1 - mat.Dot(cross, weights)/moments.At(j, j)) / float64(n)
	}
	return share
}
