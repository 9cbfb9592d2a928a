package certifier_test

import (
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/certifier/measured"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/internal/testkit/fixture"
	"pss_control/internal/testkit/scenario"
	"pss_control/internal/units"
	"pss_control/plant"
	"pss_control/robot"
	"pss_control/trace"
)

// logged is a simulated robot's data, passed off as a log, with the model learned from them.
type logged struct {
	*scenario.Outcome
	truth *robot.Model
}

func newLogged(t *testing.T, settings ...string) logged {
	t.Helper()
	o := scenario.Run(t, append(settings, "learning.episodes:=2", "certificate.method:=sampled")...)
	truth, err := plant.Truth(o.Model, o.Given)
	fixture.Check(t, err)
	return logged{o, truth}
}

// data copies the samples under a provenance. Change may alter each one's efforts, given the share of the data before it.
func (l logged) data(t *testing.T, source trace.Provenance, change func(share float64, effort []float64)) *trace.Data {
	t.Helper()
	store := trace.NewStore(len(l.Model.Joints))
	store.From(source)
	for s := range l.History.Data.All() {
		for k := range s.Len() {
			effort := slices.Clone(s.Effort(k))
			if change != nil {
				change(float64(s.Offset+k)/float64(l.History.Data.Samples), effort)
			}
			store.Add(s.Stamp(k), s.Position(k), s.Velocity(k), effort)
		}
		store.Break()
	}
	data, err := store.Snapshot()
	fixture.Check(t, err)
	return data
}

// certify does what pss certify does for somebody who states only those settings.
func (l logged) certify(t *testing.T, data *trace.Data, settings ...string) (certifier.Problem, *certifier.Certificate, *certifier.Set) {
	t.Helper()
	given := scenario.Config(t, append([]string{"robot.urdf:=" + l.Given.Robot.URDF, "safety.dry_run:=true"}, settings...)...)
	x := scenario.Experiment(t, given).Suited(t.Context(), l.Initial, data)
	verdict, set, err := x.Certify(t.Context(), l.Initial, experiment.History{Data: data}, true)
	fixture.Check(t, err)
	return x.Problem(l.Initial), verdict, set
}

var (
	commanded     = trace.Provenance{Origin: trace.Log}
	measuredForce = trace.Provenance{Origin: trace.Log, MeasuredEffort: true}
	noisyArm      = []string{"robot.urdf:=two_link", "plant.encoder_bits:=17", "plant.velocity_noise:=0.01", "plant.coulomb:=[0.1,0.05]"}
)

// The adversary has the learned model, and uses every allowance at once.
func TestNoRunWithinTheAllowancesPassesAValidatedBound(t *testing.T) {
	for name, c := range map[string]struct {
		settings []string
		source   trace.Provenance
	}{"rough": {[]string{"rough"}, commanded}, "measured efforts": {[]string{"rough"}, measuredForce}, "arm": {noisyArm, commanded}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLogged(t, c.settings...)
			p, verdict, set := l.certify(t, l.data(t, c.source, nil))
			if verdict.Status != certifier.Validated || !strings.Contains(verdict.Claim, certifier.Difference) {
				t.Fatalf("%s: %s%s", verdict.Status, verdict.Claim, verdict.Reason)
			}
			var startLevels []float64
			p.Assume, startLevels = p.Allowed(set)
			used := 0.0
			for seed := range uint64(8) {
				random, m := rand.New(rand.NewPCG(seed, 4)), *l.Model
				m.Nominal = slices.Clone(l.Initial.Parameters)
				for j := range m.Joints {
					day := 1 + measured.FrictionShare*float64(2*random.IntN(2)-1)
					m.Nominal[m.Coulomb(j)] *= day
					m.Nominal[m.Viscous(j)] *= day
				}
				a := &adversary{
					Problem: &p, robot: &m, random: random, startLevels: startLevels,
					joint: random.IntN(len(m.Joints)), side: float64(seed%3) - 1,
				}
				fixture.Check(t, a.run(p.Reference, func(_ float64, e, _ []float64) {
					for j := range e {
						used = max(used, math.Abs(e[j])/verdict.MaxError[j])
					}
				}))
			}
			t.Logf("the worst run reached %.0f%% of %v", 100*used, verdict.MaxError)
			if used > 1 || used < 0.15 {
				t.Fail()
			}
		})
	}
}

