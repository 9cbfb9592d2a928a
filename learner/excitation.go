package learner

import (
	"gonum.org/v1/gonum/mat"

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
	w := l.windows(resample(data))
	if len(w.first) < minWindows {
		return 0, total
	}
	f := l.fitRigid(w)
	size, information := l.sizes(), mat.NewSymDense(total, nil)
	for j, t := range f.tables {
		for a := range total {
			for b := a; b < total; b++ {
				information.SetSym(a, b, information.At(a, b)+t.moment.At(a, b)*size[a]*size[b]/f.variance(j))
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
