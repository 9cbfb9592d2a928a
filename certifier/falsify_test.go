package certifier_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/config"
	"pss_control/internal/parallel"
	"pss_control/internal/testkit/fixture"
	"pss_control/internal/testkit/scenario"
	"pss_control/plant"
	"pss_control/robot"
	"pss_control/trace"
)

// campaign tries to break one certificate.
type campaign struct {
	problem certifier.Problem
	data    *trace.Data
	set     *certifier.Set
	proved  *certifier.Certificate
	truth   *robot.Model
	cable   []float64
}

func newCampaign(t *testing.T, settings ...string) *campaign {
	t.Helper()
	o := scenario.Run(t, append(settings, "certificate.method:=sampled")...) // without a proof after each episode
	c := &campaign{problem: o.Problem(o.Initial), data: o.History.Data, cable: o.Given.Plant.Cable}
	var err error
	c.proved, c.set, err = c.problem.Certify(t.Context(), c.data)
	fixture.Check(t, err)
	c.truth, err = plant.Truth(o.Model, o.Given)
	fixture.Check(t, err)
	if c.proved.Status != certifier.Proved {
		t.Fatal(c.proved.Reason)
	}
	if !c.set.Robots().Contains(c.truth.Nominal) {
		t.Error("the true robot is not in the set")
	}
	return c
}

// draw takes the robot of the set that accelerates one joint most, at some time, and attacks that joint.
func (c *campaign) draw(t *testing.T, seed int) *adversary {
	random, m := rand.New(rand.NewPCG(uint64(seed), 9)), *c.truth
	n, width := len(m.Joints), len(m.Nominal)
	a := &adversary{Problem: &c.problem, robot: &m, random: random, joint: random.IntN(n), side: float64(2*random.IntN(2) - 1)}
	if c.cable != nil { // r and θ are certified together; the true pair, shifted by the arbitrary torque, surely fits the data
		shift := a.side * c.problem.Assume.Torque[0]
		a.residual = func(_ int, q float64) float64 { return -c.cable[0]*math.Sin(3*q+1) - shift }
	} else {
		when := c.problem.Reference.Duration() * random.Float64()
		if f := c.proved.Funnel; random.IntN(2) == 0 {
			when = max(f.Step*float64(floats.MaxIdx(f.Error[a.joint]))-0.05, 0)
		}
		at, d := c.problem.Reference.Point(when), robot.NewDynamics(c.truth)
		y, inverse, row := make([]float64, n*width), make([]float64, n*n), make([]float64, width)
		d.Pose(at.Position)
		d.Regressor(at.Velocity, at.Acceleration, y)
		d.InverseMass(c.truth.Nominal, inverse)
		for j, v := range at.Velocity {
			y[j*width+m.Coulomb(j)] = math.Copysign(1, v)
			floats.AddScaled(row, -a.side*inverse[a.joint*n+j], y[j*width:(j+1)*width])
		}
		var err error
		m.Nominal, err = c.problem.Extreme(c.set, row)
		fixture.Check(t, err)
	}
	if random.IntN(3) == 0 {
		a.side = 0
	}
	return a
}

// findings are the largest shares of the funnel that any run used. A share above 1 is a violation.
type findings struct {
	violations int
	// Error and level leave out the first half second, in which a start on the edge fills the funnel by design.
	error, level, peak float64
}

func (c *campaign) attack(t *testing.T, claim *certifier.Certificate, runs int) (f findings) {
	adversaries := make([]*adversary, runs)
	for i := range adversaries {
		adversaries[i] = c.draw(t, i)
	}
	var mutex sync.Mutex
	parallel.Each(runs, func(i int) {
		var own findings
		err := adversaries[i].run(c.problem.Reference, func(at float64, e, rate []float64) {
			k := claim.Funnel.Index(at)
			for j := range e {
				position := math.Abs(e[j]) / claim.Funnel.Error[j][k]
				level := c.problem.Settings.CLF[j].Value(e[j], rate[j]) / claim.Funnel.Level[j][k]
				if !(position <= 1 && level <= 1) {
					own.violations = 1
				}
				own.peak = max(own.peak, math.Abs(e[j])/claim.MaxError[j])
				if at > 0.5 {
					own.error, own.level = max(own.error, position), max(own.level, math.Sqrt(level))
				}
			}
		})
		mutex.Lock()
		defer mutex.Unlock()
		if err != nil {
			t.Error(err)
		}
		f = findings{f.violations + own.violations, max(f.error, own.error), max(f.level, own.level), max(f.peak, own.peak)}
	})
	return f
}

