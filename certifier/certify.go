package certifier

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/config"
	"pss_control/control"
	"pss_control/robot"
	"pss_control/trace"
)

const (
	// MaxJoints is the most that a proof handles. Its time grows with about the sixth power of their number.
	MaxJoints = 10
	// funnelPoints is the most entries that a certificate's funnel has.
	funnelPoints = 500
)

// Problem is a controller on a reference, and what is assumed of the robot.
type Problem struct {
	Model     *robot.Model
	Base      *robot.Base
	Settings  *control.Settings
	Estimator *control.Estimator // nil for the URDF
	Reference *control.Reference
	Assume    config.Assume // from Resolve
	Tip       string
	// Fenced says that the controller stops at its fences, and Timeout after how many seconds without a state.
	Fenced  bool
	Timeout float64
	// Diagnose asks which assumptions would fit contradicting data, which takes many times as long as a proof.
	Diagnose bool
}

// Provable reports whether the proof covers this kind of controller.
func (p *Problem) Provable() bool {
	return !p.Settings.MinNorm && (p.Estimator == nil || p.Estimator.Kind == control.Structured)
}

// Blank returns a certificate that identifies the problem and claims nothing yet.
// It also settles the assumed period, where that was left open.
func (p *Problem) Blank(data *trace.Data) *Certificate {
	s, timing := p.Settings, data.Timing()
	if p.Assume.Period == 0 {
		p.Assume.Period = max(s.Period, control.Round(timing.Period, 3))
	}
	return &Certificate{
		Version: Version, Status: Refused, Joints: p.Model.Names(), MaxError: []float64{}, Assumptions: describe(p.Assume),
		Controller: Controller{s.Period, s.Kp, s.Kd, s.EffortLimit, p.Estimator != nil && !slices.Equal(p.Estimator.Parameters, p.Model.Nominal)},
		Data:       DataSummary{data.Samples, timing.Period, timing.Longest},
		Hashes: Hashes{
			Model: control.Hash(p.Model.Description.Text), Reference: control.Hash(p.Reference.CSV(p.Model.Names())),
			Controller: s.Hash(p.Model, p.Estimator), Data: data.Hash,
		},
	}
}

// Set is the robots that fit the assumptions and the data.
type Set struct{ known *knowledge }

// Certify proves a bound, or refuses. The error is only ever the context's.
// The set is nil where the data contradict the assumptions.
func (p Problem) Certify(ctx context.Context, data *trace.Data) (*Certificate, *Set, error) {
	c := p.Blank(data)
	if n := len(p.Model.Joints); n > MaxJoints {
		c.Refuse(refuse(CodeSize, "the proof handles at most %d joints, and this robot has %d; lock the others with robot.locked", MaxJoints, n))
		return c, nil, nil
	}
	set, err := p.identify(ctx, data, c)
	if err == nil {
		err = p.prove(ctx, set, c)
	}
	return c, set, conclude(ctx, c, err)
}

// Recertify proves a bound on another reference, with the set that Certify found from the same data and assumptions.
func (p Problem) Recertify(ctx context.Context, data *trace.Data, set *Set) (*Certificate, error) {
	c := p.Blank(data)
	return c, conclude(ctx, c, p.prove(ctx, set, c))
}

func conclude(ctx context.Context, c *Certificate, err error) error {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		c.Refuse(refusal)
	} else if err != nil {
		c.Refuse(refuse(CodeNumerical, "%v; widen assume.torque", err))
	}
	return ctx.Err()
}

func (p *Problem) identify(ctx context.Context, data *trace.Data, c *Certificate) (*Set, error) {
	timed, late := p.checkTiming(data)
	known, err := study(ctx, p, &p.Assume, data, nil)
	if err == nil && len(known.bounds) <= fewParameters {
		err = known.tighten()
	} else if err == nil {
		err = known.narrow(true)
	}
	if late != nil || errors.Is(err, ErrEmpty) || errors.Is(err, errMismatch) {
		return nil, p.diagnose(ctx, data, timed, late, c)
	} else if err != nil {
		return nil, err
	}
	return &Set{known}, nil
}

func (p *Problem) prove(ctx context.Context, set *Set, c *Certificate) error {
	switch {
	case !p.Provable():
		return refuse(CodeMismatch, "the proof covers the tracking law with the structured estimator only")
	case p.Assume.Period < p.Settings.Period*(1-1e-9):
		return refuse(CodeTiming, "assume.period is %g s, which is shorter than the control period of %g s; raise it or control.rate", p.Assume.Period, p.Settings.Period)
	case p.Assume.Period+p.Assume.Delay-p.Assume.DelayMin > p.Timeout:
		return refuse(CodeTiming, "with the assumed period and delay, states may arrive %.3g s apart, but the controller stops after %g s without one; raise safety.state_timeout or the rate",
			p.Assume.Period+p.Assume.Delay-p.Assume.DelayMin, p.Timeout)
	case 2*p.Assume.Period+p.Assume.Delay > control.LeadIn:
		return refuse(CodeTiming, "twice assume.period plus assume.delay is above the limit of %g s", control.LeadIn)
	case 2*floats.Max(p.Assume.PositionError) >= control.JumpSize:
		return refuse(CodeNoise, "the controller would take a position error of %g for a jump, and stop", floats.Max(p.Assume.PositionError))
	}
	f := newProof(p, set.known)
	if err := f.march(ctx); err != nil {
		return err
	}
	f.write(c)
	return nil
}

