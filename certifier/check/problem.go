// Package check is the checker: it turns a problem, data and a witness into a verdict, and nothing else can say proved
// or validated. It does not search. Assumptions are numbered as in docs/certificate.md, and lemmas as in docs/proof.md.
package check

import (
	"slices"

	"pss_control/certifier/measured"
	"pss_control/certifier/set"
	"pss_control/certifier/timing"
	"pss_control/config"
	"pss_control/control"
	"pss_control/robot"
	"pss_control/trace"
)

// MaxJoints is the most that a proof handles. Its time grows with about the sixth power of their number.
const MaxJoints = 10

// Problem is a controller on a reference, and what is assumed of the robot.
type Problem struct {
	Model     *robot.Model
	Base      *robot.Base
	Settings  *control.Settings
	Estimator *control.Estimator // nil for the URDF
	Reference *control.Reference
	Assume    config.Assume // with a value for each joint
	Tip       string
	// Load may be at the tip. The law is to compensate its least mass, as control.Controller.Carry does.
	Load robot.Payload
	// Fenced says that the controller stops at its fences, and Timeout after how many seconds without a state.
	Fenced  bool
	Timeout float64

	// Stated reports whether the user stated a parameter. Nil means none.
	Stated func(name string) bool
	// Trial, if the data are a rig's runs, says which of them set and which check measured allowances.
	Trial *Trial
}

// Trial divides the data. WorstError is each joint's largest error in the check motions, or nil without any.
type Trial struct {
	Sets, Checks measured.Part
	WorstError   []float64
}

// Set is what the robot is taken to be, found once from the data: any robot that
// fits stated assumptions, or the learned model within measured allowances.
type Set struct {
	assume config.Assume
	timing timing.Timing
	// ranges, if not nil, are all that the claim covers.
	ranges    []measured.Range
	fenced    bool
	harmonics *robot.Harmonics // of the estimator

	model        *robot.Model
	tip          string
	driveGravity bool

	robots  *set.Set // nil for measured allowances
	learned *learned
}

// Robots is the set that stated assumptions leave, or nil under measured allowances.
func (s *Set) Robots() *set.Set { return s.robots }

// Allowances are the measured ones, or nil under stated assumptions.
func (s *Set) Allowances() *measured.Allowances {
	if s.learned == nil {
		return nil
	}
	return s.learned.allowances
}

// Assumed is what the theorem takes for granted, whether stated or measured.
func (s *Set) Assumed() config.Assume { return s.assume }

// Provable reports whether the proof covers this kind of controller.
func (p *Problem) Provable() bool {
	return !p.Settings.MinNorm && (p.Estimator == nil || p.Estimator.Kind == control.Structured)
}

// Blank returns a verdict that identifies the problem and claims nothing yet.
// It also settles the assumptions that depend on the data, where they were left open.
func (p *Problem) Blank(data *trace.Data) Verdict {
	s, steps := p.Settings, data.Timing()
	if p.Assume.Period == 0 {
		p.Assume.Period = max(s.Period, control.Round(steps.Period, 3))
	}
	learned := p.Estimator != nil && !slices.Equal(p.Estimator.Parameters, p.Model.Nominal)
	return Verdict{
		Status: Refused, Joints: p.Model.Names(), MaxError: []float64{}, Assumptions: describe(p.Assume), Load: p.Load,
		Controller: Controller{s.Period, s.Kp, s.Kd, s.Filter, s.EffortLimit, learned},
		Data:       DataSummary{data.Samples, steps.Period, steps.Longest, provenance(data)},
		Hashes: Hashes{
			Model: control.Hash(p.Model.Description.Text), Reference: p.Reference.Hash(p.Model.Names()),
			Controller: s.Hash(p.Model, p.Estimator), Data: data.Hash,
		},
	}
}

// provenance takes data that nobody vouched for as a log.
func provenance(data *trace.Data) trace.Provenance {
	if data.Provenance.Origin == "" {
		return trace.Provenance{Origin: trace.Log, UnstatedEffort: true}
	}
	return data.Provenance
}

// admissible refuses a robot or a controller that the theorem is not about.
func (p *Problem) admissible() error {
	if n := len(p.Model.Joints); n > MaxJoints {
		return Refuse(CodeSize,
			"the proof handles at most %d joints, and this robot has %d; lock the others with robot.locked", MaxJoints, n)
	}
	if !p.Provable() {
		return Refuse(CodeMismatch, "the proof covers the tracking law with the structured estimator only")
	}
	return nil
}

// newSet returns what both kinds of set share.
func (p *Problem) newSet(a config.Assume) *Set {
	return &Set{
		assume: a, model: p.Model, tip: p.Tip, driveGravity: p.Settings.DriveGravity,
		harmonics: robot.NewHarmonics(p.Model, p.Estimator.Theta(p.Model)),
	}
}
