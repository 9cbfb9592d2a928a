package certifier

import (
	"context"
	"fmt"
	"strings"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/check"
	"pss_control/config"
	"pss_control/control"
	"pss_control/internal/units"
	"pss_control/trace"
)

// change is something that a user can do about a refusal.
type change struct {
	text  string
	apply func(p *Problem)
}

// stiffer scales the feedback's natural frequency. A filter's time constant follows it.
func (p *Problem) stiffer(factor float64) change {
	scale := func(values []float64, by float64) (scaled []float64) {
		for _, value := range values {
			scaled = append(scaled, control.Round(by*value, 3))
		}
		return scaled
	}
	s := p.Settings
	settings := s.WithGains(scale(s.Kp, factor*factor), scale(s.Kd, factor), scale(s.Filter, 1/factor))
	text := fmt.Sprintf("With control.kp:=%s and control.kd:=%s", brief(settings.Kp), brief(settings.Kd))
	if floats.Max(s.Filter) > 0 {
		text = strings.Replace(text, " and ", ", ", 1) + " and control.velocity_filter:=" + brief(settings.Filter)
	}
	return change{text, func(p *Problem) { p.Settings = settings }}
}

// brief writes a per-joint list as -p takes it.
func brief(values []float64) string {
	if floats.Min(values) == floats.Max(values) {
		return fmt.Sprint(values[0])
	}
	return strings.ReplaceAll(config.Format(values), " ", "")
}

// slower stretches the reference in time.
func slower(factor float64) change {
	return change{fmt.Sprintf("With the reference %g times as slow", factor), func(p *Problem) {
		given := p.Reference
		p.Reference = control.Sample(given.Joints(), factor*given.Duration(), func(t float64, at control.Point) {
			given.At(t/factor, at)
			floats.Scale(1/factor, at.Velocity)
			floats.Scale(1/(factor*factor), at.Acceleration)
		})
	}}
}

// remedy tries changes, the mildest first, and offers the first that gives a bound. Gains that a rig's
// check motions ran with were found as the highest that it bears, so they are only ever lowered.
func (p *Problem) remedy(ctx context.Context, found *Set, origin trace.Origin) string {
	changes := []change{p.stiffer(1.5), slower(2), p.stiffer(0.7), p.stiffer(2), p.stiffer(0.5), slower(4), p.stiffer(4), p.stiffer(8)}
	tried := "gains from half to eight times as fast"
	if origin == trace.Rig && (p.Trial == nil || p.Trial.WorstError != nil) {
		changes, tried = []change{slower(2), p.stiffer(0.7), p.stiffer(0.5), slower(4)}, "gains down to half as fast"
	}
	for _, change := range changes {
		changed := *p
		change.apply(&changed)
		if changed.Reference.Duration() > control.MaxDuration {
			continue
		}
		if bound, bounded := changed.roughBound(ctx, found); bounded {
			return fmt.Sprintf("%s, the bound would be %s", change.text, bound)
		}
	}
	return fmt.Sprintf("No remedy was found among %s, and a reference up to four times as slow", tried)
}

// roughBound is the largest of the joints' bounds, in words, if there are any.
func (p *Problem) roughBound(ctx context.Context, found *Set) (string, bool) {
	var verdict check.Verdict
	if p.Bound(ctx, found.Set, found.guide(p), &verdict) != nil {
		return "", false
	}
	return units.Largest(units.Bound, p.Model.Joints, verdict.MaxError), true
}

// otherAssumptions tries the assumptions that fit, and measured allowances where the data are a real robot's.
func (p *Problem) otherAssumptions(ctx context.Context, data *trace.Data, fitting config.Assume, c *Certificate) (text string) {
	wider := *p
	wider.Assume = fitting
	wider.Stated = func(name string) bool { return name != "assume.drive_gain" || p.Stated != nil && p.Stated(name) }
	text = "Those give no proof either"
	wider.Diagnose, wider.Witnessed = false, false
	verdict, _, _ := wider.Certify(ctx, data) // the caller sees the context's error
	if Bounded(verdict.Status) {
		text = fmt.Sprintf("With those, %s would be proved", units.Largest(units.Bound, p.Model.Joints, verdict.MaxError))
		c.Proposal = proposal(fitting)
	}
	if data.Provenance.Origin == trace.Simulator {
		return text
	}
	unstated := *p
	unstated.Stated = nil
	found, err := unstated.measure(data)
	if err != nil {
		return text
	}
	unstated.Settings = p.Settings.Filtering()
	if bound, bounded := unstated.roughBound(ctx, found); bounded {
		text += fmt.Sprintf(". With no assumption stated, and velocity from the positions, %s would be validated", bound)
	}
	return text
}
