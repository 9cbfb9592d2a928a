// Package certifier bounds how far a controller can let a robot stray from its
// reference, given data, and stated assumptions or measured allowances. It searches
// for a witness and explains refusals; the verdict itself is always that of package check.
package certifier

import (
	"errors"

	"pss_control/config"
	"pss_control/control"
	"pss_control/robot"
)

// Resolve returns the assumptions with a value for each joint, deriving those left open.
func Resolve(m *robot.Model, s *control.Settings, a config.Assume) (config.Assume, error) {
	n := len(m.Joints)
	each := func(list *[]float64, derive func(j int) float64) {
		*list = config.PerJoint(*list, n, func(j int) float64 { return control.RoundUp(control.Round(derive(j), 9), 3) })
	}
	none := func(int) float64 { return 0 }
	each(&a.Viscous, func(j int) float64 { return max(0.02*s.EffortLimit[j], 2*m.Nominal[m.Viscous(j)]) })
	each(&a.Coulomb, func(j int) float64 { return max(0.02*s.EffortLimit[j], 2*m.Nominal[m.Coulomb(j)]) })
	each(&a.Rotor, func(j int) float64 { return max(0.3*s.Inertia[j], 2*m.Nominal[m.Rotor(j)]) })
	each(&a.Torque, func(j int) float64 {
		if n == 1 {
			return 0.032 * s.Inertia[j]
		}
		return min(0.0002*s.EffortLimit[j], 0.1*s.Inertia[j])
	})
	each(&a.StartError, func(int) float64 {
		if n == 1 {
			return 0.001
		}
		return 0.0001
	})
	for _, list := range []*[]float64{&a.Residual, &a.Lipschitz, &a.PositionError, &a.VelocityError} {
		each(list, none)
	}
	if a.Loss > 0 && a.Gap == 0 {
		return a, errors.New("assume.loss needs assume.gap, the most that one state is late")
	}
	if a.DelayMin > a.Delay {
		return a, errors.New("assume.delay_min is above assume.delay")
	}
	for j, slope := range a.Lipschitz {
		if slope > 0 && a.Residual[j] == 0 {
			return a, errors.New("assume.residual_slope needs assume.residual, the bound on that torque")
		}
	}
	return a, nil
}
