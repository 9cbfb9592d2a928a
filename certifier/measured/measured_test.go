package measured_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"pss_control/certifier/measured"
	"pss_control/certifier/timing"
	"pss_control/control"
	"pss_control/internal/testkit/fixture"
	"pss_control/robot"
	"pss_control/trace"
)

const friction = 0.2 // N·m, in the model

// swing is a log of the pendulum, written from closed forms, in which the model is wrong by known amounts.
type swing struct {
	torque, noise, frictionScale, knock float64
}

func pendulum(t *testing.T) *measured.Robot {
	t.Helper()
	m, err := robot.Load("pendulum", nil)
	fixture.Check(t, err)
	estimator := control.NewEstimator(m)
	estimator.Parameters[m.Coulomb(0)] = friction
	return &measured.Robot{Model: m, Estimator: estimator, StickSpeed: 0.01, Noise: []float64{0}, Frequency: 30}
}

func (s swing) record(t *testing.T, seed uint64) *trace.Data {
	t.Helper()
	const period, inertia, weight = 0.001, 0.25 * 0.5 * 0.5, 0.25 * 0.5 * 9.81
	random, store := rand.New(rand.NewPCG(seed, 1)), trace.NewStore(1)
	for k := range 6000 {
		now := float64(k) * period
		middle := now + period/2 // a held torque acts like its value there
		torque := -inertia*4*math.Sin(2*middle) - weight*math.Sin(math.Sin(2*middle)) + s.torque*math.Cos(3*middle)
		torque += s.frictionScale * math.Copysign(friction, math.Cos(2*middle))
		position := math.Sin(2*now) + s.noise*(2*random.Float64()-1)
		if k >= 3000 && k < 3008 {
			position += s.knock
		}
		store.Add(int64(k)*1e6, []float64{position}, []float64{2 * math.Cos(2*now)}, []float64{torque})
	}
	data, err := store.Snapshot()
	fixture.Check(t, err)
	return data
}

func all(int) bool { return true }

func TestAllowancesAreTwiceWhatTheModelMisses(t *testing.T) {
	for _, s := range []swing{{torque: 0.05}, {torque: 0.3}, {torque: 0.05, noise: 1e-4}, {torque: 0.02, noise: 1e-3}} {
		s.frictionScale = 1
		r := pendulum(t)
		r.Noise[0] = s.noise / math.Sqrt(3)
		a, err := r.Measure(s.record(t, 1), all)
		fixture.Check(t, err)
		if a.Torque[0] < 1.95*s.torque || a.Torque[0] > 2.1*s.torque+25*s.noise {
			t.Errorf("%+v: the torque's allowance is %g", s, a.Torque[0])
		}
		if a.PositionError[0] < 1.95*s.noise || a.PositionError[0] > 2.1*s.noise+2e-4*s.torque {
			t.Errorf("%+v: the position's allowance is %g", s, a.PositionError[0])
		}
		if math.Abs(a.Inertial[0]-max(0.25, s.torque)) > 0.01+10*s.noise {
			t.Errorf("%+v: the largest inertial torque is %g", s, a.Inertial[0])
		}
	}
}

func TestAllowancesHoldOnTheSameRobotAndNoOther(t *testing.T) {
	const noise = 1e-5
	r := pendulum(t)
	r.Noise[0] = noise / math.Sqrt(3)
	a, err := r.Measure(swing{torque: 0.005, noise: noise, frictionScale: 1}.record(t, 1), all)
	fixture.Check(t, err)
	for words, s := range map[string]swing{
		"":                           {torque: 0.008, frictionScale: 1.09},
		"an unexplained torque of 0": {torque: 0.005, frictionScale: 1.2},
		"an unexplained torque":      {torque: 0.04, frictionScale: 1},
		"a quick unexplained motion": {torque: 0.005, frictionScale: 1, knock: 3e-4},
	} {
		s.noise = noise
		err := r.Check(a, s.record(t, 2), all)
		if words == "" {
			fixture.Check(t, err)
			continue
		}
		fixture.Fails(t, err, words, "hinge")
		excess, _ := errors.AsType[*measured.Excess](err)
		if s.knock > 0 && math.Abs(float64(excess.Sample-3004)) > 20 {
			t.Errorf("the knock at sample 3000 was found at %d", excess.Sample)
		}
	}
}