// The torque constant is 10% off, so the log's efforts and the learned model are too, and commands act more strongly.
func TestALogOfMeasuredEffortsAllowsForTheDrivesGain(t *testing.T) {
	l := newLogged(t, "pendulum")
	floats.Scale(1.1, l.Initial.Parameters)
	data := l.data(t, measuredForce, func(_ float64, effort []float64) { effort[0] *= 1.1 })
	worstShare := func(settings ...string) (used float64) {
		p, verdict, _ := l.certify(t, data, append(settings, "assume.tolerance:=0.6")...)
		if verdict.Status != certifier.Proved || verdict.Data.Provenance != measuredForce {
			t.Fatalf("%s, from %+v: %s", verdict.Status, verdict.Data, verdict.Reason)
		}
		a := &adversary{Problem: &p, robot: l.truth, random: rand.New(rand.NewPCG(1, 1))}
		fixture.Check(t, a.run(p.Reference, func(_ float64, e, _ []float64) { used = max(used, math.Abs(e[0])/verdict.MaxError[0]) }))
		return used
	}
	if with, without := worstShare(), worstShare("assume.drive_gain:=0"); with > 1 || without < 5 {
		t.Errorf("the robot used %.2f of its bound, and %.2f of one that trusts the drive", with, without)
	}
}

func TestNothingIsClaimedOutsideALogsRangeOrTheFences(t *testing.T) {
	near := "reference.file:=" + fixture.Write(t, "near.csv", "time,hinge.position\n0,0\n2,1\n")
	far := "reference.file:=" + fixture.Write(t, "far.csv", "time,hinge.position\n0,0\n2,1.6\n4,3.14\n")
	for _, name := range []string{"pendulum", "rough"} {
		l := newLogged(t, name)
		data := l.data(t, commanded, nil)
		if _, verdict, _ := l.certify(t, data, far); verdict.Code != certifier.CodeRange {
			t.Errorf("%s: %s, %s", name, verdict.Status, verdict.Reason)
		}
		if _, verdict, _ := l.certify(t, data, "safety.upper:=0.5", far); verdict.Code != certifier.CodeFence {
			t.Errorf("%s: %s, %s", name, verdict.Status, verdict.Reason)
		}
	}
	l := newLogged(t, "pendulum")
	if _, verdict, _ := l.certify(t, l.data(t, commanded, nil), near, "safety.upper:=1.0005"); verdict.Code != certifier.CodeFence {
		t.Errorf("with a fence just beyond the reference: %s, %s", verdict.Status, verdict.Reason)
	}
	for name, data := range map[string]*trace.Data{"the simulator's": l.History.Data, "stated": l.data(t, commanded, nil)} {
		settings := map[string][]string{"stated": {"assume.torque:=0.002"}}[name]
		if _, verdict, _ := l.certify(t, data, append(settings, far)...); verdict.Status != certifier.Proved {
			t.Errorf("with %s assumptions: %s", name, verdict.Reason)
		}
	}
}

func TestAllowancesThatFailOnTheRestOfALogGiveNoBound(t *testing.T) {
	l := newLogged(t, "rough")
	touched := func(share float64, effort []float64) {
		if share > 0.83 && share < 0.85 {
			effort[0] += 0.5
		}
	}
	_, verdict, _ := l.certify(t, l.data(t, commanded, touched))
	if verdict.Code != certifier.CodeCheck {
		t.Fatalf("%s: %s", verdict.Status, verdict.Reason)
	}
	fixture.Mentions(t, verdict.Reason, "hinge", "unexplained torque")
}

func TestAValidatedBoundIsAtLeastTwiceTheCheckMotionsError(t *testing.T) {
	l := newLogged(t, "rough")
	data := l.data(t, commanded, nil)
	p, plain, _ := l.certify(t, data)
	worst := 3 * plain.MaxError[0]
	p.Assume.StartError = []float64{0}
	p.Stated = func(name string) bool { return name == "assume.start_error" }
	p.Trial = &certifier.Trial{
		Sets: func(sample int) bool { return sample < data.Samples/2 }, Checks: func(sample int) bool { return sample >= data.Samples/2 },
		WorstError: []float64{worst},
	}
	verdict, _, err := p.Certify(t.Context(), data)
	fixture.Check(t, err)
	if verdict.Status != certifier.Validated || verdict.MaxError[0] < 2*worst {
		t.Errorf("%s to %v, after a check motion that erred by %g: %s", verdict.Status, verdict.MaxError, worst, verdict.Reason)
	}
}

