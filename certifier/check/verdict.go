package check

import (
	"fmt"

	"pss_control/certifier/measured"
	"pss_control/certifier/timing"
	"pss_control/internal/status"
	"pss_control/internal/units"
	"pss_control/robot"
	"pss_control/trace"
)

// Status says what a verdict claims.
type Status = status.Status

// Bounded reports whether a status comes with a bound that a deployment may rely on.
func Bounded(s Status) bool { return s == Proved || s == Validated }

// The outcomes. Proved rests on stated assumptions, and Validated on measured ones. Withdrawn is given live, after either.
const (
	Proved    Status = "proved"
	Validated Status = "validated"
	Sampled   Status = "sampled"
	Refused   Status = "refused"
	Withdrawn Status = "withdrawn"
)

// Verdict is the part of a certificate that the checker rebuilds. Arrays are per joint.
type Verdict struct {
	Status Status   `json:"status"`
	Claim  string   `json:"claim,omitempty"`
	Code   Code     `json:"code,omitempty"`
	Reason string   `json:"reason"`
	Remark string   `json:"remark,omitempty"`
	Joints []string `json:"joints"`
	// MaxError bounds the position error over the whole reference.
	MaxError []float64 `json:"max_error"`
	Tip      *Tip      `json:"tip,omitempty"`

	Assumptions map[string]any `json:"assumptions"`
	// Load, if present, may be at the tip. The controller compensates its least mass.
	Load robot.Payload `json:"load,omitzero"`
	// Measured is present where the assumptions are measured allowances.
	Measured *Measured `json:"measured,omitempty"`
	// Range, if present, holds the positions and speeds outside which nothing is claimed.
	Range      []measured.Range `json:"range,omitempty"`
	Start      *Start           `json:"start,omitempty"`
	Controller Controller       `json:"controller"`
	Hashes     Hashes           `json:"hashes"`
	Data       DataSummary      `json:"data"`

	Stability []Stability `json:"stability,omitempty"`
	Causes    []Cause     `json:"causes,omitempty"`
	Funnel    *Funnel     `json:"funnel,omitempty"`
}

// Measured is what a validated bound assumes beyond the parameters in Assumptions.
type Measured struct {
	// Factor is by how much the allowances exceed what the data show.
	Factor float64 `json:"factor"`
	// FrictionShare is how far friction may be off the model's.
	FrictionShare float64 `json:"friction_share"`
	// InertialTorque is the largest |M·q̈| in the data, beyond which the torque's allowance grows in proportion.
	InertialTorque []float64 `json:"inertial_torque"`
	// Chatter bounds the feedback's torque beyond its answer to friction and to the arbitrary torque.
	Chatter []float64 `json:"chatter"`
	// Reserve, from the check motions, bounds what a command takes for dry friction and feedback.
	Reserve []float64     `json:"reserve,omitempty"`
	Timing  timing.Timing `json:"timing"`
	// Overdue bounds the acceleration that the feedback misses while states are overdue.
	Overdue []timing.Missed `json:"overdue,omitempty"`
	// CheckError is the worst error of the check motions, if there were any.
	CheckError []float64 `json:"check_error,omitempty"`
}

// Start is how near the reference the robot must be measured before it: in position if AtRest, else as the extent of its V.
type Start struct {
	Error []float64 `json:"error"`
	// Sag, if present, is how far from the reference a loaded robot may rest. Error is then measured from where it rests.
	Sag    []float64 `json:"sag,omitempty"`
	AtRest bool      `json:"at_rest"`
}

// Tip bounds a link origin's distance from its place on the reference.
type Tip struct {
	Link     string  `json:"link"`
	MaxError float64 `json:"max_error_m"`
}

// Controller repeats the main settings of the controller that the hash identifies.
type Controller struct {
	Period      float64   `json:"period"`
	Kp          []float64 `json:"kp"`
	Kd          []float64 `json:"kd"`
	Filter      []float64 `json:"velocity_filter,omitempty"`
	EffortLimit []float64 `json:"effort_limit"`
	Learned     bool      `json:"learned"`
}

// Hashes are SHA-256 sums of what the claim is about.
type Hashes struct {
	Model      string `json:"model"`
	Reference  string `json:"reference"`
	Controller string `json:"controller"`
	Data       string `json:"data"`
	// Witness is absent where none was kept.
	Witness string `json:"witness,omitempty"`
}

// DataSummary says how much data there was, and where from.
type DataSummary struct {
	Samples int     `json:"samples"`
	Period  float64 `json:"period"`
	Longest float64 `json:"longest_step"`
	trace.Provenance
}

// Stability is one joint's CLF, V = ηᵀPη, and its Definition 9: ‖η(t)‖ ≤ β(‖η(0)‖, t) + γ(sup|δ|).
type Stability struct {
	P          [2][2]float64 `json:"P"`
	Rate       float64       `json:"rate"`
	StartLevel float64       `json:"start_level"`
	// β(r, t) = Overshoot·r·exp(−Decay·t)
	Beta struct {
		Overshoot float64 `json:"overshoot"`
		Decay     float64 `json:"decay"`
	} `json:"beta"`
	// γ(δ) = Gain·√δ
	Gamma struct {
		Gain float64 `json:"gain"`
	} `json:"gamma"`
	// Disturbance bounds the acceleration error d, and Projected bounds δ = s·d.
	Disturbance float64 `json:"disturbance"`
	Projected   float64 `json:"projected_disturbance"`
	// InvariantLevel is the level of Theorem 2's set Ω.
	InvariantLevel float64 `json:"invariant_level"`
}

// Cause is one share of MaxError, at the time when the bound is largest.
type Cause struct {
	Name  string    `json:"name"`
	Share []float64 `json:"share"`
}

// Funnel bounds each joint's position error and V: entry k holds from time k·Step to (k+1)·Step.
type Funnel struct {
	Step  float64     `json:"step"`
	Error [][]float64 `json:"error"`
	Level [][]float64 `json:"level"`
}

// Index is the entry that holds at time t.
func (f *Funnel) Index(t float64) int { return min(max(int(t/f.Step), 0), len(f.Error[0])-1) }

// Refuse removes any claim.
func (c *Verdict) Refuse(r *Refusal) {
	c.Status, c.Code, c.Reason = Refused, r.Code, r.Reason
	c.Claim, c.MaxError, c.Tip, c.Stability, c.Causes, c.Funnel = "", []float64{}, nil, nil, nil, nil
	c.Start, c.Remark, c.Hashes.Witness = nil, "", ""
}

// String gives the bound in millimetres.
func (t *Tip) String() string {
	return fmt.Sprintf("link %q stays within %s", t.Link, units.Bound(units.Tool, t.MaxError))
}