// PSS_FALSIFY sets the number of runs per scenario.
func TestNoRunLeavesTheFunnel(t *testing.T) {
	runs, _ := strconv.Atoi(os.Getenv("PSS_FALSIFY"))
	for name, settings := range map[string]func(t *testing.T) []string{
		"pendulum": func(*testing.T) []string { return []string{"pendulum"} },
		"rough":    func(*testing.T) []string { return []string{"rough"} },
		"cable":    func(*testing.T) []string { return []string{"cable"} },
		"two_link": func(*testing.T) []string { return []string{"two_link", "learning.episodes:=2"} },
		"unlearned": func(*testing.T) []string {
			return []string{"robot.urdf:=pendulum", "plant.perturbation:=0.1", "learning.episodes:=0", "control.kp:=400", "control.kd:=25"}
		},
		"slow_loop": func(*testing.T) []string {
			return []string{"two_link", "learning.episodes:=2", "control.rate:=500", "control.kp:=100", "control.kd:=15",
				"plant.delay:=1", "assume.delay:=0.002",
				"assume.delay_min:=0.002", "control.effort_rate_limit:=2000"}
		},
		"filtered": func(*testing.T) []string {
			return []string{"rough", "learning.episodes:=2", "control.kp:=400", "control.kd:=32", "control.velocity_filter:=0.008",
				"assume.period:=0.0012", "assume.delay:=0.0015", "assume.delay_min:=0.0005"}
		},
		"lost_states": func(*testing.T) []string {
			return []string{"two_link", "learning.episodes:=2", "plant.drop:=0.02", "assume.loss:=0.05", "assume.gap:=0.008"}
		},
		"filtered_and_lost": func(*testing.T) []string {
			return []string{"rough", "learning.episodes:=2", "control.kp:=400", "control.kd:=32", "control.velocity_filter:=0.008",
				"assume.delay_min:=0.001", "assume.loss:=0.05", "assume.gap:=0.008"}
		},
		"drive_gain": func(*testing.T) []string {
			return []string{"pendulum", "learning.episodes:=2", "assume.drive_gain:=0.1"}
		},
		"damped": func(*testing.T) []string {
			return []string{"two_link", "learning.episodes:=2", "plant.viscous:=[2,1]", "assume.viscous:=3"}
		},
		"geared_ur5": func(t *testing.T) []string {
			scenario.Slow(t)
			return []string{"geared_ur5", "robot.urdf:=" + fixture.Public(t, "urdf/erd_ur5.urdf"), "learning.episodes:=2"}
		},
		"arm6": func(t *testing.T) []string { scenario.Slow(t); return []string{"arm6", "learning.episodes:=2"} },
		"ur5": func(t *testing.T) []string {
			scenario.Slow(t)
			return []string{"ur5", "robot.urdf:=" + fixture.Public(t, "urdf/erd_ur5.urdf"), "learning.episodes:=2"}
		},
		"panda": func(t *testing.T) []string {
			scenario.Slow(t)
			return []string{"ur5", "robot.urdf:=" + fixture.Public(t, "urdf/erd_panda.urdf"), "learning.episodes:=2",
				"robot.locked:=panda_finger_joint1", "plant.payload:=1", "assume.payload:=1"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCampaign(t, settings(t)...)
			f := c.attack(t, c.proved, cmp.Or(runs, 16))
			t.Logf("%d runs against %g: the worst reach %.0f%% of max_error, and after 0.5 s %.0f%% of the funnel and %.0f%% of √c",
				cmp.Or(runs, 16), floats.Max(c.proved.MaxError), 100*f.peak, 100*f.error, 100*f.level)
			if f.violations > 0 {
				t.Errorf("%d runs left the funnel", f.violations)
			}
		})
	}
}

func TestTheCampaignHasTeeth(t *testing.T) {
	c := newCampaign(t, "rough", "learning.episodes:=2", "assume.velocity_error:=0.05", "assume.torque:=0.02", "plant.velocity_noise:=0.05")
	worst := c.attack(t, c.proved, 16).error
	shrunk, funnel := *c.proved, *c.proved.Funnel
	shrunk.Funnel, funnel.Error = &funnel, [][]float64{floats.ScaleTo(slices.Clone(funnel.Error[0]), 0.95*worst, funnel.Error[0])}
	if worst < 0.5 || c.attack(t, &shrunk, 16).violations == 0 {
		t.Errorf("the worst run used %.2f of the funnel, and a funnel shrunk below it was not broken", worst)
	}
	// The adversary has more of one disturbance than the proof was told of.
	for term, add := range map[string]func(a *config.Assume){
		"measurement error": func(a *config.Assume) { a.VelocityError = []float64{0.05} },
		"arbitrary torque":  func(a *config.Assume) { a.Torque = []float64{0.02} },
		"start set":         func(a *config.Assume) { a.StartError = []float64{0.002} },
	} {
		against := newCampaign(t, "pendulum", "learning.episodes:=2")
		add(&against.problem.Assume)
		if against.attack(t, against.proved, 16).violations == 0 {
			t.Errorf("no violation was found of a proof without the %s", term)
		}
	}
}
