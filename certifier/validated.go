package certifier

import (
	"errors"
	"math"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/funnel"
	"pss_control/certifier/measured"
	"pss_control/certifier/timing"
	"pss_control/config"
	"pss_control/control"
	"pss_control/robot"
	"pss_control/trace"
)

// Without check motions, these tenths of the data check the allowances.
const earlyTenth, lateTenth = 3, 8

// learned is the learned model with its measured allowances.
type learned struct {
	robot      measured.Robot
	allowances *measured.Allowances
	data       *trace.Data
	part       measured.Part // of the data that set the allowances
	// chatter and reserve are the allowances for the feedback's torque under the law. Only check motions give a reserve.
	law              *control.Settings
	chatter, reserve []float64
	overdue          []timing.Missed
	// worstError is that of the check motions, or nil without any.
	worstError []float64
}

// trial divides the data, by the check motions if there are any.
func (p *Problem) trial(data *trace.Data) Trial {
	if p.Trial != nil && p.Trial.WorstError != nil {
		return *p.Trial
	}
	usable, last := measured.Part(everything), data.Samples
	if p.Trial != nil {
		usable = p.Trial.Sets
	}
	for last > 0 && !usable(last-1) {
		last--
	}
	checks := func(sample int) bool {
		tenth := 10 * sample / max(last, 1)
		return tenth == earlyTenth || tenth == lateTenth
	}
	return Trial{
		Sets:   func(sample int) bool { return usable(sample) && !checks(sample) },
		Checks: func(sample int) bool { return usable(sample) && checks(sample) },
	}
}

// measure takes the robot to be the estimator's model, within allowances that held on data which did not set them.
func (p *Problem) measure(data *trace.Data) (*Set, error) {
	trial := p.trial(data)
	noise, _ := data.Noise()
	l := &learned{
		robot: measured.Robot{
			Model: p.Model, Estimator: p.Estimator, StickSpeed: p.Assume.StickSpeed,
			Noise: noise, Frequency: math.Sqrt(slices.Min(p.Settings.Kp)),
		},
		worstError: trial.WorstError,
	}
	first, err := l.robot.Measure(data, trial.Sets)
	if err == nil {
		err = l.robot.Check(first, data, trial.Checks)
	}
	// The method has passed on this robot, and the checking data can only raise the allowances.
	both := func(sample int) bool { return trial.Sets(sample) || trial.Checks(sample) }
	if err == nil {
		l.allowances, err = l.robot.Measure(data, both)
	}
	if excess, ok := errors.AsType[*measured.Excess](err); ok {
		return nil, refuse(CodeCheck, "the measured allowances, doubled, fail on data that did not set them: %.1f s into the data, %v. "+
			"There the robot had changed, was touched, or moved as it had not before", float64(excess.Sample)*data.Timing().Period, excess)
	} else if err != nil {
		return nil, refuse(CodeData, "too little data: %v to measure and check allowances on; record at least a few seconds", err)
	}
	l.data, l.part = data, both
	l.chatter, l.law = l.robot.Chatter(data, both, &p.Settings.Law), p.Settings
	if trial.WorstError != nil {
		l.reserve = l.robot.Reserve(data, trial.Checks)
	}
	times := p.measuredTiming(data)
	if times.Gap > 0 {
		l.overdue = l.robot.Overdue(data, both, &times)
	}
	return &Set{
		assume: p.measuredAssumptions(l, data), timing: times,
		ranges: measured.Ranges(p.Model, data, both), fenced: true, learned: l,
	}, nil
}

// under returns the allowances for some settings. For other ones than the law's, the chatter is measured again.
func (l *learned) under(s *control.Settings) *funnel.Learned {
	allowed := &funnel.Learned{
		FrictionShare: measured.FrictionShare, Inertial: l.allowances.Inertial, Chatter: l.chatter, Reserve: l.reserve,
	}
	if !reflect.DeepEqual(s.Law, l.law.Law) {
		allowed.Chatter, allowed.Reserve = l.robot.Chatter(l.data, l.part, &s.Law), nil
		return allowed
	}
	for j, worst := range l.worstError { // the feedback's answer to that error
		allowed.Tremor = append(allowed.Tremor, measured.Factor*worst*s.Kp[j])
	}
	return allowed
}

