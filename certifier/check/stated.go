package check

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/measured"
	"pss_control/certifier/set"
	"pss_control/certifier/timing"
	"pss_control/certifier/witness"
	"pss_control/config"
	"pss_control/robot"
	"pss_control/trace"
)

// unknownDriveGain is how far a torque constant may be off where the commands were not logged.
const unknownDriveGain = 0.15

// alsoMeasured are the assumptions that hold beside measured allowances, so that stating them asks for no proof.
var alsoMeasured = []string{"assume.stick_speed", "assume.start_error", "assume.drive_gain"}

func (p *Problem) states(name string) bool { return p.Stated != nil && p.Stated(name) }

// Relies reports whether the assumptions are somebody's statement: the user's, or our simulator's.
func (p *Problem) Relies(data *trace.Data) bool {
	states := func(parameter config.Parameter) bool {
		name := parameter.Name
		return strings.HasPrefix(name, "assume.") && !slices.Contains(alsoMeasured, name) && p.states(name)
	}
	return data.Provenance.Origin == trace.Simulator || slices.ContainsFunc(config.Parameters, states)
}

// Measures reports whether the data plainly call for measured allowances: nothing was stated, and they are not exact.
func (p Problem) Measures(data *trace.Data) bool {
	if p.Relies(data) || data.Samples == 0 {
		return false
	}
	p.Blank(data)
	velocities, positions := Noisier(data, &p.Assume)
	_, late := timing.Widen(data, p.Assume, p.StatedTiming(&p.Assume))
	return velocities || positions || len(late) > 0 || 2*data.Timing().Bridged > data.Samples
}

// StatedTiming is that of some assumptions, for this law.
func (p *Problem) StatedTiming(a *config.Assume) timing.Timing {
	return timing.Stated(a, p.Settings.Period, slices.Max(p.Settings.Filter) > 0)
}

// Contradiction is the error of data that no robot within the assumptions gives.
type Contradiction struct {
	Survey *set.Survey
	// Timed are the assumptions with a timing that fits, and Late says what had to change for that.
	Timed config.Assume
	Late  []string
}

func (*Contradiction) Error() string { return "the data contradict the assumptions" }

// Fit finds the robots that fit the assumptions and the data. Its error is a *Contradiction, a *Refusal, the guide's or the context's.
func (p *Problem) Fit(ctx context.Context, data *trace.Data, guide witness.SetGuide) (*Set, error) {
	if err := p.admissible(); err != nil {
		return nil, err
	}
	if p.Measures(data) {
		return nil, Refuse(CodeNoise, "nothing was stated, and the default assumptions serve only for exact data")
	}
	certain, err := data.Certain()
	if err != nil {
		return nil, err
	}
	survey := set.NewSurvey(p.Model, p.Base, p.Tip, certain)
	timed, late := timing.Widen(data, p.Assume, p.StatedTiming(&p.Assume))
	if len(late) > 0 {
		return nil, &Contradiction{survey, timed, late}
	}
	found := p.newSet(p.Assume)
	found.robots, err = survey.Find(ctx, found.assumedOf(certain), guide, nil)
	if err == nil {
		err = found.robots.Finish(guide)
	}
	if errors.Is(err, witness.ErrEmpty) || errors.Is(err, set.ErrMismatch) {
		return nil, &Contradiction{survey, timed, nil}
	} else if err != nil {
		return nil, err
	}
	if data.Provenance.Origin != trace.Simulator {
		p.allowForReality(found, data)
	}
	return found, nil
}

// allowForReality narrows a claim that is not about our simulator.
func (p *Problem) allowForReality(found *Set, data *trace.Data) {
	found.fenced = true
	// A log that does not say what its efforts are is taken at its format's word only if no real sensor made it.
	source := provenance(data)
	if (source.MeasuredEffort || source.UnstatedEffort && !p.exact(data)) && !p.states("assume.drive_gain") {
		found.assume.DriveGain = unknownDriveGain
	}
	// These two are the user's word on all that a rigid body does not explain, wherever the robot goes.
	if data.Samples > 0 && !p.states("assume.torque") && !p.states("assume.residual") {
		found.ranges = measured.Ranges(p.Model, data, everything)
	}
}

// exact reports whether the data show no noise.
func (p *Problem) exact(data *trace.Data) bool {
	none := make([]float64, data.Joints)
	velocities, positions := Noisier(data, &config.Assume{Jerk: p.Assume.Jerk, PositionError: none, VelocityError: none})
	return !velocities && !positions
}

// assumedOf returns the assumptions that some data obey. Where the drive adds gravity, their
// efforts hold it as at each state, although it changed until the next command acted.
func (s *Set) assumedOf(data *trace.Data) *config.Assume {
	a, n := s.assume, data.Joints
	if !s.driveGravity {
		return &a
	}
	size, step, change := make([]float64, n), make([]float64, n), make([]float64, n)
	age := a.Period + a.Gap + a.Delay
	for segment := range data.All() {
		for k := range segment.Len() {
			for j, v := range segment.Velocity(k) {
				// The speed between two samples is taken to stay within twice the data's largest.
				step[j] = max(step[j], a.PositionError[j]+2*age*(math.Abs(v)+a.VelocityError[j]))
				size[j] = max(size[j], math.Abs(segment.Position(k)[j])+step[j])
			}
		}
	}
	robot.NewGravityChange(s.model).Bound(change, size, step)
	a.Torque = floats.AddTo(change, change, a.Torque)
	return &a
}

func everything(int) bool { return true }

// LeastNoise is the least bound on a noise, in standard deviations: that of a uniform one.
const LeastNoise = 1.7

// Noisier reports whether the data's velocities or positions plainly show more noise than is assumed.
func Noisier(data *trace.Data, a *config.Assume) (velocities, positions bool) {
	// A deviation is known to within deviationDoubt, and smooth motion leaves third differences of smoothShare·J·h² in velocity.
	const deviationDoubt, smoothShare = 0.9, 0.01
	position, velocity := data.Noise()
	period := data.Timing().Period
	smooth := smoothShare * a.Jerk * period * period
	for j := range velocity {
		velocities = velocities || deviationDoubt*LeastNoise*velocity[j] > a.VelocityError[j]+smooth
		positions = positions || deviationDoubt*LeastNoise*position[j] > a.PositionError[j]+smooth*period
	}
	return velocities, positions
}
