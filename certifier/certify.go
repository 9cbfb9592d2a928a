package certifier

import (
	"context"
	"errors"
	"slices"

	"pss_control/certifier/funnel"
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
	Assume    config.Assume // from Resolve
	Tip       string
	// Load may be at the tip. The law is to compensate its least mass, as control.Controller.Carry does.
	Load robot.Payload
	// Fenced says that the controller stops at its fences, and Timeout after how many seconds without a state.
	Fenced  bool
	Timeout float64
	// Diagnose makes a refusal try remedies, which takes many times as long as a proof.
	Diagnose bool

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

	*set.Set // nil for measured allowances
	learned  *learned
}

// Provable reports whether the proof covers this kind of controller.
func (p *Problem) Provable() bool {
	return !p.Settings.MinNorm && (p.Estimator == nil || p.Estimator.Kind == control.Structured)
}

// Blank returns a certificate that identifies the problem and claims nothing yet.
// It also settles the assumptions that depend on the data, where they were left open.
func (p *Problem) Blank(data *trace.Data) *Certificate {
	s, steps := p.Settings, data.Timing()
	if p.Assume.Period == 0 {
		p.Assume.Period = max(s.Period, control.Round(steps.Period, 3))
	}
	learned := p.Estimator != nil && !slices.Equal(p.Estimator.Parameters, p.Model.Nominal)
	return &Certificate{
		Version: Version, Status: Refused, Joints: p.Model.Names(), MaxError: []float64{}, Assumptions: describe(p.Assume), Load: p.Load,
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

// Certify finds a bound, or refuses. The error is only ever the context's.
// The set is nil where the data support no assumptions.
func (p Problem) Certify(ctx context.Context, data *trace.Data) (*Certificate, *Set, error) {
	c := p.Blank(data)
	found, err := p.identify(ctx, data, c)
	if err == nil {
		found.tip = p.Tip
		found.harmonics = robot.NewHarmonics(p.Model, p.Estimator.Theta(p.Model))
		err = p.bound(ctx, found, c)
	}
	return c, found, conclude(ctx, c, err)
}

// Recertify finds a bound on another reference, with the set that Certify found from the same data and estimator.
func (p Problem) Recertify(ctx context.Context, data *trace.Data, found *Set) (*Certificate, error) {
	c := p.Blank(data)
	return c, conclude(ctx, c, p.bound(ctx, found, c))
}

func conclude(ctx context.Context, c *Certificate, err error) error {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		c.Refuse(refusal)
	} else if err != nil {
		c.Refuse(refuse(CodeNumerical, "%v", err))
	}
	return ctx.Err()
}

// identify decides what the robot is taken to be. The defaults serve our simulator, and
// other data only if they are exact and bear them out. What the user stated always serves.
func (p *Problem) identify(ctx context.Context, data *trace.Data, c *Certificate) (*Set, error) {
	switch n := len(p.Model.Joints); {
	case n > MaxJoints:
		return nil, refuse(CodeSize, "the proof handles at most %d joints, and this robot has %d; lock the others with robot.locked",
			MaxJoints, n)
	case !p.Provable():
		return nil, refuse(CodeMismatch, "the proof covers the tracking law with the structured estimator only")
	case p.Measures(data):
		return p.measure(data)
	}
	found, err := p.fit(ctx, data)
	contradiction, contradicted := errors.AsType[*contradiction](err)
	switch {
	case !contradicted:
		return found, err
	case !p.relies(data):
		return p.measure(data)
	}
	return nil, p.diagnose(ctx, data, contradiction, c)
}

// bound writes the claim into the certificate, or returns why there is none.
func (p *Problem) bound(ctx context.Context, found *Set, c *Certificate) error {
	found.describe(c)
	proved, err := p.attempt(ctx, found)
	if err != nil {
		return p.explain(ctx, found, c, err)
	}
	p.claim(found, proved, c)
	return nil
}

// attempt checks what the theorem asks of the controller and the reference, and then proves the funnel.
func (p *Problem) attempt(ctx context.Context, found *Set) (*funnel.Funnel, error) {
	if err := p.Settings.CheckFences(p.Model, p.Reference); err != nil {
		return nil, refuse(CodeFence, "%v", err)
	}
	if refusal := p.checkLoop(found); refusal != nil {
		return nil, refusal
	}
	if found.ranges != nil {
		if err := measured.Covers(p.Model, found.ranges, p.Reference); err != nil {
			return nil, refuse(CodeRange, "the reference leaves the range of the data, outside which nothing is known: %v", err)
		}
	}
	problem := p.controlled()
	problem.Fenced, problem.Assume, problem.Timing = p.Fenced || found.fenced, &found.assume, p.timing(found)
	problem.StartLevel, problem.Sag = p.startLevels(found), p.sag(found)
	problem.Set, problem.Harmonics = found.Set, found.harmonics
	if found.learned != nil {
		problem.Learned, problem.Overdue = found.learned.under(p.Settings), found.learned.overdue
	}
	return problem.Prove(ctx)
}

// controlled is the part of the funnel's problem that no data change.
func (p *Problem) controlled() *funnel.Problem {
	return &funnel.Problem{
		Model: p.Model, Base: p.Base, Settings: p.Settings, Estimator: p.Estimator, Reference: p.Reference, Tip: p.Tip, Load: p.Load,
	}
}

// timing is the set's, for this law.
func (p *Problem) timing(found *Set) timing.Timing {
	if found.learned == nil {
		return p.statedTiming(&found.assume)
	}
	t := found.timing // a controller that is set to another rate than the data's may run at either
	t.Shortest, t.Period = min(t.Shortest, p.Settings.Period), max(t.Period, p.Settings.Period)
	return t
}

// checkLoop refuses assumptions under which the controller would stop, or not run as it is set to.
func (p *Problem) checkLoop(found *Set) *Refusal {
	const rounding = 1e-9
	t, positionError := p.timing(found), slices.Max(found.assume.PositionError)
	apart := t.Period + t.Delay - t.DelayMin + t.Gap
	switch {
	case found.learned == nil && t.Period < p.Settings.Period*(1-rounding):
		return refuse(CodeTiming, "assume.period is %g s, which is shorter than the control period of %g s", t.Period, p.Settings.Period)
	case apart > p.Timeout*(1+rounding):
		return refuse(CodeTiming, "states may arrive %.3g s apart, but the controller stops after safety.state_timeout, %g s",
			apart, p.Timeout)
	case t.Period+t.Age()+t.Gap > control.LeadIn:
		return refuse(CodeTiming, "twice the period, the delay and the longest gap come to %.3g s, above the limit of %g s",
			t.Period+t.Age()+t.Gap, control.LeadIn)
	case 2*positionError >= control.JumpSize:
		return refuse(CodeNoise, "the controller would take a position error of %g for a jump, and stop", positionError)
	}
	return nil
}
