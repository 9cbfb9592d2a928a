package learner

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pss_control/config"
	"pss_control/control"
	"pss_control/internal/testkit/fixture"
	"pss_control/robot"
	"pss_control/trace"
	"pss_control/urdf"
)

// bench logs a two-joint arm that follows a given motion, with the torque that this takes.
type bench struct {
	seed  uint64
	rotor float64
	// extra is the torque beyond the rigid bodies' load.
	extra                 func(j int, q, v []float64, load float64) float64
	delay, encoder, noise float64
	velocity              func(exact, earlier float64) float64 // as it is logged; exact if nil
	frozenUntil           float64                              // the time at which the second joint starts to move
}

const benchPeriod, benchSeconds = 0.002, 24

// state has fast and slow spells, with a little shaking that shows a delay.
func (b *bench) state(t float64) (q, v, a []float64) {
	place := func(t float64, j int) float64 {
		if j == 1 && b.frozenUntil > 0 {
			return 0.3 + 0.5*math.Pow(math.Sin(1.5*max(t-b.frozenUntil, 0)), 3)
		}
		phase := 1.3*t - 1.22*math.Sin(t+float64(j))
		shaking := 4e-4 * math.Sin(70*t) * math.Pow(math.Sin((t+float64(j))/2), 8)
		return 0.6*math.Sin((1+0.37*float64(j))*phase) + shaking
	}
	const h = 1e-4
	for j := range 2 {
		before, now, after := place(t-h, j), place(t, j), place(t+h, j)
		q, v, a = append(q, now), append(v, (after-before)/(2*h)), append(a, (after-2*now+before)/(h*h))
	}
	return q, v, a
}

// log returns the true robot, a fifth heavier than the URDF's, and its data.
func (b *bench) log(t *testing.T) (*robot.Model, *trace.Data) {
	truth, err := robot.Load("two_link", nil)
	fixture.Check(t, err)
	for i := range truth.Nominal {
		truth.Nominal[i] *= 1.2
	}
	truth.Nominal[truth.Rotor(0)], truth.Nominal[truth.Rotor(1)] = b.rotor, b.rotor
	d, store, random := robot.NewDynamics(truth), trace.NewStore(2), rand.New(rand.NewPCG(b.seed, 1))
	for k := range int(benchSeconds / benchPeriod) {
		now, torque := float64(k)*benchPeriod, make([]float64, 2)
		q, v, a := b.state(now + b.delay + benchPeriod/2)
		d.Pose(q)
		d.Inverse(truth.Nominal, v, a, torque)
		for j := range torque {
			torque[j] += b.extra(j, q, v, torque[j]) + b.noise*random.NormFloat64()
		}
		_, earlier, _ := b.state(now - 0.004)
		q, v, _ = b.state(now)
		for j := range q {
			if b.encoder > 0 {
				q[j] = b.encoder * math.Round(q[j]/b.encoder)
			}
			if b.velocity != nil {
				v[j] = b.velocity(v[j], earlier[j])
			}
		}
		store.Add(int64(k)*int64(benchPeriod*1e9), q, v, torque)
	}
	data, err := store.Snapshot()
	fixture.Check(t, err)
	return truth, data
}

func learnerFor(t testing.TB, m *robot.Model) *Learner {
	c := config.Default()
	s, err := control.NewSettings(m, c)
	fixture.Check(t, err)
	return &Learner{Model: m, Base: robot.NewBase(m), Settings: s, Config: c.Learning}
}

func (b *bench) fit(t *testing.T) (*robot.Model, *Fit) {
	truth, data := b.log(t)
	m, err := robot.Load("two_link", nil)
	fixture.Check(t, err)
	fit, err := learnerFor(t, m).FitStructured(t.Context(), data, 0)
	fixture.Check(t, err)
	return truth, fit
}

func within(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.4g, want %.4g ± %.2g", what, got, want, tolerance)
	}
}

