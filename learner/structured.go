package learner

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"pss_control/control"
	"pss_control/robot"
	"pss_control/trace"
)

const (
	validationShare = 0.3
	minWindows      = 3
	minSeconds      = 0.9
	// Holes that take up less than about fewHoles of the time cost too few windows to matter.
	fewHoles = 0.05
	// minTravel is how far some joint must move for the data to say anything, in rad or m.
	minTravel = 0.02
	// A network is tried when the parameters leave more than networkFloor of the torque
	// unexplained, and stays when it cuts the validation error to networkGain of theirs,
	// and raises no joint's to networkLoss.
	networkFloor, networkGain, networkLoss = 2e-3, 0.8, 1.1
	// A fit that leaves more than mostUnexplained of the torque's variation is rejected.
	mostUnexplained = 0.6
	// Windows double, up to widestWindow blocks, while that cuts the misfit to noiseGain, which is more
	// than averaging does to white noise, or to widerGain if some joint also comes out heavier by that factor.
	widestWindow, noiseGain, widerGain, heavier = 8, 0.68, 0.85, 1.02
	// Once vibration has taken most of the mass, the misfit hardly falls at first. The joints then come out farHeavier.
	farHeavier = 1.25
)

// Fit is a structured estimator, with what a report says about it.
type Fit struct {
	Estimator *control.Estimator
	// URDF is the corrected description: the best fit without a network.
	URDF string
	// Written is each joint's validation error under that description. It is the estimator's, unless that has a network.
	Written []float64
	// Identified sets the numbers of URDF beside the given ones. It is nil if they are the same.
	Identified *Identified
	// Rejected says why the estimator is the URDF's model and not the fit, if it is.
	Rejected string
	// Window is the length of the windows over which torque was averaged, in seconds.
	Window float64
	// Measured, Nominal and Learned are the torque of each validation window, at Time seconds into the data.
	Time                       []float64
	Measured, Nominal, Learned [][]float64
}

// FitStructured corrects the inertial and friction parameters, and adds the joint terms, the latency
// and a network where they help. The newest data begin at sample newest,
// and their last 30% only validate.
func (l *Learner) FitStructured(ctx context.Context, data *trace.Data, newest int) (*Fit, error) {
	validateFrom := data.Samples - int(validationShare*float64(data.Samples-newest))
	if err := Enough(data); err != nil {
		return nil, err
	}
	m := spread(data, newest).settle()
	train, check := l.windows(m).split(validateFrom)
	if min(len(train.first), len(check.first)) < minWindows {
		return nil, fmt.Errorf("%w: the motion is broken into pieces that are too short", ErrNotEnoughData)
	}
	joints, check := l.fitJoints(train, check)
	if m.hole > fewHoles*m.tick {
		joints, check = joints.orInstants(check, spread(data, newest).trust(), validateFrom)
	}
	best := joints
	if worstRatio(joints.noise, joints.size) > networkFloor {
		full, err := joints.withNetwork(ctx)
		if err != nil {
			return nil, err
		}
		with, without := joints.hold(full.hypothesis, check).noise, joints.hold(joints.hypothesis, check).noise
		if meanRatio(with, without) < networkGain && worstRatio(with, without) < networkLoss {
			best = full
		}
		if joints.findSlowRipples() {
			joints.refit()
		}
	}
	return conclude(joints, best, check, data.Timing().Period), nil
}

// fitJoints fits all but the network. It returns the validation windows at the width that it chose.
func (l *Learner) fitJoints(train, check *windows) (*fitter, *windows) {
	f := l.fitRigid(train)
	f.refresh(f.noise)
	f.findLatency()
	f.findShapes()
	f.refit()
	f.refresh(f.noise)
	f.findLatency()
	f.solve()
	for f.blocks < widestWindow && len(f.kernel) > 1 {
		wide, wideCheck := f.widen(), check.widen()
		if len(wide.first) < max(len(f.first)/2, minWindows) || len(wideCheck.first) < max(len(check.first)/2, minWindows) {
			break
		}
		wider := l.newFitter(wide, f.hypothesis, nil)
		wider.refresh(f.noise)
		wider.solve()
		if !wider.sharperThan(f) {
			break
		}
		f, check = wider, wideCheck
	}
	f.refresh(f.noise)
	if f.blocks > 1 {
		f.findLatency()
	}
	f.findShapes()
	f.refit()
	f.refresh(f.noise)
	f.refit()
	return f, check
}

// orInstants fits single ticks, which avoids every torque that was lost,
// and returns that fit if the data are exact enough for it.
func (f *fitter) orInstants(check *windows, exact *motion, validateFrom int) (*fitter, *windows) {
	const fewest, hopeless, clearly = 100, 4, 0.5
	train, instantCheck := f.instants(exact).split(validateFrom)
	if min(len(train.first), len(instantCheck.first)) < fewest {
		return f, check
	}
	if meanRatio(f.fitRigid(train).noise, f.noise) > hopeless {
		return f, check
	}
	instant, _ := f.fitJoints(train, instantCheck)
	if meanRatio(instant.noise, f.noise) > clearly {
		return f, check
	}
	return instant, instantCheck
}

