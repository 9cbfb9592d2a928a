package learner

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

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
)

// Fit is a structured estimator, with what a report says about it.
type Fit struct {
	Estimator *control.Estimator
	// Rigid is the best parameters without a network, for the corrected URDF.
	Rigid robot.Parameters
	// KeptNominal means that the fit was no better than the URDF on the validation data.
	KeptNominal bool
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
	fit := &Fit{Rigid: rigid.Parameters}
	before := l.errors(nominal, check)
	if !(meanRatio(l.errors(&rigid, check), before) < 1) {
		fit.Rigid = l.Model.Nominal
	}
	if fit.KeptNominal = !(meanRatio(l.errors(best, check), before) < 1); fit.KeptNominal {
		best = nominal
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

// Excitation counts the base parameters that the data determine: the directions in
// which a change of a hundredth of the parameter's usual size shows above the misfit.
func (l *Learner) Excitation(data *trace.Data) (determined, total int) {
	total = len(l.Base.Columns)
	if Enough(data) != nil {
		return 0, total
	}
	windows := l.windows(data, data.Timing().Period, 0)
	if len(windows) < minWindows {
		return 0, total
	}
	moments := l.moments(windows, nil)
	misfit := l.errors(&control.Estimator{Parameters: l.consistent(moments, windows)}, windows)
	size, information := l.sizes(), mat.NewSymDense(total, nil)
	for j, moment := range moments {
		for a := range total {
			for b := a; b < total; b++ {
				information.SetSym(a, b, information.At(a, b)+moment.At(a, b)*size[a]*size[b]*independent(windows)/(misfit[j]*misfit[j]+1e-12))
			}
		}
	}
	var eigen mat.EigenSym
	if eigen.Factorize(information, false) {
		for _, value := range eigen.Values(nil) {
			if value > 100*100 {
				determined++
			}
		}
	}
	return determined, total
}

// sizes returns the usual size of each base parameter: what would take a whole effort limit at typical motion.
func (l *Learner) sizes() (size []float64) {
	m := l.Model
	for _, column := range l.Base.Columns {
		j := (column - m.Rotor(0)) / 3
		if column < m.Rotor(0) {
			j = m.Bodies[column/10].Joint
		}
		size = append(size, l.Settings.EffortLimit[j]/robot.Gravity)
	}
	return size
}
