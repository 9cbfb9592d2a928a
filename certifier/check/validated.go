package check

import (
	"errors"
	"math"
	"reflect"
	"slices"

	"pss_control/certifier/funnel"
	"pss_control/certifier/measured"
	"pss_control/certifier/timing"
	"pss_control/config"
	"pss_control/control"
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

// Measure takes the robot to be the estimator's model, within allowances that held on data which did not set them.
func (p *Problem) Measure(data *trace.Data) (*Set, error) {
	if err := p.admissible(); err != nil {
		return nil, err
	}
	trial := p.trial(data)
	noise, _ := data.Noise()
	l := &learned{
		robot: measured.Robot{
			Model: p.Model, Estimator: p.Estimator, StickSpeed: p.Assume.StickSpeed,
			Noise: noise, Frequency: math.Sqrt(slices.Min(p.Settings.Kp)),
			LooseStamps: provenance(data).Origin == trace.Log, Period: data.Timing().Period,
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
		return nil, Refuse(CodeCheck, "the measured allowances, doubled, fail on data that did not set them: %.1f s into the data, %v. "+
			"There the robot had changed, was touched, or moved as it had not before", float64(excess.Sample)*data.Timing().Period, excess)
	} else if err != nil {
		return nil, Refuse(CodeData, "too little data: %v to measure and check allowances on; record at least a few seconds", err)
	}
	l.data, l.part = data, both
	l.chatter, l.law = l.robot.Chatter(data, both, &p.Settings.Law), p.Settings
	if trial.WorstError != nil {
		l.reserve = l.robot.Reserve(data, trial.Checks)
	}
	times, err := p.measuredTiming(l)
	if err != nil {
		return nil, Refuse(CodeData, "too little data: %v to show the loop's delay", err)
	}
	if times.Gap > 0 {
		l.overdue = l.robot.Overdue(data, both, &times)
	}
	found := p.newSet(p.measuredAssumptions(l, data))
	found.timing, found.ranges, found.fenced, found.learned = times, measured.Ranges(p.Model, data, both), true, l
	return found, nil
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
	if (source.MeasuredEffort || source.UnstatedEffort) && !p.states("assume.drive_gain") {
		a.DriveGain = unknownDriveGain
	}
	// The robot holds still about as well as it tracks.
	for j, worst := range l.worstError {
		if !p.states("assume.start_error") {
			a.StartError[j] = control.RoundUp(measured.Factor*worst, 3)
		}
	}
	return a
}

// measuredTiming is a rig's own. A log shows nothing of the loop, so that is taken to be regular, and one period late.
func (p *Problem) measuredTiming(l *learned) (_ timing.Timing, err error) {
	data := l.data
	period, delay := p.Settings.Period, p.Estimator.Latency()
	if provenance(data).Origin != trace.Rig {
		return timing.Timing{Shortest: period, Period: period, DelayMin: max(delay, period), Delay: max(delay, period)}, nil
	}
	t := timing.Regular(data).WithLateness(data, measured.Factor, math.Sqrt(slices.Min(p.Settings.Kp)))
	if l.worstError == nil { // or else this very controller has run in that loop
		delay, err = l.robot.Latency(data, l.part)
	}
	t.DelayMin, t.Delay = delay, delay
	t.Gap = min(t.Gap, max(p.Timeout-t.Period, 0)) // a longer one stops the robot
	return t, err
}
