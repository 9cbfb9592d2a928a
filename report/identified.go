package report

import (
	"slices"

	"pss_control/control"
)

// mainQuantities is how many of a joint's quantities every fit has: inertia, the rotor's part of it, damping and friction.
const mainQuantities = 4

// Identified is what the estimator's fit found, or nil.
func (v *view) Identified() *control.Identified {
	if v.Estimator == nil || v.Estimator.Identified == nil || len(v.Estimator.Identified.Joints) != len(v.Model.Joints) {
		return nil
	}
	return v.Estimator.Identified
}

// MainOf returns the quantities that head a joint's list.
func (*view) MainOf(all []control.Quantity) []control.Quantity {
	return all[:min(mainQuantities, len(all))]
}

// HasFurther reports whether any joint has more.
func (v *view) HasFurther() bool {
	return slices.ContainsFunc(v.Identified().Joints, func(all []control.Quantity) bool { return len(all) > mainQuantities })
}

// FurtherOf returns the rest.
func (*view) FurtherOf(all []control.Quantity) []control.Quantity {
	return all[min(mainQuantities, len(all)):]
}
