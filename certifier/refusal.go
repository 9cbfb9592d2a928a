package certifier

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/check"
	"pss_control/certifier/diagnosis"
	"pss_control/certifier/funnel"
	"pss_control/certifier/measured"
	"pss_control/config"
	"pss_control/internal/units"
	"pss_control/trace"
)

// explain puts a failed attempt into words and, if asked to, adds a remedy that works.
func (p *Problem) explain(ctx context.Context, found *Set, c *Certificate, err error) error {
	refusal, _ := errors.AsType[*Refusal](err)
	failure, failed := errors.AsType[*funnel.Failure](err)
	if failed {
		refusal = p.word(found, failure)
	}
	if refusal == nil {
		return err
	}
	if found.Allowances() != nil && failed && failure.Dominant() == funnel.ArbitraryTorque {
		refusal.Reason += p.unexplained(found, c, failure.Joint)
	} else if found.Allowances() != nil && refusal.Code == CodeNoise {
		refusal.Reason += p.unexplained(found, c, floats.MaxIdx(found.Assumed().PositionError))
	}
	if refusal.Code == CodeRange && !measured.CoversPositions(p.Model, c.Range, p.Reference) {
		refusal.Reason += ". Record the robot there, or keep the reference inside"
	} else if p.Diagnose && (failed || refusal.Code == CodeRange || refusal.Code == CodeFence) {
		refusal.Reason += ". " + p.remedy(ctx, found, c.Data.Origin)
	}
	return refusal
}

// unexplained says what in the data made a joint's allowances so wide.
func (p *Problem) unexplained(found *Set, c *Certificate, j int) string {
	need := found.Allowances().Unexplained[j]
	return fmt.Sprintf(". The model leaves a torque of %s unexplained at joint %q, %.1f s into the data, "+
		"as when the robot is pushed from outside or the model is poor",
		units.Torque(p.Model.Joints[j], need.Value), p.Model.Joints[j].Name, float64(need.Sample)*c.Data.Period)
}

// word puts a funnel's failure into words.
func (p *Problem) word(found *Set, f *funnel.Failure) *Refusal {
	joint := p.Model.Joints[f.Joint]
	at := fmt.Sprintf("at %.2f s, joint %q", f.Time, joint.Name)
	need, limit := units.Torque(joint, f.Need), units.Torque(joint, f.Limit)
	switch f.Kind {
	case funnel.Unstable:
		t := p.Timing(found.Set)
		return check.Refuse(CodeGain, "joint %q is unstable with these gains, at a period of %.3g ms and a delay of %.3g ms",
			joint.Name, 1e3*t.Period, 1e3*t.Delay)
	case funnel.Singular:
		return check.Refuse(CodeGain, "the estimator's mass matrix is singular at %.2f s", f.Time)
	case funnel.EffortNeeded:
		return check.Refuse(CodeEffort, "the effort limit is too low for this reference: %s needs at least %s and has %s", at, need, limit)
	case funnel.EffortLimit:
		return check.Refuse(CodeEffort, "%s may need %s inside the funnel, and its effort limit is %s. "+
			"The reference takes %s of that, and the rest is friction and feedback. The largest term is the %v",
			at, need, limit, units.Torque(joint, f.Feedforward), f.Dominant())
	case funnel.EffortRateLimit:
		return check.Refuse(CodeEffort, "%s may need its torque to change by %s per second, and its effort-rate limit is %s",
			at, need, limit)
	case funnel.Fence:
		return check.Refuse(CodeFence, "%s may reach a position or speed fence within its bound. The largest term is the %v",
			at, f.Dominant())
	}
	return p.wordOpenTube(found, f)
}

func (p *Problem) wordOpenTube(found *Set, f *funnel.Failure) *Refusal {
	joint, cause := p.Model.Joints[f.Joint], f.Dominant()
	where := fmt.Sprintf("the funnel does not close at %.2f s, where joint %q is at %.3g %s. The largest term is the %v, "+
		"which alone would hold it %s off; the feedback's answer to that disturbs the robot by more again",
		f.Time, joint.Name, p.Reference.Point(f.Time).Position[f.Joint], joint.Unit("rad"), cause, units.Error(joint, f.Shares[cause]))
	// No data pin a robot down much below its arbitrary torque.
	const pinned = 3
	uncertain := cause == funnel.Uncertainty && f.Shares[cause] > pinned*f.Shares[funnel.ArbitraryTorque]
	if robots := found.Robots(); robots != nil && (len(robots.Slabs) == 0 || uncertain) {
		return check.Refuse(CodeData, "too little data: %s", where)
	}
	return check.Refuse(CodeGain, "too little gain: %s", where)
}

// diagnose names the stated assumptions that the data contradict. It proposes wider ones only if they give a proof.
func (p *Problem) diagnose(ctx context.Context, data *trace.Data, cause *check.Contradiction, c *Certificate) *Refusal {
	var faults []diagnosis.Fault
	for _, text := range cause.Late {
		faults = append(faults, diagnosis.Fault{Subject: diagnosis.Timing, Text: text})
	}
	if !p.Diagnose && len(faults) == 0 {
		return check.Refuse(CodeModel, "%v; no robot within them moves as this one did", cause)
	} else if !p.Diagnose {
		return check.Refuse(CodeTiming, "%v: %s", cause, story(faults))
	}
	finding := diagnosis.Explain(ctx, cause.Survey, data, p.Settings, cause.Timed)
	if finding.ChangedAt > 0 {
		return check.Refuse(
			CodeChanged,
			"%v: the robot changed about %.1f s into the data (%.0f%% of the way), as when a payload is added. "+
				"One robot fits the data before that, and another the data after it",
			cause,
			finding.ChangedAt*c.Data.Period,
			math.Round(100*finding.ChangedAt/float64(data.Samples)),
		)
	}
	faults = append(faults, finding.Faults...)
	if len(faults) == 0 {
		return check.Refuse(CodeTorque, "%v, by less than rounding", cause)
	}
	code := [...]Code{
		diagnosis.Timing: CodeTiming, diagnosis.Measurement: CodeNoise, diagnosis.Model: CodeModel, diagnosis.Torque: CodeTorque,
	}[faults[0].Subject]
	return check.Refuse(code, "%v: %s. To fit, they would have to widen: %s. %s",
		cause, story(faults), changes(p.Assume, finding.Fitting), p.otherAssumptions(ctx, data, finding.Fitting, c))
}

func story(faults []diagnosis.Fault) string {
	var texts []string
	for _, fault := range faults {
		texts = append(texts, fault.Text)
	}
	return strings.Join(texts, "; ")
}

func changes(from, to config.Assume) string {
	before, after := config.Config{Assume: from}, config.Config{Assume: to}
	var texts []string
	for _, parameter := range check.Assumptions() {
		old, now := before.Get(parameter), after.Get(parameter)
		if !reflect.DeepEqual(old, now) {
			texts = append(texts, fmt.Sprintf("%s from %s to %s", parameter.Name, config.Format(old), config.Format(now)))
		}
	}
	return strings.Join(texts, ", ")
}

// proposal is a parameter file that states all those assumptions.
func proposal(a config.Assume) string {
	all := check.Assumptions()
	c := config.Config{Assume: a}
	return "# The smallest assumptions found that fit these data. Fitting is not being true: review each before you use it.\n" +
		c.YAML(func(parameter *config.Parameter) bool {
			return slices.Contains(all, parameter) && parameter.Name != "assume.drive_gain"
		})
}