// sharperThan reports whether these longer windows average out something that matters. Noise and
// vibration in the regressor bias least squares toward a robot without mass.
func (f *fitter) sharperThan(narrow *fitter) bool {
	left := meanRatio(f.noise, narrow.noise)
	switch {
	case worstRatio(narrow.noise, narrow.size) < networkFloor:
		return false
	case left < noiseGain || left < 1 && meanRatio(f.inertias(), narrow.inertias()) > farHeavier:
		return true
	}
	return left < widerGain && worstRatio(f.inertias(), narrow.inertias()) > heavier
}

// inertias is the diagonal of the mass matrix in the middle of the data.
func (f *fitter) inertias() (diagonal []float64) {
	for _, row := range f.inertiaRows() {
		diagonal = append(diagonal, floats.Dot(row, f.theta))
	}
	return diagonal
}

// inertiaRows returns the rows whose products with θ are the inertias.
func (f *fitter) inertiaRows() (rows [][]float64) {
	n, width, d := len(f.joints), len(f.theta), robot.NewDynamics(f.Model)
	middle, still := make([]float64, n), make([]float64, n)
	for j := range n {
		middle[j] = stat.Mean(f.joints[j].position, nil)
	}
	d.Pose(middle)
	weight, pushed := make([]float64, n*width), make([]float64, n*width)
	d.Regressor(still, still, weight)
	for j := range n {
		d.Regressor(still, only(j, n), pushed)
		rows = append(rows, floats.SubTo(make([]float64, width), pushed[j*width:][:width], weight[j*width:][:width]))
	}
	return rows
}

// hold measures a hypothesis on other windows, weighted as this fit weighs its own.
func (f *fitter) hold(h hypothesis, w *windows) *fitter {
	held := f.newFitter(w, h, nil)
	for j := range held.tables {
		held.weigh(j, f.breakaway(j), f.noise[j])
	}
	held.measure()
	return held
}

// conclude holds the best fit, and the one without a network, against the URDF on the validation windows.
func conclude(joints, best *fitter, check *windows, period float64) *Fit {
	nominal := joints.hold(joints.assuming(joints.Model.Stated(), nil, check.tick), check)
	learned, written := joints.hold(best.hypothesis, check), joints.hold(joints.hypothesis, check)
	fit := &Fit{Window: float64(len(check.kernel)) * check.tick}
	// A fit that follows little of the torque's variation has shrunk the robot's mass, whatever its error.
	if !(floats.Norm(best.noise, 2) < mostUnexplained*best.variation()) {
		fit.Rejected = "the motion explains too little of the torque's variation: " +
			"the robot was hardly excited, or was pushed from outside"
	} else if !(meanRatio(learned.noise, nominal.noise) < 1) {
		fit.Rejected = "the fit is no better than the URDF on data that it did not see"
	}
	if fit.Rejected != "" {
		learned = nominal
	}
	if fit.Rejected != "" || !(meanRatio(written.noise, nominal.noise) < 1) {
		written = nominal
	} else {
		fit.Identified = joints.identified()
	}
	fit.Estimator = learned.estimator()
	fit.URDF = joints.Model.Describe(written.values())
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
	return fit
}

// predictions returns each window's predicted torques, and each joint's RMS error over all windows alike.
func (f *fitter) predictions() (torques [][]float64, errors []float64) {
	torques = make([][]float64, len(f.first))
	for j, misses := range f.misses() {
		errors = append(errors, rootMeanSquare(misses))
		for i, torque := range f.measured(j) {
			torques[i] = append(torques[i], torque+misses[i])
		}
	}
	return torques, errors
}

// Enough returns ErrNotEnoughData, with the reason, for data that are too short or too still.
func Enough(data *trace.Data) error {
	var duration, travel float64
	for s := range data.All() {
		duration += max(s.Time(s.Len()-1)-2*blockSeconds, 0)
		for k := 0; k < s.Len() && travel < minTravel; k++ {
			travel = max(travel, floats.Distance(s.Position(k), s.Position(0), math.Inf(1)))
		}
	}
	switch {
	case duration < minSeconds:
		return fmt.Errorf("%w: %.2f s of unbroken motion; record at least a few seconds", ErrNotEnoughData, duration)
	case travel < minTravel:
		return fmt.Errorf("%w: no joint moves by as much as %g; "+
			"record the robot moving through its range under varied torque", ErrNotEnoughData, minTravel)
	}
	return nil
}

// variation is the torque's standard deviation, pooled over the joints.
func (f *fitter) variation() (pooled float64) {
	for j := range f.tables {
		pooled = math.Hypot(pooled, stat.PopStdDev(f.measured(j), nil))
	}
	return pooled
}

func meanRatio(a, b []float64) (mean float64) {
	for j := range a {
		mean += (a[j] + 1e-12) / (b[j] + 1e-12) / float64(len(a))
	}
	return mean
}

func worstRatio(a, b []float64) (worst float64) {
	for j := range a {
		worst = max(worst, (a[j]+1e-12)/(b[j]+1e-12))
	}
	return worst
}
