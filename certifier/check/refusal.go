package check

import "fmt"

// Code is the stable name of a reason for a refusal.
type Code string

// The reasons.
const (
	CodeTiming    Code = "contradicts_timing"
	CodeNoise     Code = "contradicts_measurement"
	CodeModel     Code = "contradicts_model"
	CodeTorque    Code = "contradicts_torque"
	CodeChanged   Code = "robot_changed"
	CodeCheck     Code = "allowances_exceeded"
	CodeRange     Code = "outside_data"
	CodeData      Code = "too_little_data"
	CodeGain      Code = "too_little_gain"
	CodeEffort    Code = "effort_limit"
	CodeFence     Code = "fence"
	CodeMismatch  Code = "other_controller"
	CodeSize      Code = "too_many_joints"
	CodeNumerical Code = "numerical"
	CodeTheorem2  Code = "theorem_2_fails"
	CodeWithdrawn Code = "withdrawn"
	CodeNotTried  Code = "not_attempted"
)

// Refusal is why there is no bound, and what was found to help.
type Refusal struct {
	Code   Code
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// Refuse words a refusal.
func Refuse(code Code, format string, args ...any) *Refusal {
	return &Refusal{code, fmt.Sprintf(format, args...)}
}