func weight(d *robot.Drive, name string) float64 {
	return d.Weights[slices.IndexFunc(robot.Terms[:], func(t robot.Term) bool { return t.Name == name })]
}

func plainFriction(j int, _, v []float64, _ float64) float64 {
	return 0.5*v[j] + math.Copysign(1, v[j])
}

func TestAGearboxIsIdentifiedWhateverItsVelocityIsWorth(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for name, velocity := range map[string]func(exact, earlier float64) float64{
		"lagging": func(_, earlier float64) float64 { return earlier },
		"noisy":   func(exact, _ float64) float64 { return exact + 0.05*random.NormFloat64() },
		"missing": func(_, _ float64) float64 { return 0 },
	} {
		b := &bench{rotor: 5, delay: 0.004, encoder: 1e-6, noise: 0.02, velocity: velocity}
		b.extra = func(j int, q, v []float64, load float64) float64 {
			fading := []float64{math.Exp(-v[j] * v[j] / 0.03 / 0.03), math.Exp(-math.Abs(v[j]) / 0.05)}[j]
			return 3*v[j] + math.Copysign(2+0.8*fading+0.03*math.Abs(load), v[j]) + 0.2*math.Sin(80*q[j]+1)
		}
		truth, fit := b.fit(t)
		e := fit.Estimator
		within(t, name+" latency", e.Latency(), b.delay, 0.0005)
		for j := range 2 {
			drive := e.Drive(j)
			within(t, name+" friction at rest", e.Parameters[truth.Coulomb(j)]+weight(drive, "stiction"), 2.8, 0.1)
			within(t, name+" load friction", weight(drive, "load_friction"), 0.03, 0.005)
			within(t, name+" ripple order", drive.RippleOrder, 80, 0.2)
			within(t, name+" ripple", math.Hypot(weight(drive, "ripple_sine"), weight(drive, "ripple_cosine")), 0.2, 0.02)
		}
		elbow := fit.Estimator.Identified.Joints[1][0].Learned * (1 + weight(e.Drive(1), "torque_gain"))
		within(t, name+" elbow inertia", elbow, 5.1, 0.1)
	}
}

func TestNoiseAloneEarnsNoTermAndNoDelay(t *testing.T) {
	for seed := range uint64(3) {
		_, fit := (&bench{seed: seed, extra: plainFriction, noise: 0.1, encoder: 1e-5}).fit(t)
		e := fit.Estimator
		if e.Drives != nil || e.Residual != nil || e.Latency() != 0 || fit.Rejected != "" {
			t.Errorf("seed %d: drives %+v, latency %g, rejected: %q", seed, e.Drives, e.Latency(), fit.Rejected)
		}
	}
}

func TestACoupledWristIsFound(t *testing.T) {
	_, fit := (&bench{noise: 0.02, extra: func(j int, q, v []float64, load float64) float64 {
		gear := v[0] - v[1]
		return plainFriction(j, q, v, load) + float64(1-2*j)*(0.3*gear+0.6*math.Tanh(gear/0.04))
	}}).fit(t)
	for j := range 2 {
		drive := fit.Estimator.Drive(j)
		within(t, "partner", float64(j+drive.Partner), float64(1-j), 0)
		within(t, "coupling", drive.Coupling, -1, 0)
		within(t, "the gear's friction", weight(drive, "coupled_friction"), 0.6, 0.05)
	}
}

func TestTheWrittenURDFHasTheOffsetAndTheErrorThatIsReported(t *testing.T) {
	b := &bench{rotor: 0.3, extra: func(j int, _, v []float64, _ float64) float64 { return 0.2*v[j] + 1 - 1.5*float64(j) }}
	_, fit := b.fit(t)
	description, err := urdf.Parse(fit.URDF, "corrected.urdf")
	fixture.Check(t, err)
	m, err := robot.New(description, nil)
	fixture.Check(t, err)
	_, data := b.log(t)
	e := control.NewEstimator(m)
	whole, err := ScoreOn(m, e, data)
	fixture.Check(t, err)
	e.Drives = nil
	bare, err := ScoreOn(m, e, data)
	fixture.Check(t, err)
	for j, offset := range []float64{1, 0.5} {
		within(t, "the error", whole.Error[j], fit.Written[j], 0.002)
		within(t, "the reported error", fit.Written[j], 0, 0.002)
		within(t, "the error without the offset", bare.Error[j], offset, 0.002)
	}
}

