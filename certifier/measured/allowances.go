// Package measured finds how far a robot's data stray from its learned model: the assumptions of a validated bound.
package measured

import (
	"errors"
	"fmt"

	"pss_control/control"
	"pss_control/trace"
)

const (
	// Factor multiplies what was measured. Allowances from some logs of real robots held on their other logs at 1.9.
	Factor = 2.0
	// FrictionShare is how far friction may be off the model's, as it is from a cold day to a warm one.
	FrictionShare = 0.1
	// leastSeconds of long windows say anything at all.
	leastSeconds = 0.8
	// Allowances are at least these shares of the inertial torque, and radians, so that exact data fit them again.
	leastTorque, leastPosition = 1e-4, 1e-8
	// noiseBound is the least bound on a position error, in standard deviations: that of a uniform one.
	noiseBound = 1.73
	digits     = 3
)

// ErrTooShort means that the data have too little unbroken motion to measure or to check allowances.
var ErrTooShort = errors.New("the data hold too little unbroken motion")

// Allowances are per joint, and include Factor.
type Allowances struct {
	Torque, PositionError, VelocityError []float64
	// Inertial is the largest |M·q̈| in the data.
	Inertial []float64
	// Unexplained is the torque that set each allowance, and where.
	Unexplained []Need
}

// Measure returns the allowances that a part of the data ask for.
func (r *Robot) Measure(data *trace.Data, part Part) (*Allowances, error) {
	needs, inertial, seconds := r.torqueNeeded(data, part, 0, nil)
	if seconds < leastSeconds {
		return nil, ErrTooShort
	}
	a := &Allowances{Inertial: inertial, Unexplained: needs}
	for j, need := range needs {
		a.Inertial[j] = max(a.Inertial[j], need.Value, leastTorque)
		a.Torque = append(a.Torque, max(need.Value, leastTorque*a.Inertial[j]))
	}
	needs, a.VelocityError = r.positionNeeded(data, part, 0, a.Torque)
	for j, need := range needs {
		a.PositionError = append(a.PositionError, max(need.Value, noiseBound*r.Noise[j], leastPosition))
	}
	for _, list := range [][]float64{a.Torque, a.PositionError, a.VelocityError} {
		for j, value := range list {
			list[j] = control.RoundUp(Factor*value, digits)
		}
	}
	return a, nil
}

// Excess is the error of data that do not fit allowances.
type Excess struct {
	Joint, What, Unit string
	Need
	Allowed float64
}

func (e *Excess) Error() string {
	return fmt.Sprintf("joint %q shows %s of %.3g %s, and the allowance is %.3g", e.Joint, e.What, e.Value, e.Unit, e.Allowed)
}

// Check holds a part of the data against allowances. It returns nil, the largest *Excess, or ErrTooShort if there is no long window.
func (r *Robot) Check(a *Allowances, data *trace.Data, part Part) error {
	torque, inertial, seconds := r.torqueNeeded(data, part, FrictionShare, a.Inertial)
	var granted []float64
	for j, need := range torque {
		// So that a lasting torque is not also blamed on the positions.
		granted = append(granted, max(need.Value, a.Torque[j])*max(1, inertial[j]/a.Inertial[j]))
	}
	position, velocity := r.positionNeeded(data, part, FrictionShare, granted)
	var worst *Excess
	consider := func(e Excess) {
		if !(e.Value <= e.Allowed) && (worst == nil || e.Value/e.Allowed > worst.Value/worst.Allowed) {
			worst = &e
		}
	}
	for j, joint := range r.Model.Joints {
		consider(Excess{joint.Name, "an unexplained torque", "N·m or N", torque[j], a.Torque[j]})
		consider(Excess{joint.Name, "a quick unexplained motion", "rad or m", position[j], a.PositionError[j]})
		if r.Relied != nil && r.Relied[j] {
			consider(Excess{joint.Name, "a velocity error", "rad/s or m/s", Need{Value: velocity[j]}, a.VelocityError[j]})
		}
	}
	switch {
	case worst != nil:
		return worst
	case seconds == 0:
		return ErrTooShort
	}
	return nil
}
