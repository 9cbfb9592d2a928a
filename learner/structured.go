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
	// Written is each joint's validation error without a network. Like all that concerns
	// validation, it is that of the fit which had not yet seen those windows.
	Written []float64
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
// and their last 30% validate a fit to the rest. If that passes, the result is fitted to all the data.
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
	if joints.leavesMuch() {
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
	fit, describable := validate(joints, best, check, data.Timing().Period)
	if fit.Rejected != "" {
		return fit, nil
	}
	joints, best, err := joints.onAllData(ctx, best.network != nil)
	if err != nil {
		return nil, err
	}
	validation := fit.Estimator.Validation
	fit.Estimator = best.estimator()
	fit.Estimator.Validation = validation
	if describable {
		fit.URDF, fit.Estimator.Identified = l.Model.Describe(joints.values()), joints.identified()
	}
	return fit, nil
}

func (f *fitter) leavesMuch() bool { return worstRatio(f.noise, f.size) > networkFloor }

// onAllData repeats the fit with the validation windows included. Best has a network if one is wanted.
func (f *fitter) onAllData(ctx context.Context, networked bool) (joints, best *fitter, err error) {
	joints = f.newFitter(f.rejoined(), f.hypothesis, nil)
	joints.solveUnwarily(f.noise)
	joints.reweigh()
	joints.refresh(joints.noise)
	joints.findShapes()
	joints.refit()
	best = joints
	if networked {
		best, err = joints.withNetwork(ctx)
		if err != nil {
			return nil, nil, err
		}
	}
	if joints.leavesMuch() && joints.findSlowRipples() {
		joints.refit()
	}
	joints.refresh(joints.noise)
	joints.refit()
	return joints, best, nil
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

// orInstants fits single ticks, which avoids every torque that was lost or badly guessed,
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

func meanRatio(a, b []float64) (mean float64) {
	for j := range a {
		mean += (a[j] + negligible) / (b[j] + negligible) / float64(len(a))
	}
	return mean
}

func worstRatio(a, b []float64) (worst float64) {
	for j := range a {
		worst = max(worst, (a[j]+negligible)/(b[j]+negligible))
	}
	return worst
}
