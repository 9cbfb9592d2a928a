package measured

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"pss_control/control"
	"pss_control/trace"
)

// Chatter is the torque with which a feedback would answer the quick motion that the model does not explain, times Factor.
// A window's unexplained acceleration times half its half-width is the speed of that motion, which the filter follows
// as far as it can.
func (r *Robot) Chatter(data *trace.Data, part Part, law *control.Law) []float64 {
	n := data.Joints
	chatter, unexplained, feedback := make([]float64, n), make([]float64, n), make([]float64, n)
	r.scan(data, part, halfWidths[:r.long()], func(w *window) {
		mass, inverse := w.centre.mass, w.centre.inverse
		if inverse == nil {
			return
		}
		for j, residual := range w.residual {
			unexplained[j] = math.Copysign(max(math.Abs(residual)-w.doubt[j], 0), residual)
		}
		half := (w.early + w.late) / 2
		for j := range n {
			move := floats.Dot(inverse[j*n:(j+1)*n], unexplained) * half * half / 2
			feedback[j] = move * (law.Kp[j]/2 + law.Kd[j]/max(half, law.Filter[j]))
			if law.Filter[j] == 0 {
				feedback[j] += math.Copysign(law.Kd[j]*w.centre.velocityError[j], move)
			}
		}
		for j := range n {
			chatter[j] = max(chatter[j], Factor*math.Abs(floats.Dot(mass[j*n:(j+1)*n], feedback)))
		}
	})
	return chatter
}

// Reserve is the most by which a command differed from the model's torque for the smoothed motion, times Factor.
// It is what a controller spends on dry friction and on feedback, so the data must be that controller's.
func (r *Robot) Reserve(data *trace.Data, part Part) []float64 {
	reserve := make([]float64, data.Joints)
	for s := range data.All() {
		if !part.touches(s) {
			continue
		}
		nodes := r.nodes(s)
		for i := 1; i+1 < len(nodes); i++ {
			for sample := nodes[i].sample; sample < nodes[i+1].sample && part(sample); sample++ {
				for j, command := range s.Effort(sample - s.Offset) {
					reserve[j] = max(reserve[j], Factor*math.Abs(command-nodes[i].smooth[j]))
				}
			}
		}
	}
	return reserve
}