func TestAStoredEstimatorKeepsWhatWasIdentified(t *testing.T) {
	truth, fit := (&bench{extra: plainFriction, noise: 0.02}).fit(t)
	text, err := fit.Estimator.JSON()
	fixture.Check(t, err)
	stored, err := control.ParseEstimator(text, truth)
	fixture.Check(t, err)
	if fit.Estimator.Identified == nil || !reflect.DeepEqual(stored.Identified, fit.Estimator.Identified) {
		t.Errorf("%+v was stored as %+v", fit.Estimator.Identified, stored.Identified)
	}
	if described := stored.Describe(truth); described != fit.URDF {
		t.Errorf("the stored estimator describes\n%s\nand the fit\n%s", described, fit.URDF)
	}
}

// The shoulder's axis never tilts, so its rotor and its link turn as one. The elbow's rotor feels its own joint alone.
func TestARotorThatTurnsWithItsLinkIsShownOnlyIfItDwarfsIt(t *testing.T) {
	const rotor = 1
	for inertia, want := range map[float64]bool{0.1: false, 3: true} {
		_, fit := (&bench{extra: plainFriction, noise: 0.02, rotor: inertia}).fit(t)
		shoulder, elbow := fit.Estimator.Identified.Joints[0][rotor], fit.Estimator.Identified.Joints[1][rotor]
		if shoulder.Shown != want || !elbow.Shown {
			t.Errorf("rotors of %g: %#v and %#v", inertia, shoulder, elbow)
		}
	}
}

func TestTheTrueModelScoresTheNoise(t *testing.T) {
	b := &bench{extra: func(int, []float64, []float64, float64) float64 { return 0 }, noise: 0.1, encoder: 1e-5, delay: 0.01}
	truth, data := b.log(t)
	e := control.NewEstimator(truth)
	e.Delay = b.delay
	score, err := ScoreOn(truth, e, data)
	fixture.Check(t, err)
	for j := range 2 {
		within(t, "the error", score.Error[j], b.noise, 0.05*b.noise)
	}
}

func TestUncertaintiesCoverTheTruthAndAStillJointIsNotShown(t *testing.T) {
	truth, fit := (&bench{extra: plainFriction, noise: 0.2, frozenUntil: 2 * benchSeconds}).fit(t)
	const viscous, coulomb = 2, 3
	for i, want := range map[int]float64{viscous: 0.5, coulomb: 1} {
		moving, still := fit.Estimator.Identified.Joints[0][i], fit.Estimator.Identified.Joints[1][i]
		within(t, moving.Name, moving.Learned, want, 4*moving.Deviation)
		if !moving.Shown || moving.Deviation > 0.05 || still.Shown {
			t.Errorf("%+v of the joint that moves, and %+v of the one that does not", moving, still)
		}
	}
	base := robot.NewBase(truth)
	for i, q := range fit.Estimator.Identified.Base {
		within(t, q.Name, q.Learned, base.Of(truth.Nominal)[i], 4*q.Deviation)
	}
}

func TestAURDFWithoutInertialsIsLearned(t *testing.T) {
	truth, data := (&bench{extra: plainFriction, noise: 0.02}).log(t)
	description, err := urdf.Parse(strings.ReplaceAll(truth.Description.Text, "inertial>", "visual>"), "bare.urdf")
	fixture.Check(t, err)
	robot.Mend(description, nil)
	m, err := robot.New(description, nil)
	fixture.Check(t, err)
	l := learnerFor(t, m)
	fit, err := l.FitStructured(t.Context(), data, 0)
	fixture.Check(t, err)
	got, want := l.Base.Of(fit.Estimator.Parameters), l.Base.Of(truth.Nominal)
	for i, column := range l.Base.Columns {
		if column <= m.Rotor(0) {
			within(t, "a base parameter", got[i], want[i], 0.005)
		}
	}
}

