package measured_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"pss_control/certifier/measured"
	"pss_control/internal/testkit/fixture"
	"pss_control/plant"
	"pss_control/robot"
	"pss_control/trace"
)

// loop is the pendulum under feedback, with a fine encoder and exact velocities.
type loop struct {
	seconds, period, delay float64
	dither                 float64 // rad/s²
	knock                  float64 // N·m, in the first 40 ms
	load                   float64 // kg at the end of the rod, in the second half
}

func frictionless(t *testing.T) *measured.Robot {
	r := pendulum(t)
	r.Estimator.Parameters[r.Model.Coulomb(0)] = 0
	return r
}

func (l loop) record(t *testing.T, m *robot.Model) *trace.Data {
	t.Helper()
	const inertia, weightPerKilogram, mass, encoder, substeps = 0.0625, 0.5 * 9.81, 0.25, 7.5e-7, 4
	random, store := rand.New(rand.NewPCG(1, 1)), trace.NewStore(1)
	engine, q, v := plant.NewBuiltin(m, []float64{0}), []float64{0}, []float64{1}
	engine.Place(q, v)
	var commands []float64
	var dither float64
	for k := range int(l.seconds / l.period) {
		now := float64(k) * l.period
		engine.State(q, v)
		if k%int(0.02/l.period) == 0 {
			dither = l.dither * (2*random.Float64() - 1)
		}
		sine, cosine := math.Sincos(2 * now)
		acceleration := -2*sine + 25*(sine/2-q[0]) + 8*(cosine-v[0]) + dither
		commands = append(commands, inertia*acceleration-mass*weightPerKilogram*math.Sin(math.Sin(2*(now+l.delay))/2))
		store.Add(int64(math.Round(now*1e9)), []float64{math.Round(q[0]/encoder) * encoder}, v, commands[k:])
		for i := range substeps {
			sent := float64(k) + (float64(i)+0.5)/substeps - l.delay/l.period
			torque := commands[max(int(math.Floor(sent)), 0)]
			if now < 0.04 {
				torque += l.knock
			}
			if now > l.seconds/2 {
				torque += l.load * weightPerKilogram * math.Sin(q[0])
			}
			fixture.Check(t, engine.Step(l.period/substeps, []float64{torque}))
		}
	}
	data, err := store.Snapshot()
	fixture.Check(t, err)
	return data
}

func TestTheLatencyIsFoundToAQuarterOfAPeriod(t *testing.T) {
	r := frictionless(t)
	for _, l := range []loop{
		{period: 0.001, dither: 5},
		{period: 0.001, knock: 1},
		{period: 0.001, dither: 1, knock: 0.3},
		{period: 0.001, dither: 5, delay: 0.013},
		{period: 0.00025, dither: 5, delay: 0.046},
		{period: 0.01, dither: 5, delay: 0.005},
		{period: 0.005, dither: 5, delay: 0.0025},
	} {
		l.seconds = 4
		found, err := r.Latency(l.record(t, r.Model), all)
		fixture.Check(t, err)
		if math.Abs(found-l.delay) > l.period/4 {
			t.Errorf("%+v: found %g", l, found)
		}
	}
	_, err := r.Latency(loop{seconds: 0.12, period: 0.001}.record(t, r.Model), all)
	if !errors.Is(err, measured.ErrTooShort) {
		t.Errorf("0.12 s show a latency: %v", err)
	}
}

func TestAnExactVelocityKeepsItsAllowanceWhenALoadComes(t *testing.T) {
	r := frictionless(t)
	allowances, err := r.Measure(loop{seconds: 4, period: 0.001}.record(t, r.Model), all)
	fixture.Check(t, err)
	parts := r.Model.Bodies[0].Parts
	r.Tip, r.Load, r.Relied = parts[len(parts)-1].Link.Name, robot.Payload{Most: 0.025, Reach: 0.5}, []bool{true}
	fixture.Check(t, r.Check(allowances, loop{seconds: 4.6, period: 0.001, load: 0.02}.record(t, r.Model), all))
}