func TestOnlyTheChosenPartCounts(t *testing.T) {
	r, data := pendulum(t), swing{torque: 0.01, frictionScale: 1, knock: 0.01}.record(t, 1)
	a, err := r.Measure(data, func(sample int) bool { return sample < 2500 })
	fixture.Check(t, err)
	if a.PositionError[0] > 1e-5 {
		t.Errorf("a knock outside the part raised the allowance to %g", a.PositionError[0])
	}
	_, err = r.Measure(data, func(sample int) bool { return sample < 500 })
	if !errors.Is(err, measured.ErrTooShort) {
		t.Errorf("half a second gave allowances: %v", err)
	}
}

// Noise of ε reaches the torque as about M·(kp + kd/filter)·ε.
func TestChatterCoversTheFeedbacksAnswerToNoise(t *testing.T) {
	const noise, inertia = 1e-3, 0.0625
	law := &control.Law{Kp: []float64{900}, Kd: []float64{48}, Filter: []float64{0.008}}
	data := swing{noise: noise, frictionScale: 1}.record(t, 3)
	var before, rate, worst float64
	for s := range data.All() {
		for k := range s.Len() {
			off := s.Position(k)[0] - math.Sin(2*s.Time(k))
			rate += control.FilterShare(0.001, law.Filter[0]) * ((off-before)/0.001 - rate)
			before = off
			worst = max(worst, inertia*math.Abs(law.Kp[0]*off+law.Kd[0]*rate))
		}
	}
	chatter := pendulum(t).Chatter(data, all, law)[0]
	if chatter < worst || chatter > 5*worst {
		t.Errorf("the allowance is %g, and the feedback reached %g", chatter, worst)
	}
}

func TestNothingIsCoveredBeyondATenthOfTheDatasRange(t *testing.T) {
	m := pendulum(t).Model
	ranges := measured.Ranges(m, swing{}.record(t, 1), all)
	wave := func(centre, amplitude, frequency float64) *control.Reference {
		return control.Sample(1, 7/frequency, func(t float64, at control.Point) {
			at.Position[0] = centre + amplitude*math.Sin(frequency*t)
			at.Velocity[0] = amplitude * frequency * math.Cos(frequency*t)
			at.Acceleration[0] = -amplitude * frequency * frequency * math.Sin(frequency*t)
		})
	}
	fixture.Check(t, measured.Covers(m, ranges, wave(0, 1.19, 2)))
	fixture.Fails(t, measured.Covers(m, ranges, wave(0, 1.21, 1)), "takes joint \"hinge\" to 1.2")
	fixture.Fails(t, measured.Covers(m, ranges, wave(0, 0.5, 4.9)), "moves joint \"hinge\" at 2.4")
	m.Joints[0].Continuous = true
	fixture.Check(t, measured.Covers(m, ranges, wave(4*math.Pi, 1, 2)))
	fixture.Fails(t, measured.Covers(m, ranges, wave(math.Pi, 0.1, 2)), "takes joint")
}

// Every tenth state is lost, and the command then changes by a known step.
func TestOverdueStatesAreChargedWhatTheCommandThenChanged(t *testing.T) {
	const inertia, step = 0.0625, 0.01
	store, zero := trace.NewStore(1), []float64{0}
	for k := range 5000 {
		if k%10 != 9 {
			store.Add(int64(k)*1e6, zero, zero, []float64{step * float64(k/10%2)})
		}
	}
	data, err := store.Snapshot()
	fixture.Check(t, err)
	got, each := pendulum(t).Overdue(data, all, &timing.Timing{Shortest: 0.001, Period: 0.001})[0], 0.0005*step/inertia
	if math.Abs(got.Rate/(2*each/0.01)-1) > 0.01 || math.Abs(got.Burst/(2*each)-1) > 0.01 || math.Abs(got.Peak-2*step/inertia) > 1e-9 {
		t.Errorf("%+v, for %g every 10 ms", got, each)
	}
	longer := &timing.Timing{Shortest: 0.001, Period: 0.001, Gap: 0.006}
	if wider := pendulum(t).Overdue(data, all, longer)[0]; math.Abs(wider.Burst/got.Burst-9) > 0.01 {
		t.Errorf("%+v, for a gap three times as long", wider)
	}
	if none := pendulum(t).Overdue(data, func(sample int) bool { return sample < 5 }, longer); none != nil {
		t.Errorf("%+v, from no late state", none)
	}
}

func TestTheReserveIsTwiceWhatFrictionAndFeedbackTook(t *testing.T) {
	got := pendulum(t).Reserve(swing{torque: 0.1, frictionScale: 1.5}.record(t, 1), all)[0]
	if want := 2 * (0.1 + 1.5*friction); math.Abs(got/want-1) > 0.05 {
		t.Errorf("%g, want %g", got, want)
	}
}
