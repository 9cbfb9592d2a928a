package check

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/funnel"
	"pss_control/certifier/measured"
	"pss_control/certifier/set"
	"pss_control/config"
	"pss_control/control"
	"pss_control/internal/units"
	"pss_control/robot"
	"pss_control/trace"
)

const (
	// funnelPoints is the most entries that a certificate's funnel has.
	funnelPoints = 500
	// Bounds are rounded up to that many digits.
	digits = 4
)

// Difference is the one sentence that tells the two kinds of bound apart.
const Difference = "A validated bound is no proof: it rests on allowances measured on this robot and doubled, " +
	"where a proved one rests on assumptions that you state."

// describe writes what the claim rests on.
func (s *Set) describe(c *Verdict) {
	if s.learned == nil {
		c.Assumptions = describe(s.assume)
		return
	}
	a := &s.assume
	c.Assumptions = map[string]any{
		"torque": a.Torque, "position_error": a.PositionError, "velocity_error": a.VelocityError,
		"stick_speed": a.StickSpeed, "drive_gain": a.DriveGain, "start_error": a.StartError,
		"period": s.timing.Period, "delay": s.timing.Delay, "loss": s.timing.Late.Rate, "gap": s.timing.Gap,
	}
	c.Measured = &Measured{
		Factor: measured.Factor, FrictionShare: measured.FrictionShare, InertialTorque: s.learned.allowances.Inertial,
		Chatter: s.learned.chatter, Reserve: s.learned.reserve,
		Timing: s.timing, Overdue: s.learned.overdue, CheckError: s.learned.worstError,
	}
}

// describe lists stated assumptions under their parameter names, with the one that follows from them.
func describe(a config.Assume) map[string]any {
	c, all := config.Config{Assume: a}, map[string]any{"inertia_floor": set.InertiaFloor(&a)}
	for _, parameter := range Assumptions() {
		all[parameter.Name[len(assumeSection):]] = c.Get(parameter)
	}
	return all
}

const assumeSection = "assume."

// Assumptions lists the parameters that are assumptions.
func Assumptions() (all []*config.Parameter) {
	for i, parameter := range config.Parameters {
		if strings.HasPrefix(parameter.Name, assumeSection) {
			all = append(all, &config.Parameters[i])
		}
	}
	return all
}

// peaks returns each joint's bound on its error. A validated one is about the measured position
// too, whose error may be real vibration, and is at least twice the check motions' worst error.
func (s *Set) peaks(proved *funnel.Funnel) (peaks []float64) {
	for j, joint := range proved.Joints {
		peak := floats.Max(joint.Error)
		if s.learned != nil {
			peak += s.assume.PositionError[j]
		}
		if s.learned != nil && s.learned.worstError != nil {
			peak = max(peak, measured.Factor*s.learned.worstError[j])
		}
		peaks = append(peaks, control.RoundUp(peak, digits))
	}
	return peaks
}

// tipBound is the funnel's. A validated bound claims no funnel in time, so its tip's follows from the peaks.
func (s *Set) tipBound(proved *funnel.Funnel) (distance float64) {
	if s.learned == nil {
		return proved.Tip
	}
	for j, peak := range s.peaks(proved) {
		distance += proved.Joints[j].Lever * peak
	}
	return distance
}

// checkPeaks fails where a validated peak, which may come at any time, reaches a fence.
func (s *Set) checkPeaks(proved *funnel.Funnel) error {
	for j, peak := range s.peaks(proved) {
		if joint := &proved.Joints[j]; s.learned != nil && !(peak < joint.Room) {
			return &funnel.Failure{Kind: funnel.Fence, Time: joint.RoomTime, Joint: j, Shares: joint.Shares, Need: 1, Limit: 1}
		}
	}
	return nil
}

// claim turns a finished proof into the certificate.
func (p *Problem) claim(found *Set, proved *funnel.Funnel, c *Verdict) {
	c.MaxError, c.Causes = found.peaks(proved), nil
	for cause := range proved.Joints[0].Shares {
		c.Causes = append(c.Causes, Cause{Name: funnel.Cause(cause).String()})
	}
	for j, joint := range proved.Joints {
		scale := c.MaxError[j] / floats.Max(joint.Error)
		for cause, share := range joint.Shares {
			c.Causes[cause].Share = append(c.Causes[cause].Share, control.Round(scale*share, digits))
		}
	}
	c.Causes = slices.DeleteFunc(c.Causes, func(cause Cause) bool { return floats.Max(cause.Share) == 0 })
	if _, part, _ := p.Model.Find(p.Tip); proved.Tip > 0 {
		c.Tip = &Tip{part.Link.Name, control.RoundUp(found.tipBound(proved), digits)}
	}
	c.Start = &Start{Error: found.assume.StartError, Sag: p.sag(found), AtRest: found.learned != nil}
	kept := p.keeps(c)
	if found.learned != nil {
		c.Status, c.Remark = Validated, p.remark(found, c)
		c.Claim = "On the robot as it was measured, this controller, started on the reference, " + kept + " " + Difference
		return
	}
	c.Status, c.Claim = Proved, "For every robot that fits the assumptions and the data, this controller, started in the start set, "+kept
	if c.Data.UnstatedEffort && found.assume.DriveGain == 0 {
		c.Remark = "The log's efforts are taken to be the commands, as its format says. If they were measured, set log.effort."
	} else if c.Data.UnstatedEffort {
		c.Remark = strings.TrimSpace(p.driveGainRemark(found))
	}
	p.writeFunnel(found, proved, c)
}