// StartLevels returns each joint's c₀: the start error, widened by what the measurement may hide.
func StartLevels(s *control.Settings, a *config.Assume) (levels []float64) {
	for j := range s.CLF {
		root := a.StartError[j]/s.CLF[j].Extent(1, 0) + blur(s, a, j)
		levels = append(levels, root*root)
	}
	return levels
}

// blur bounds the difference between a joint's true and measured √V.
func blur(s *control.Settings, a *config.Assume, j int) float64 {
	return math.Sqrt(s.CLF[j].Value(a.PositionError[j], a.VelocityError[j]))
}

// write turns a finished proof into the certificate.
func (f *proof) write(c *Certificate) {
	const digits = 4
	group := (f.cells + funnelPoints - 1) / funnelPoints
	c.Status, c.Funnel = Proved, &Funnel{Step: float64(group) * f.cell}
	c.Causes = []Cause{{Name: "start set"}}
	for _, name := range causeNames {
		c.Causes = append(c.Causes, Cause{Name: name})
	}
	for j, r := range f.responses {
		clf, errors := &f.Settings.CLF[j], f.size[outError][j]
		levels, level, kept := make([]float64, f.cells), f.startLevel[j], math.Exp(-clf.Rate*f.cell)
		for m, d := range f.disturbance[j] {
			next := kept*level + (1-kept)*clf.Gain*d*d
			levels[m], level = max(level, next)*(1+1e-9), next
		}
		peaks := func(values []float64) (out []float64) {
			for chunk := range slices.Chunk(values, group) {
				out = append(out, control.RoundUp(floats.Max(chunk), digits))
			}
			return out
		}
		c.Funnel.Error, c.Funnel.Level = append(c.Funnel.Error, peaks(errors)), append(c.Funnel.Level, peaks(levels))
		peak := floats.MaxIdx(errors)
		c.MaxError = append(c.MaxError, control.RoundUp(errors[peak], digits))
		c.Causes[0].Share = append(c.Causes[0].Share, control.Round(r.free[outError][peak], digits))
		for cause := range f.byCause {
			c.Causes[1+cause].Share = append(c.Causes[1+cause].Share, control.Round(r.forced(outError, f.byCause[cause][j][:peak+1], 0), digits))
		}
		smallest, largest := clf.Eigenvalues()
		s := Stability{P: [2][2]float64{{clf.P11, clf.P12}, {clf.P12, clf.P22}}, Rate: clf.Rate, StartLevel: f.startLevel[j], Disturbance: control.RoundUp(f.worst[j], digits)}
		s.Beta.Overshoot, s.Beta.Decay, s.Gamma.Gain = math.Sqrt(largest/smallest), clf.Rate/2, 1/math.Sqrt(clf.Rate*smallest)
		s.InvariantLevel = control.RoundUp(max(s.StartLevel, clf.Gain*s.Disturbance*s.Disturbance), digits)
		s.Projected = control.RoundUp(2*math.Sqrt(clf.P22*s.InvariantLevel)*s.Disturbance, digits)
		c.Stability = append(c.Stability, s)
	}
	_, part, _ := f.Model.Find(f.Tip)
	if f.tip > 0 {
		c.Tip = &Tip{part.Link.Name, control.RoundUp(f.tip, digits)}
	}
	subject, unit := "every joint", "rad"
	if f.n == 1 {
		subject = fmt.Sprintf("joint %q", f.Model.Joints[0].Name)
	}
	if slices.ContainsFunc(f.Model.Joints, func(j robot.Joint) bool { return j.Prismatic }) {
		unit = "rad or m"
	}
	c.Claim = fmt.Sprintf("For every robot that fits the assumptions and the data, this controller, started in the start set, keeps %s within %g %s of this reference for all of its %.4g s.",
		subject, control.RoundUp(floats.Max(c.MaxError), 2), unit, f.Reference.Duration())
}

// Contains reports whether a robot's parameters lie in the set's enclosure.
func (s *Set) Contains(theta robot.Parameters) bool {
	k := s.known
	base := k.base.Of(theta)
	z := floats.SubTo(make([]float64, len(base)), base, k.centre)
	for i := range slices.Backward(z) {
		row := k.shape.RawRowView(i)
		z[i] = (z[i] - floats.Dot(row[i+1:], z[i+1:])) / row[i]
	}
	const slack = 1e-9
	for i, x := range z {
		if math.Abs(x-k.box[i].centre()) > k.box[i].radius()+slack || math.Abs(base[i]-k.bounds[i].centre()) > k.bounds[i].radius()+slack {
			return false
		}
	}
	return floats.Norm(z, 2) <= 1+slack
}

// Extreme returns the robot of the set that makes row·θ largest, for a row of the regressor.
// It is written with the base parameters alone, which gives the same dynamics.
func (s *Set) Extreme(row []float64) (robot.Parameters, error) {
	k := s.known
	picked, z := make([]float64, len(k.centre)), make([]float64, len(k.centre))
	k.base.Pick(picked, row)
	k.toZ(z, picked)
	_, err := k.lp.Maximise(z)
	theta := make(robot.Parameters, len(k.model.Nominal))
	for i, column := range k.base.Columns {
		theta[column] = min(max(k.centre[i]+floats.Dot(k.shape.RawRowView(i), k.lp.X[:len(z)]), k.bounds[i].low), k.bounds[i].high)
	}
	return theta, err
}
