package certifier

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/diagnosis"
	"pss_control/certifier/measured"
	"pss_control/certifier/set"
	"pss_control/certifier/timing"
	"pss_control/config"
	"pss_control/robot"
	"pss_control/trace"
)

// unknownDriveGain is how far a torque constant may be off where the commands were not logged.
const unknownDriveGain = 0.15

// alsoMeasured are the assumptions that hold beside measured allowances, so that stating them asks for no proof.
var alsoMeasured = []string{"assume.stick_speed", "assume.start_error", "assume.drive_gain"}

func (p *Problem) stated(name string) bool { return p.Stated != nil && p.Stated(name) }

// relies reports whether the assumptions are somebody's statement: the user's, or our simulator's.
func (p *Problem) relies(data *trace.Data) bool {
	states := func(parameter config.Parameter) bool {
		name := parameter.Name
		return strings.HasPrefix(name, "assume.") && !slices.Contains(alsoMeasured, name) && p.stated(name)
	}
	return data.Provenance.Origin == trace.Simulator || slices.ContainsFunc(config.Parameters, states)
}

// Measures reports whether the data plainly call for measured allowances: nothing was stated, and they are not exact.
func (p Problem) Measures(data *trace.Data) bool {
	if p.relies(data) || data.Samples == 0 {
		return false
	}
	p.Blank(data)
	velocities, positions := diagnosis.Noisier(data, &p.Assume)
	_, late := diagnosis.CheckTiming(data, p.Assume, p.statedTiming(&p.Assume))
	return velocities || positions || len(late) > 0 || 2*data.Timing().Bridged > data.Samples
}

func (p *Problem) statedTiming(a *config.Assume) timing.Timing {
	return timing.Stated(a, p.Settings.Period, slices.Max(p.Settings.Filter) > 0)
}

// contradiction is the error of data that no robot within the assumptions gives.
type contradiction struct {
	survey *set.Survey
	// timed are the assumptions with a timing that fits, and late what had to change for that.
	timed config.Assume
	late  []diagnosis.Fault
}

func (*contradiction) Error() string { return "the data contradict the assumptions" }

// fit finds the robots that fit the assumptions and the data.
func (p *Problem) fit(ctx context.Context, data *trace.Data) (*Set, error) {
	certain, err := data.Certain()
	if err != nil {
		return nil, err
	}
	survey := set.NewSurvey(p.Model, p.Base, p.Tip, certain)
	timed, late := diagnosis.CheckTiming(data, p.Assume, p.statedTiming(&p.Assume))
	if len(late) > 0 {
		return nil, &contradiction{survey, timed, late}
	}
	found := &Set{assume: p.Assume, driveGravity: p.Settings.DriveGravity, model: p.Model}
	found.Set, err = survey.Find(ctx, found.assumedOf(certain), nil)
	if err == nil {
		err = found.Sharpen()
	}
	if errors.Is(err, set.ErrEmpty) || errors.Is(err, set.ErrMismatch) {
		return nil, &contradiction{survey, timed, nil}
	} else if err != nil {
		return nil, err
	}
	if data.Provenance.Origin == trace.Simulator {
		return found, nil
	}
	found.fenced = true
	if data.Provenance.MeasuredEffort && !p.stated("assume.drive_gain") {
		found.assume.DriveGain = unknownDriveGain
	}
	// These two are the user's word on all that a rigid body does not explain, wherever the robot goes.
	if data.Samples > 0 && !p.stated("assume.torque") && !p.stated("assume.residual") {
		found.ranges = measured.Ranges(p.Model, data, everything)
	}
	return found, nil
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