func (p *Problem) keeps(c *Verdict) string {
	subject := "every joint"
	if len(c.Joints) == 1 {
		subject = fmt.Sprintf("joint %q", c.Joints[0])
	}
	bound := units.Largest(units.Bound, p.Model.Joints, c.MaxError)
	if slices.ContainsFunc(p.Model.Joints, func(j robot.Joint) bool { return j.Prismatic != p.Model.Joints[0].Prismatic }) {
		bound = units.Bound(robot.Joint{}, floats.Max(c.MaxError)) + " or mm"
	}
	load := ""
	if p.Load.Least == p.Load.Most && p.Load.Most > 0 {
		load = fmt.Sprintf(", with a load of %g kg", p.Load.Most)
	} else if p.Load.Most > 0 {
		load = fmt.Sprintf(", with any load of %g to %g kg", p.Load.Least, p.Load.Most)
	}
	return fmt.Sprintf("keeps %s within %s of this reference for all of its %.4g s%s.", subject, bound, p.Reference.Duration(), load)
}

// remark says what the data behind a validated bound could not show.
func (p *Problem) remark(found *Set, c *Verdict) (text string) {
	if c.Data.Origin == trace.Rig && found.learned.worstError != nil {
		return ""
	} else if c.Data.Origin == trace.Rig {
		return "No check motion ran with this controller: the bound takes a robot that is rigid at these gains."
	}
	text = fmt.Sprintf("A log shows neither the loop's delay nor a resonance: the bound takes a delay of %.3g ms at %.4g Hz, "+
		"and a robot that is rigid at these gains.", 1e3*found.timing.Delay, 1/found.timing.Period)
	return text + p.driveGainRemark(found)
}

func (p *Problem) driveGainRemark(found *Set) string {
	if found.assume.DriveGain == 0 || p.states("assume.drive_gain") {
		return ""
	}
	return fmt.Sprintf(" The efforts may be measured ones, so it allows for a torque constant that is %.0f%% off; "+
		"if they are commands, say so with log.effort.", 100*found.assume.DriveGain)
}

// writeFunnel adds the bounds in time, and each joint's CLF.
func (p *Problem) writeFunnel(found *Set, proved *funnel.Funnel, c *Verdict) {
	group := (len(proved.Joints[0].Error) + funnelPoints - 1) / funnelPoints
	peaks := func(values []float64) (out []float64) {
		for chunk := range slices.Chunk(values, group) {
			out = append(out, control.RoundUp(floats.Max(chunk), digits))
		}
		return out
	}
	c.Funnel, c.Stability = &Funnel{Step: float64(group) * proved.Cell}, nil
	sag := p.sag(found)
	for j, start := range p.StartLevels(found) {
		clf, joint := &p.Settings.CLF[j], &proved.Joints[j]
		c.Funnel.Error = append(c.Funnel.Error, peaks(joint.Error))
		if sag != nil {
			start = math.Pow(math.Sqrt(start)+math.Sqrt(clf.Value(sag[j], 0)), 2)
		}
		c.Funnel.Level = append(c.Funnel.Level, peaks(levels(clf, start, proved.Cell, joint)))
		c.Stability = append(c.Stability, stability(clf, start, floats.Max(joint.Disturbance)))
	}
}

// levels bounds V on each cell: by the solution of ċ = α·(G·d² − c), or by the tube's corner where that is lower.
func levels(clf *control.CLF, level, cell float64, joint *funnel.Joint) []float64 {
	const rounding = 1 + 1e-9
	all, kept := make([]float64, len(joint.Error)), math.Exp(-clf.Rate*cell)
	for m, disturbance := range joint.Disturbance {
		corner := clf.Value(joint.Error[m], joint.Rate[m])
		next := kept*level + (1-kept)*clf.Gain*disturbance*disturbance
		all[m] = min(max(level, next), corner) * rounding
		level = min(next, corner)
	}
	return all
}

func stability(clf *control.CLF, startLevel, disturbance float64) Stability {
	smallest, largest := clf.Eigenvalues()
	s := Stability{
		P: [2][2]float64{{clf.P11, clf.P12}, {clf.P12, clf.P22}}, Rate: clf.Rate,
		StartLevel: startLevel, Disturbance: control.RoundUp(disturbance, digits),
	}
	s.Beta.Overshoot, s.Beta.Decay = math.Sqrt(largest/smallest), clf.Rate/2
	s.Gamma.Gain = 1 / math.Sqrt(clf.Rate*smallest)
	s.InvariantLevel = control.RoundUp(max(startLevel, clf.Gain*s.Disturbance*s.Disturbance), digits)
	s.Projected = control.RoundUp(2*math.Sqrt(clf.P22*s.InvariantLevel)*s.Disturbance, digits)
	return s
}
