package learner

import (
	"gonum.org/v1/gonum/mat"

	"pss_control/control"
	"pss_control/robot"
	"pss_control/trace"
)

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
