package check

import (
	"context"
	"slices"

	"pss_control/certifier/funnel"
	"pss_control/certifier/measured"
	"pss_control/certifier/timing"
	"pss_control/certifier/witness"
	"pss_control/control"
)

// Bound writes the claim into a blank verdict. Its error is a *Refusal, a *funnel.Failure, the guide's or the context's.
func (p *Problem) Bound(ctx context.Context, found *Set, guide witness.FunnelGuide, c *Verdict) error {
	found.describe(c)
	c.Range = measured.Near(p.Model, found.ranges, p.Reference)
	proved, err := p.attempt(ctx, found, guide)
	if err != nil {
		return err
	}
	p.claim(found, proved, c)
	return nil
}

// attempt checks what the theorem asks of the controller and the reference, and then proves the funnel.
func (p *Problem) attempt(ctx context.Context, found *Set, guide witness.FunnelGuide) (*funnel.Funnel, error) {
	if err := p.Settings.CheckFences(p.Model, p.Reference); err != nil {
		return nil, Refuse(CodeFence, "%v", err)
	}
	if refusal := p.checkLoop(found); refusal != nil {
		return nil, refusal
	}
	if found.ranges != nil {
		if err := measured.Covers(p.Model, found.ranges, p.Reference); err != nil {
			return nil, Refuse(CodeRange, "the reference leaves the range of the data, outside which nothing is known: %v", err)
		}
	}
	problem := p.controlled()
	problem.Fenced, problem.Assume, problem.Timing = p.Fenced || found.fenced, &found.assume, p.Timing(found)
	problem.StartLevel, problem.Sag = p.StartLevels(found), p.sag(found)
	problem.Set, problem.Harmonics, problem.Guide = found.robots, found.harmonics, guide
	if found.learned != nil {
		problem.Learned, problem.Overdue = found.learned.under(p.Settings), found.learned.overdue
	}
	proved, err := problem.Prove(ctx)
	if err != nil {
		return nil, err
	}
	return proved, found.checkPeaks(proved)
}

// controlled is the part of the funnel's problem that no data change.
func (p *Problem) controlled() *funnel.Problem {
	return &funnel.Problem{
		Model: p.Model, Base: p.Base, Settings: p.Settings, Estimator: p.Estimator, Reference: p.Reference, Tip: p.Tip, Load: p.Load,
	}
}

// Timing is the set's, for this law.
func (p *Problem) Timing(found *Set) timing.Timing {
	if found.learned == nil {
		return p.StatedTiming(&found.assume)
	}
	t := found.timing // a controller that is set to another rate than the data's may run at either
	t.Shortest, t.Period = min(t.Shortest, p.Settings.Period), max(t.Period, p.Settings.Period)
	return t
}

// checkLoop refuses assumptions under which the controller would stop, or not run as it is set to.
func (p *Problem) checkLoop(found *Set) *Refusal {
	const rounding = 1e-9
	t, positionError := p.Timing(found), slices.Max(found.assume.PositionError)
	apart := t.Period + t.Delay - t.DelayMin + t.Gap
	switch {
	case found.learned == nil && t.Period < p.Settings.Period*(1-rounding):
		return Refuse(CodeTiming, "assume.period is %g s, which is shorter than the control period of %g s", t.Period, p.Settings.Period)
	case apart > p.Timeout*(1+rounding):
		return Refuse(CodeTiming, "states may arrive %.3g s apart, but the controller stops after safety.state_timeout, %g s",
			apart, p.Timeout)
	case t.Period+t.Age()+t.Gap > control.LeadIn:
		return Refuse(CodeTiming, "twice the period, the delay and the longest gap come to %.3g s, above the limit of %g s",
			t.Period+t.Age()+t.Gap, control.LeadIn)
	case 2*positionError >= control.JumpSize:
		return Refuse(CodeNoise, "the controller would take a position error of %g for a jump, and stop", positionError)
	}
	return nil
}