func TestARigsDataValidateNoControllerThatIsTooSlowOrStartsTooFarOff(t *testing.T) {
	l := newLogged(t, "rough")
	data, gains := l.data(t, trace.Provenance{Origin: trace.Rig}, nil), []string{
		"control.kp:=900",
		"control.kd:=48",
		"control.velocity_filter:=0.005",
	}
	for setting, code := range map[string]certifier.Code{
		"control.rate:=1000": "", "control.rate:=50": certifier.CodeGain, "assume.start_error:=0.2": certifier.CodeEffort,
	} {
		if _, verdict, _ := l.certify(t, data, append(gains, setting)...); verdict.Code != code {
			t.Errorf("%s: %s, %s", setting, verdict.Status, verdict.Reason)
		}
	}
}

// The data hold gravity as at each state, and the drive's changes until the command acts.
func TestADriveThatAddsGravityLateIsProved(t *testing.T) {
	o := scenario.Run(t, "pendulum", "learning.episodes:=2", "control.drive_gravity:=true",
		"plant.delay:=3", "assume.delay:=0.003", "assume.delay_min:=0.003", "assume.torque:=0.0005")
	o.Proves(t, 0.05)
}

func TestASetKnowsItsRobotAgain(t *testing.T) {
	for _, name := range []string{"pendulum", "rough"} {
		l := newLogged(t, name)
		_, verdict, set := l.certify(t, l.data(t, commanded, nil))
		if !certifier.Bounded(verdict.Status) {
			t.Fatal(verdict.Reason)
		}
		fixture.Check(t, set.Contradiction(newLogged(t, name, "exploration.mode:=paper").History.Data, robot.Payload{}))
		warm := l.data(t, commanded, func(_ float64, effort []float64) {
			effort[0] *= map[string]float64{"pendulum": 1.03, "rough": 1.2}[name]
		})
		if set.Contradiction(warm, robot.Payload{}) == nil {
			t.Errorf("%s: a drive that has lost torque passes for the same robot", name)
		}
	}
}

func TestAnOfferedRemedyGivesTheBoundThatItPromises(t *testing.T) {
	l := newLogged(t, "two_link")
	settings := []string{"assume.torque:=0.03", "control.kp:=9", "control.kd:=5"}
	_, verdict, _ := l.certify(t, l.History.Data, settings...)
	offer := regexp.MustCompile(`With (control.kp:=\S+) and (control.kd:=\S+), the bound would be (\S+ mrad)`).
		FindStringSubmatch(verdict.Reason)
	if offer == nil {
		t.Fatalf("%s: %s", verdict.Status, verdict.Reason)
	}
	_, verdict, _ = l.certify(t, l.History.Data, append(settings, offer[1], offer[2])...)
	if verdict.Status != certifier.Proved || units.Largest(units.Bound, l.Model.Joints, verdict.MaxError) != offer[3] {
		t.Errorf("%q gave %v: %s", offer[0], verdict.MaxError, verdict.Reason)
	}
	_, verdict, _ = l.certify(t, l.History.Data, "assume.torque:=20")
	fixture.Mentions(t, verdict.Reason, "No remedy was found")
}

func TestOnlyAStartInTheStartSetCounts(t *testing.T) {
	for _, name := range []string{"pendulum", "rough"} {
		l := newLogged(t, name)
		_, verdict, _ := l.certify(t, l.data(t, commanded, nil))
		within := verdict.Start.Error[0]
		for _, c := range []struct {
			e, rate float64
			started bool
		}{{0.5 * within, 0, true}, {-1.01 * within, 0, false}, {math.NaN(), 0, false}, {0, 1, verdict.Start.AtRest}} {
			if verdict.Started([]float64{c.e}, []float64{c.rate}) != c.started {
				t.Errorf("%s: %+v", name, c)
			}
		}
	}
}

