package learner

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/control"
	"pss_control/robot"
)

const (
	// A term is expected to reach termShare of the joint's torque, and a pure number to reach largestGain.
	termShare, largestGain = 0.3, 0.1
	// Over a short range, large harmonics can cancel each other and then run wild outside it.
	// So one is expected to reach only harmonicSize times the misfit.
	harmonicSize = 2
	// A window's error from friction that may be holding is taken as doubtFactor times its bound,
	// since such errors have one sign for long and do not average out.
	doubtFactor = 3
	// These keep quotients finite where a joint's torque, or a term, is zero throughout. No sensor resolves them.
	leastNoise, leastTermSize = 1e-9, 1e-9
)

// hypothesis is all that the learner believes about the robot.
type hypothesis struct {
	theta   robot.Parameters
	drives  []robot.Drive
	late    latency
	network *control.Network
	solved  bool // theta is no longer the URDF's
	// forNetwork leaves all that varies slowly with position to a network.
	forNetwork bool
	// kept says for each joint which terms are fitted.
	kept [][len(robot.Terms)]bool
}

// fitter fits a hypothesis to windows, or holds one against them. The terms depend on the load
// and the weights on the friction, so each round of refresh and solve starts from the previous one.
type fitter struct {
	*Learner
	*windows
	hypothesis
	tables []*table
	// outputs holds each joint's coefficients of the features, if the tables have any.
	outputs   [][]float64
	remainder []float64 // each joint's misfit without the features
	// noise and size are each joint's weighted RMS misfit and torque.
	noise, size []float64
	// termSize is each term's greatest value in the data.
	termSize [][len(robot.Terms)]float64
}

// plain is the hypothesis of the URDF's parameters and nothing else.
func (l *Learner) plain() hypothesis {
	n := len(l.Model.Joints)
	return hypothesis{theta: l.Model.Nominal, drives: make([]robot.Drive, n), kept: make([][len(robot.Terms)]bool, n)}
}

// assuming is the hypothesis of given values and a network, which may be nil.
func (l *Learner) assuming(v robot.Values, network *control.Network, tick float64) hypothesis {
	h := l.plain()
	h.theta, h.network, h.late = v.Theta, network, latency{v.Delay / tick, v.Lag / tick}
	copy(h.drives, v.Drives)
	return h
}

func (l *Learner) newFitter(w *windows, h hypothesis, features *mat.Dense) *fitter {
	n := len(l.Model.Joints)
	h.drives, h.kept = slices.Clone(h.drives), slices.Clone(h.kept)
	f := &fitter{
		Learner: l, windows: w, hypothesis: h, outputs: make([][]float64, n),
		noise: make([]float64, n), size: make([]float64, n), termSize: make([][len(robot.Terms)]float64, n),
	}
	for _, rigid := range w.rigid {
		f.tables = append(f.tables, newTable(rigid, features))
	}
	f.setLatency(h.late)
	for j := range f.tables {
		f.setTerms(j, func(int) bool { return true })
	}
	return f
}

// misses returns by how much the hypothesis exceeds each joint's torque in each window.
func (f *fitter) misses() [][]float64 {
	misses, base := make([][]float64, len(f.tables)), f.Base.Of(f.theta)
	for j, t := range f.tables {
		misses[j] = t.times(slices.Concat(base, []float64{-1}, f.drives[j].Weights[:], f.outputs[j]))
	}
	if f.network == nil {
		return misses
	}
	torque := make([]float64, len(f.tables))
	for i, position := range f.positions() {
		clear(torque)
		f.network.Add(torque, position)
		for j := range misses {
			misses[j][i] += torque[j]
		}
	}
	return misses
}

// measured returns joint j's torque in each window.
func (f *fitter) measured(j int) []float64 {
	return mat.Col(nil, f.tables[j].torqueColumn(), f.tables[j].rows)
}

// measure updates noise and size, and returns noise.
func (f *fitter) measure() []float64 {
	for j, misses := range f.misses() {
		t := f.tables[j]
		f.size[j] = t.rms(f.measured(j))
		t.floor = max(noiseFloor*f.size[j], leastNoise)
		f.noise[j] = t.rms(misses)
	}
	return f.noise
}

// weigh lowers the weight of the windows in which friction of that size may be holding joint j, or its torque is a guess.
func (f *fitter) weigh(j int, friction, noise float64) {
	t := f.tables[j]
	guesses := make([]float64, len(t.weight))
	f.acting(guesses, f.joints[j].guess, f.late)
	f.average(t.weight, f.joints[j].doubt)
	for i, doubt := range t.weight {
		uncertain := math.Hypot(doubtFactor*doubt*friction, guesses[i])
		t.weight[i] = 1 / math.Hypot(1, uncertain/max(noise, t.floor, leastNoise))
	}
}

// breakaway is the most friction that holds joint j at rest, under a usual load.
func (f *fitter) breakaway(j int) float64 {
	coulomb := f.theta[f.Model.Coulomb(j)]
	return max(coulomb, coulomb+f.drives[j].Sum(robot.Friction, robot.JointMotion{Load: f.size[j]}))
}

