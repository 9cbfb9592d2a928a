package learner

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"pss_control/control"
	"pss_control/robot"
	"pss_control/trace"
)

const (
	validationShare = 0.3
	minWindows      = 3
	minSeconds      = 0.9
	// minTravel is how far some joint must move for the data to say anything, in rad or m.
	minTravel = 0.02
	// A network is tried when the parameters leave more than networkFloor of the torque
	// unexplained, and stays when it cuts the validation error to networkGain of theirs.
	networkFloor, networkGain = 2e-3, 0.8
	mostUnexplained           = 0.6
	// Windows double, up to widestWindow blocks, while the parameters leave more than roughMisfit
	// of the torque unexplained, and doubling cuts that to widerGain.
	widestWindow, roughMisfit, widerGain = 8, 0.05, 0.85
)

// Fit is a structured estimator, with what a report says about it.
type Fit struct {
	Estimator *control.Estimator
	// Rigid is the best parameters without a network, for the corrected URDF.
	Rigid robot.Parameters
	// Rejected says why the estimator is the URDF's model and not the fit, if it is.
	Rejected string
	// Window is the length of the triangular windows over which torque was averaged, in seconds.
	Window float64
	// Measured, Nominal and Learned are the torque of each validation window, at Time seconds into the data.
	Time                       []float64
	Measured, Nominal, Learned [][]float64
}

// FitStructured corrects the inertial and friction parameters, and adds a network
// for what remains if that helps. The newest data begin at sample newest,
// and their last 30% only validate.
func (l *Learner) FitStructured(ctx context.Context, data *trace.Data, newest int) (*Fit, error) {
	validateFrom := data.Samples - int(validationShare*float64(data.Samples-newest))
	if err := Enough(data); err != nil {
		return nil, err
	}
	period := data.Timing().Period
	delay, _ := data.Delay(period)
	windows := l.windows(data, period, delay)
	split, _ := slices.BinarySearchFunc(windows, validateFrom, func(w window, sample int) int { return w.sample - sample })
	train, check := windows[:max(split-2, 0)], windows[split:] // windows overlap, so two are dropped between
	if min(len(train), len(check)) < minWindows {
		return nil, fmt.Errorf("%w: the motion is broken into pieces that are too short", ErrNotEnoughData)
	}
	nominal := control.NewEstimator(l.Model)
	rigid := *nominal
	rigid.Parameters, rigid.Delay = l.consistent(l.moments(train, nil), train), delay
	// Noise and vibration in the regressor bias least squares toward a robot without mass. Longer windows average them out.
	for wide, wideCheck := train, check; wide[0].width < widestWindow && worstRatio(l.errors(&rigid, train), l.errors(nil, train)) > roughMisfit; {
		if wide, wideCheck = widen(wide), widen(wideCheck); len(wide) < len(train)/2 || len(wideCheck) < max(len(check)/2, minWindows) {
			break
		}
		wider := rigid
		wider.Parameters = l.consistent(l.moments(wide, nil), wide)
		if meanRatio(l.errors(&wider, wide), l.errors(&rigid, train)) < widerGain {
			rigid, train, check = wider, wide, wideCheck
		}
	}
	best := &rigid
	if floor := l.errors(nil, train); worstRatio(l.errors(best, train), floor) > networkFloor {
		full, err := l.withNetwork(ctx, rigid, train)
		if err != nil {
			return nil, err
		}
		if with, without := l.errors(full, check), l.errors(best, check); meanRatio(with, without) < networkGain && worstRatio(with, without) < 1 {
			best = full
		}
	}
	fit := &Fit{Rigid: rigid.Parameters, Window: 2 * blockSeconds * float64(train[0].width)}
	before := l.errors(nominal, check)
	if !(meanRatio(l.errors(&rigid, check), before) < 1) {
		fit.Rigid = l.Model.Nominal
	}
	// A fit that follows little of the torque's variation has shrunk the robot's mass, whatever its error.
	if share := floats.Norm(l.errors(best, train), 2) / variation(train); !(share < mostUnexplained) {
		fit.Rejected = "the motion explains too little of the torque's variation: the robot was hardly excited, or was pushed from outside"
	} else if !(meanRatio(l.errors(best, check), before) < 1) {
		fit.Rejected = "the fit is no better than the URDF on data that it did not see"
	}
	if fit.Rejected != "" {
		best, fit.Rigid = nominal, l.Model.Nominal
	}
	best.Validation, fit.Estimator = &control.Validation{Nominal: before, Learned: l.errors(best, check)}, best
	fit.Measured, fit.Nominal, fit.Learned = l.predict(nil, check), l.predict(nominal, check), l.predict(best, check)
	for _, w := range check {
		fit.Time = append(fit.Time, float64(w.sample)*period)
	}
	return fit, nil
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
		return fmt.Errorf("%w: no joint moves by as much as %g; record the robot moving through its range under varied torque", ErrNotEnoughData, minTravel)
	}
	return nil
}

// variation is the torque's standard deviation, pooled over the joints.
func variation(windows []window) (pooled float64) {
	torque := make([]float64, len(windows))
	for j := range windows[0].torque {
		for i, w := range windows {
			torque[i] = w.torque[j]
		}
		pooled = math.Hypot(pooled, stat.PopStdDev(torque, nil))
	}
	return pooled
}

func extent(windows []window) (low, high []float64) {
	low, high = slices.Clone(windows[0].position), slices.Clone(windows[0].position)
	for _, w := range windows {
		for j, q := range w.position {
			low[j], high[j] = min(low[j], q), max(high[j], q)
		}
	}
	return low, high
}

// predict returns each window's torque by an estimator, or the measured torque for nil.
func (l *Learner) predict(e *control.Estimator, windows []window) (torques [][]float64) {
	theta := l.Base.Of(e.Theta(l.Model))
	for _, w := range windows {
		torque := w.torque
		if e != nil {
			torque = make([]float64, len(w.torque))
			if robot.MulAdd(torque, 1, w.rows, theta); e.Residual != nil {
				e.Residual.Add(torque, w.position)
			}
		}
		torques = append(torques, torque)
	}
	return torques
}

// errors returns each joint's RMS prediction error, or its RMS torque for nil.
func (l *Learner) errors(e *control.Estimator, windows []window) []float64 {
	rms := make([]float64, len(l.Model.Joints))
	for i, predicted := range l.predict(e, windows) {
		for j, torque := range predicted {
			if e != nil {
				torque -= windows[i].torque[j]
			}
			rms[j] += torque * torque / float64(len(windows))
		}
	}
	for j, square := range rms {
		rms[j] = math.Sqrt(square)
	}
	return rms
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

// moments returns, for each joint, the weighted mean of z·zᵀ, where z is its
// regressor row, its torque, and then the window's features if there are any.
func (l *Learner) moments(windows []window, features *mat.Dense) (all []*mat.SymDense) {
	p, extra := len(l.Base.Columns), 0
	if features != nil {
		_, extra = features.Dims()
	}
	z := mat.NewDense(len(windows), p+1+extra, nil)
	for j := range l.Model.Joints {
		for i, w := range windows {
			row := z.RawRowView(i)
			copy(row, w.rows[j*p:(j+1)*p])
			if row[p] = w.torque[j]; features != nil {
				copy(row[p+1:], features.RawRowView(i))
			}
			for k := range row {
				row[k] *= w.weight[j]
			}
		}
		moment := &mat.SymDense{}
		moment.SymOuterK(1/float64(len(windows)), z.T())
		all = append(all, moment)
	}
	return all
}