func TestAProofFromANoisyLogAllowsForEffortsThatMayBeMeasured(t *testing.T) {
	for name, gain := range map[string]float64{"rough": 0.15, "pendulum": 0} {
		l := newLogged(t, name)
		_, verdict, _ := l.certify(t, l.data(t, trace.Provenance{Origin: trace.Log, UnstatedEffort: true}, nil),
			"control.kp:=400", "control.kd:=32", "assume.position_error:=0.0002", "assume.velocity_error:=0.02", "assume.delay:=0.001")
		if verdict.Status != certifier.Proved || verdict.Assumptions["drive_gain"] != gain {
			t.Errorf("%s: %s with a drive gain of %v: %s", name, verdict.Status, verdict.Assumptions["drive_gain"], verdict.Reason)
		}
		fixture.Mentions(t, verdict.Remark, "log.effort")
	}
}

func TestARigsDelayIsNotTakenFromAnotherLoopsEstimator(t *testing.T) {
	l := newLogged(t, "rough", "plant.delay:=6", "assume.delay:=0.006")
	data, prompt := l.data(t, trace.Provenance{Origin: trace.Rig}, nil), *l.Initial
	prompt.Delay, prompt.Lag = 0, 0
	for _, estimator := range []*control.Estimator{l.Initial, &prompt} {
		l.Initial = estimator
		_, verdict, _ := l.certify(t, data)
		if verdict.Measured == nil || math.Abs(verdict.Measured.Timing.Delay-0.006) > 0.0016 {
			t.Errorf("an estimator with a latency of %g: %+v %s", estimator.Latency(), verdict.Measured, verdict.Reason)
		}
	}
}

func TestAGlitchInAnySampleRaisesTheAllowances(t *testing.T) {
	const glitch = 0.01
	l := newLogged(t, "rough")
	for sample := 2000; sample < 2004; sample++ {
		store := trace.NewStore(1)
		for s := range l.History.Data.All() {
			for k := range s.Len() {
				q, v := s.Position(k)[0], s.Velocity(k)[0]
				if s.Offset+k == sample {
					q, v = q+glitch, v+1
				}
				store.Add(s.Stamp(k), []float64{q}, []float64{v}, s.Effort(k))
			}
			store.Break()
		}
		data, err := store.Snapshot()
		fixture.Check(t, err)
		p := l.Problem(l.Initial)
		set, err := p.Measure(data)
		fixture.Check(t, err)
		if a := set.Assumed(); a.PositionError[0] < 0.45*glitch || a.VelocityError[0] < 0.9 {
			t.Errorf("sample %d: the allowances are %v and %v", sample, a.PositionError, a.VelocityError)
		}
	}
}

func TestALongDelayIsFoundAtAHighRate(t *testing.T) {
	const delay = 0.02
	fast := []string{"control.rate:=4000", "reference.duration:=3"}
	l := newLogged(t, append(fast, "pendulum", "plant.delay:=80", "assume.delay:=0.02", "control.kp:=45", "plant.encoder_bits:=20")...)
	l.Initial.Delay, l.Initial.Lag = 0, 0
	unstable := append(fast, "control.kp:=1600", "control.kd:=64", "control.velocity_filter:=0.002", "control.effort_limit:=1000")
	_, verdict, _ := l.certify(t, l.data(t, trace.Provenance{Origin: trace.Rig}, nil), unstable...)
	if verdict.Status != certifier.Refused || math.Abs(verdict.Measured.Timing.Delay-delay) > 0.001 {
		t.Errorf("%s, with a delay of %g s", verdict.Status, verdict.Measured.Timing.Delay)
	}
}

func TestAWrongVelocityWithdrawsOnlyALawThatUsesIt(t *testing.T) {
	l := newLogged(t, "rough")
	store := trace.NewStore(1)
	for s := range l.History.Data.All() {
		for k := range s.Len() {
			store.Add(s.Stamp(k), s.Position(k), []float64{s.Velocity(k)[0] + 0.3}, s.Effort(k))
		}
		store.Break()
	}
	biased, err := store.Snapshot()
	fixture.Check(t, err)
	for filter, withdraws := range map[float64]bool{0: true, 0.005: false} {
		p := l.Problem(l.Initial)
		p.Settings = p.Settings.WithGains(p.Settings.Kp, p.Settings.Kd, []float64{filter})
		set, err := p.Measure(l.History.Data)
		fixture.Check(t, err)
		fixture.Check(t, set.Admit(l.History.Data, robot.Payload{}, nil))
		if err := set.Admit(biased, robot.Payload{}, nil); (err != nil) != withdraws {
			t.Errorf("with a filter of %g s: %v", filter, err)
		}
	}
}