// measuredAssumptions are those of the theorem that a learned model needs.
func (p *Problem) measuredAssumptions(l *learned, data *trace.Data) config.Assume {
	a := config.Assume{
		Torque: l.allowances.Torque, PositionError: l.allowances.PositionError, VelocityError: l.allowances.VelocityError,
		StickSpeed: control.RoundUp(l.robot.SlowestSeen(), 3), DriveGain: p.Assume.DriveGain, StartError: slices.Clone(p.Assume.StartError),
	}
	source := provenance(data)
	if (source.MeasuredEffort || source.UnstatedEffort) && !p.stated("assume.drive_gain") {
		a.DriveGain = unknownDriveGain
	}
	// The robot holds still about as well as it tracks.
	for j, worst := range l.worstError {
		if !p.stated("assume.start_error") {
			a.StartError[j] = control.RoundUp(measured.Factor*worst, 3)
		}
	}
	return a
}

// measuredTiming is a rig's own. A log shows nothing of the loop, so that is taken to be regular, and one period late.
func (p *Problem) measuredTiming(data *trace.Data) timing.Timing {
	period, delay := p.Settings.Period, p.Estimator.Latency()
	if provenance(data).Origin != trace.Rig {
		return timing.Timing{Shortest: period, Period: period, DelayMin: max(delay, period), Delay: max(delay, period)}
	}
	t := timing.Regular(data).WithLateness(data, measured.Factor, math.Sqrt(slices.Min(p.Settings.Kp)))
	t.DelayMin, t.Delay = delay, delay
	t.Gap = min(t.Gap, max(p.Timeout-t.Period, 0)) // a longer one stops the robot
	return t
}

// sag is how far from the reference's start a loaded robot may rest, with room to stick where the load's swing left it.
func (p *Problem) sag(found *Set) (all []float64) {
	if p.Load.Most == 0 {
		return nil
	}
	const room = 2
	for j, sag := range p.controlled().LoadSag() {
		all = append(all, control.RoundUp(room*(found.assume.StartError[j]+sag), 3))
	}
	return all
}

// startLevels returns each joint's c₀: the start error, widened by what the measurement may hide.
func (p *Problem) startLevels(found *Set) (levels []float64) {
	if found.learned == nil {
		return StartLevels(p.Settings, &found.assume)
	}
	for j, clf := range p.Settings.CLF { // for a robot at the reference's speed
		levels = append(levels, clf.Value(found.assume.StartError[j]+found.assume.PositionError[j], 0))
	}
	return levels
}

// StartLevels returns each joint's c₀ under stated assumptions.
func StartLevels(s *control.Settings, a *config.Assume) (levels []float64) {
	for j := range s.CLF {
		root := a.StartError[j]/s.CLF[j].Extent(1, 0) + blur(&s.CLF[j], a.PositionError[j], a.VelocityError[j])
		levels = append(levels, root*root)
	}
	return levels
}

// blur bounds the difference between a joint's true and measured √V.
func blur(clf *control.CLF, positionError, velocityError float64) float64 {
	return math.Sqrt(clf.Value(positionError, velocityError))
}

// Contradiction says how new data differ from all that the set allows with that load, if they do.
func (s *Set) Contradiction(data *trace.Data, load robot.Payload) error {
	if s.learned != nil {
		loaded := s.learned.robot
		loaded.Tip, loaded.Load = s.tip, load
		err := loaded.Check(s.learned.allowances, data, everything)
		if errors.Is(err, measured.ErrTooShort) {
			return nil
		}
		return err
	}
	certain, err := data.Certain()
	if err != nil {
		return err
	}
	a, loaded := s.assumedOf(certain), measured.Robot{Model: s.model, Tip: s.tip, Load: load}
	torque := loaded.LoadTorque(certain)
	a.Torque = floats.AddTo(torque, torque, a.Torque)
	if !s.Admits(a, certain) {
		return errors.New("no robot of the certified set moves like this")
	}
	return nil
}
