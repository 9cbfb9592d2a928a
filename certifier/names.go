package certifier

import "pss_control/certifier/check"

// These are the checker's, so that a user of certificates needs this package alone.
type (
	Cause    = check.Cause
	Code     = check.Code
	Funnel   = check.Funnel
	Measured = check.Measured
	Refusal  = check.Refusal
	Start    = check.Start
	Status   = check.Status
	Tip      = check.Tip
	Trial    = check.Trial
)

// The outcomes, and the sentence that tells the first two apart.
const (
	Proved     = check.Proved
	Validated  = check.Validated
	Sampled    = check.Sampled
	Refused    = check.Refused
	Withdrawn  = check.Withdrawn
	Difference = check.Difference
)

// The reasons for a refusal.
const (
	CodeTiming    = check.CodeTiming
	CodeNoise     = check.CodeNoise
	CodeModel     = check.CodeModel
	CodeTorque    = check.CodeTorque
	CodeChanged   = check.CodeChanged
	CodeCheck     = check.CodeCheck
	CodeRange     = check.CodeRange
	CodeData      = check.CodeData
	CodeGain      = check.CodeGain
	CodeEffort    = check.CodeEffort
	CodeFence     = check.CodeFence
	CodeMismatch  = check.CodeMismatch
	CodeSize      = check.CodeSize
	CodeNumerical = check.CodeNumerical
	CodeTheorem2  = check.CodeTheorem2
	CodeWithdrawn = check.CodeWithdrawn
	CodeNotTried  = check.CodeNotTried
)

// Bounded reports whether a status comes with a bound that a deployment may rely on.
func Bounded(status Status) bool { return check.Bounded(status) }