func TestExactDataStayExactWithAThirdOfTheirSamplesLost(t *testing.T) {
	l, truth, _, whole := episode(t, "robot.urdf:=two_link")
	store, random := trace.NewStore(whole.Joints), rand.New(rand.NewPCG(4, 4))
	for s := range whole.All() {
		for k := range s.Len() {
			if k > 0 && random.Float64() < 0.35 {
				store.Bridge()
			} else {
				store.Add(s.Stamp(k), s.Position(k), s.Velocity(k), s.Effort(k))
			}
		}
	}
	lossy, err := store.Snapshot()
	fixture.Check(t, err)
	for _, data := range []*trace.Data{whole, lossy} {
		fit, err := l.FitStructured(t.Context(), data, 0)
		fixture.Check(t, err)
		e := fit.Estimator
		for i, want := range l.Base.Of(truth.Nominal) {
			within(t, "a base parameter", l.Base.Of(e.Parameters)[i], want, 1e-4)
		}
		if e.Drives != nil || e.Residual != nil || e.Latency() != 0 {
			t.Errorf("exact data gave the drives %+v and a latency of %g", e.Drives, e.Latency())
		}
	}
}

func TestFrictionNeverPushes(t *testing.T) {
	truth, fit := (&bench{noise: 0.02, extra: func(j int, _, v []float64, load float64) float64 {
		return math.Copysign(1, v[j]) * (0.1 - 0.05*math.Abs(load))
	}}).fit(t)
	e := fit.Estimator
	level := e.Parameters[truth.Coulomb(0)] + e.Drive(0).Sum(robot.Friction, robot.JointMotion{Speed: 0.5, Load: 10})
	if level < 0 {
		t.Errorf("friction of %g under load", level)
	}
}

func TestThinningLongDataKeepsTheNewest(t *testing.T) {
	const rate, episodes, length = 100, 300, 500
	store := trace.NewStore(1)
	for k := range episodes * length {
		if k%length == 0 {
			store.Break()
		}
		store.Add(int64(k)*1e9/rate, []float64{0}, []float64{0}, []float64{0})
	}
	data, err := store.Snapshot()
	fixture.Check(t, err)
	m := spread(data, data.Samples-length)
	within(t, "the last sample", float64(slices.Max(m.sample)), float64(data.Samples), 2)
	within(t, "the seconds kept", float64(len(m.sample))/rate, mostSeconds, 10)
}

func BenchmarkFit(b *testing.B) {
	const joints, samples = 7, 100_000
	m, err := robot.Load(fixture.Write(b, "chain.urdf", fixture.Chain(joints)), nil)
	fixture.Check(b, err)
	d, store, random := robot.NewDynamics(m), trace.NewStore(joints), rand.New(rand.NewPCG(1, 1))
	q, v, a, torque := make([]float64, joints), make([]float64, joints), make([]float64, joints), make([]float64, joints)
	for k := range samples {
		for j := range joints {
			rate := 1 + 0.31*float64(j)
			sine, cosine := math.Sincos(rate * float64(k) / 1000)
			q[j], v[j], a[j] = sine, rate*cosine, -rate*rate*sine
		}
		d.Pose(q)
		d.Inverse(m.Nominal, v, a, torque)
		for j := range torque {
			torque[j] += plainFriction(j, q, v, 0) + 0.1*math.Sin(100*q[j]) + 0.1*random.NormFloat64()
		}
		store.Add(int64(k)*1e6, q, v, torque)
	}
	data, err := store.Snapshot()
	fixture.Check(b, err)
	for b.Loop() {
		_, err = learnerFor(b, m).FitStructured(b.Context(), data, 0)
		fixture.Check(b, err)
	}
}
