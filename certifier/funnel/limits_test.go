package funnel

import (
	"math"
	"testing"

	"pss_control/certifier/timing"
	"pss_control/control"
)

// commandOnTheReference is the first joint's, for a robot without any error.
func commandOnTheReference(p *Problem, time float64) float64 {
	law, on, torque := control.NewController(p.Model, p.Settings), p.Reference.Point(time), make([]float64, 2)
	law.Use(p.Estimator)
	law.Velocity.Sense(0, on.Position)
	law.Step(p.Reference, time, on.Position, on.Velocity, 1, control.Dither{}, torque)
	return torque[0]
}

// The largest step is at a reversal, where friction's compensation changes sides while states are lost.
func TestTheCommandsStepHoldsAcrossLostStates(t *testing.T) {
	const period, gap = 0.001, 0.0055
	for _, overdue := range [][]timing.Missed{nil, {{Peak: 1e-3}, {Peak: 1e-3}}} {
		p := newProblem(t, false, func(p *Problem) {
			p.Timing, p.Overdue = timing.Timing{Shortest: period, Period: period, Gap: gap}, overdue
			p.Settings = p.Settings.WithGains([]float64{900, 900}, []float64{48, 48}, []float64{0.003, 0.003})
			p.Estimator.Parameters[p.Model.Coulomb(0)] = 1
			p.Settings.EffortRate, p.Settings.FrictionSpeed = []float64{1000, 1000}, 0.01
		})
		largest, largestAt := 0.0, 0.0
		for time := 0.2; time < 4.8; time += period {
			step := math.Abs(commandOnTheReference(p, time) - commandOnTheReference(p, time-period-gap))
			if step > largest {
				largest, largestAt = step, time
			}
		}
		r := newTrial(t, p, largestAt, 1e-9, 1e-9)
		for j := range r.joint { // the error stays at zero
			r.joint[j].slope, r.joint[j].worstAcceleration = 0, 0
		}
		if bound := r.commandSteps(r.c)[0]; bound < largest || bound > 2*largest {
			t.Errorf("with %v overdue, the command steps by %g, and its bound is %g", overdue, largest, bound)
		}
	}
}
