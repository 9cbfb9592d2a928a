package learner

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"pss_control/control"
)

const (
	// A fit that leaves more than mostUnexplained of the torque's variation is rejected.
	mostUnexplained = 0.6
	// A torque is idle if it varies by less than idleShare, both of its size and of what the URDF needs for the motion.
	idleShare = 0.05
)

// hold measures a hypothesis on other windows, weighted as this fit weighs its own.
func (f *fitter) hold(h hypothesis, w *windows) *fitter {
	held := f.newFitter(w, h, nil)
	for j := range held.tables {
		held.weigh(j, f.breakaway(j), f.noise[j])
	}
	held.measure()
	return held
}

// validate holds the best fit, and the one without a network, against the URDF on the validation windows.
// It returns a Fit of the URDF's own model, and whether the one without a network is better than that.
func validate(joints, best *fitter, check *windows, period float64) (fit *Fit, describable bool) {
	nominal := joints.hold(joints.assuming(joints.Model.Stated(), nil, check.tick), check)
	learned, written := joints.hold(best.hypothesis, check), joints.hold(joints.hypothesis, check)
	discountSharedPushes(nominal, learned, written)
	fit = &Fit{Window: float64(len(check.kernel)) * check.tick}
	// A fit that follows little of the torque's variation has shrunk the robot's mass, whatever its error.
	if !(floats.Norm(best.noise, 2) < mostUnexplained*best.variation()) || joints.idle() {
		fit.Rejected = "the motion explains too little of the torque's variation: " +
			"the robot was hardly excited, or was pushed from outside"
	} else if !(meanRatio(learned.noise, nominal.noise) < 1) {
		fit.Rejected = "the fit is no better than the URDF on data that it did not see"
	}
	if fit.Rejected != "" {
		learned = nominal
	}
	describable = fit.Rejected == "" && meanRatio(written.noise, nominal.noise) < 1
	if !describable {
		written = nominal
	}
	fit.Estimator = nominal.estimator()
	fit.URDF = joints.Model.Describe(nominal.values())
	validation := &control.Validation{}
	fit.Estimator.Validation = validation
	for i := range check.first {
		fit.Time = append(fit.Time, float64(check.sample[check.middle(i)])*period)
	}
	_, fit.Written = written.predictions()
	fit.Nominal, validation.Nominal = nominal.predictions()
	fit.Learned, validation.Learned = learned.predictions()
	fit.Measured = make([][]float64, len(check.first))
	for j := range learned.tables {
		for i, torque := range learned.measured(j) {
			fit.Measured[i] = append(fit.Measured[i], torque)
		}
	}
	return fit, describable
}

// predictions returns each window's predicted torques, and each joint's RMS error over all windows alike.
func (f *fitter) predictions() (torques [][]float64, errors []float64) {
	torques = make([][]float64, len(f.first))
	for j, misses := range f.misses() {
		errors = append(errors, rootMeanSquare(misses))
		if f.guessesSteps() {
			errors[j] = f.tables[j].rms(misses) // the rest is the guesses' error
		}
		for i, torque := range f.measured(j) {
			torques[i] = append(torques[i], torque+misses[i])
		}
	}
	return torques, errors
}

// idle reports whether the robot moved under a nearly constant torque, which only one without mass would do by itself.
func (f *fitter) idle() bool {
	variation := f.variation()
	if variation >= idleShare*floats.Norm(f.size, 2) {
		return false
	}
	var needed float64
	for j, misses := range f.hold(f.assuming(f.Model.Stated(), nil, f.tick), f.windows).misses() {
		needed = math.Hypot(needed, stat.PopStdDev(misses, f.tables[j].counts()))
	}
	return variation < idleShare*needed
}

// variation is the torque's standard deviation in the windows that count, pooled over the joints.
func (f *fitter) variation() (pooled float64) {
	for j, t := range f.tables {
		pooled = math.Hypot(pooled, stat.PopStdDev(f.measured(j), t.counts()))
	}
	return pooled
}