// solveUnwarily fits without discounting pushes, so that what is new in the windows is not taken for one.
func (f *fitter) solveUnwarily(noise []float64) {
	for j, t := range f.tables {
		f.weigh(j, f.breakaway(j), noise[j])
		t.moment = t.sum(0, len(t.weight))
	}
	f.measure()
	f.solve()
}

// refresh brings the weights and the moments up to date with the hypothesis, given each joint's misfit.
func (f *fitter) refresh(noise []float64) {
	for j, t := range f.tables {
		t.moment = nil
		f.setTerms(j, func(term int) bool { return robot.Terms[term].Uses&robot.UsesLoad != 0 })
		f.weigh(j, f.breakaway(j), noise[j])
	}
	for j, misses := range f.misses() {
		f.discountPushes(j, misses)
		f.tables[j].moment = f.tables[j].sum(0, len(misses))
	}
	f.measure()
}

// expected is the standard deviation of a term's weight before any data.
func (f *fitter) expected(j, term int) float64 {
	deviation := termShare * (f.size[j] + f.tables[j].floor) / (f.termSize[j][term] + leastTermSize)
	if robot.Terms[term].Unit == "1" {
		return min(deviation, largestGain)
	}
	if isHarmonic(&robot.Terms[term]) {
		return min(deviation, harmonicSize*max(f.noise[j], f.tables[j].floor))
	}
	return deviation
}

// variance is the square of joint j's misfit, as it enters a moment's information.
func (f *fitter) variance(j int) float64 {
	noise := max(f.noise[j], f.tables[j].floor)
	return noise * noise / f.independent()
}

// featureRidge is the prior on a feature's coefficient for joint j.
func (f *fitter) featureRidge(j int) float64 {
	const least = 1e-7 // makes least squares prefer a parameter to the network where both would do
	expected := f.remainder[j]
	return max(f.variance(j)/(expected*expected), least)
}

// solve fits the parameters, the kept terms and the features' coefficients.
func (f *fitter) solve() {
	p := len(f.Base.Columns)
	reduced, imitations := make([]*mat.SymDense, len(f.tables)), make([][][]float64, len(f.tables))
	columns, shares := make([][]int, len(f.tables)), make([]float64, len(f.tables))
	for j, t := range f.tables {
		var ridge []float64
		for term, kept := range f.kept[j] {
			if kept {
				expected := f.expected(j, term)
				columns[j], ridge = append(columns[j], t.termColumn(term)), append(ridge, f.variance(j)/(expected*expected))
			}
		}
		for c := t.featureColumn(0); c < t.width(); c++ {
			columns[j], ridge = append(columns[j], c), append(ridge, f.featureRidge(j))
		}
		reduced[j], imitations[j] = eliminate(t.moment, upTo(0, p+1), columns[j], ridge)
		shares[j] = floats.Dot(t.weight, t.weight) / float64(len(t.weight))
	}
	f.theta, f.solved = f.consistent(reduced, shares), true
	known := append(f.Base.Of(f.theta), -1)
	for j, t := range f.tables {
		coefficients := make([]float64, t.width())
		for a, imitation := range imitations[j] {
			for k, column := range columns[j] {
				coefficients[column] -= known[a] * imitation[k]
			}
		}
		copy(f.drives[j].Weights[:], coefficients[t.termColumn(0):])
		f.outputs[j] = coefficients[t.featureColumn(0):]
	}
	f.measure()
}

// fitRigid fits the parameters alone, knowing nothing yet of the friction.
func (l *Learner) fitRigid(w *windows) *fitter {
	const noiseShare, frictionOverNoise = 0.01, 10 // guesses for the first weights
	f := l.newFitter(w, l.plain(), nil)
	for j, t := range f.tables {
		noise := noiseShare * rootMeanSquare(f.measured(j))
		f.weigh(j, frictionOverNoise*noise, noise)
		t.moment = t.sum(0, len(t.weight))
	}
	f.measure()
	f.solve()
	if f.guessesSteps() {
		f.reweigh()
	}
	return f
}

// values returns the hypothesis without its network. A torque that trails the motion
// is no delay, and neither is one that the timing of lost torques could account for.
func (f *fitter) values() robot.Values {
	v := robot.Values{Theta: slices.Clone(f.theta), Drives: robot.Trim(f.drives)}
	if (f.late.delay+f.late.lag)*f.tick > f.hole/2 || len(f.kernel) == 1 && !f.blind {
		v.Delay, v.Lag = max(f.late.delay, 0)*f.tick, f.late.lag*f.tick
	}
	return v
}

// estimator returns the hypothesis as a controller takes it.
func (f *fitter) estimator() *control.Estimator {
	e, v := control.NewEstimator(f.Model), f.values()
	e.Parameters, e.Drives, e.Delay, e.Lag, e.Residual = v.Theta, v.Drives, v.Delay, v.Lag, f.network
	return e
}
