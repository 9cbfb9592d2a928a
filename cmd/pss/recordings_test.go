package main

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pss_control/internal/testkit/fixture"
	"pss_control/internal/testkit/scenario"
	"pss_control/result"
	"pss_control/robot"
)

// pendulumLog records the true pendulum under dithered PD control, with an integrator of its own.
func pendulumLog(t *testing.T, seconds int, dither float64) string {
	var log strings.Builder
	log.WriteString("time,position,velocity,torque\n")
	random, q, v, extra := rand.New(rand.NewPCG(1, 0)), 1.0, 0.0, 0.0
	for k := range 1000 * seconds {
		if k%20 == 0 {
			extra = dither * (2*random.Float64() - 1)
		}
		at := float64(k) / 1000
		u := extra - 2.5*(q-math.Cos(2*at)) - 0.375*(v+2*math.Sin(2*at))
		fmt.Fprintf(&log, "%.3f,%v,%v,%v\n", at, q, v, u)
		for range 20 { // leapfrog
			q += v / 40_000
			v += (u/(0.23005*0.62386*0.62386) + 9.81/0.62386*math.Sin(q)) / 20_000
			q += v / 40_000
		}
	}
	return fixture.Write(t, "log.csv", log.String())
}

func TestAForeignLogIsLearnedAndProvedAndTheBoundHolds(t *testing.T) {
	log := pendulumLog(t, 15, 0.5)
	var seen struct {
		Usable  bool
		Quality struct{ Period, Delay float64 }
	}
	fixture.Check(t, json.Unmarshal([]byte(pss(t, 0, "inspect", log, "--json")), &seen))
	if !seen.Usable ||
		seen.Quality.Period != 0.001 || seen.Quality.Delay != 0 {
		t.Errorf("%+v", seen)
	}
	fixture.Mentions(t, pss(t, 0, "inspect", log, "--urdf", "pendulum"), "1000 Hz", "5 of the model's 5")
	learned := into(t, 0, "learn", log, "--urdf", "pendulum")
	corrected, err := robot.Load(filepath.Join(learned, result.CorrectedName), nil)
	fixture.Check(t, err)
	if math.Abs(corrected.Nominal.Body(0).Moment().Norm()-0.23005*0.62386) > 1e-4 {
		t.Errorf("the corrected URDF has %v", corrected.Nominal)
	}
	estimator := filepath.Join(learned, result.EstimatorName)
	claim, err := result.ReadCertificate(into(t, 0, "certify", log, "--urdf", "pendulum", "--estimator", estimator))
	fixture.Check(t, err)
	ran := scenario.Read(t, into(t, 0, "run", "--episodes", "0", "--estimator", estimator))
	if claim.MaxError[0] > 0.02 || ran.Summary.Runs["learned"].MaxError[0] > claim.MaxError[0] ||
		ran.Certificate.Hashes.Controller != claim.Hashes.Controller {
		t.Errorf("the bound %v against %+v", claim.MaxError, ran.Summary.Runs["learned"])
	}
	t.Log("proved", claim.MaxError)

	python := fixture.Python(t)
	for _, storage := range []string{"sqlite3", "mcap"} {
		bag := filepath.Join(t.TempDir(), "bag")
		if out, err := exec.Command(python, filepath.Join(fixture.Root(), "recording/testdata/peer.py"), "convert", bag,
			storage, log).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		again, err := result.ReadCertificate(into(t, 0, "certify", bag, "--urdf", "pendulum", "--estimator", estimator))
		if err != nil || again.Hashes != claim.Hashes || again.MaxError[0] != claim.MaxError[0] ||
			read(t, into(t, 0, "learn", bag, "--urdf", "pendulum"), result.EstimatorName) != read(t, estimator) {
			t.Errorf("%s gives another result: %v", storage, err)
		}
	}
}

func TestLogsThatShowNothingTeachNothing(t *testing.T) {
	still, free := "time,position,velocity,torque\n", "time,position,velocity,torque\n"
	for k := range 3000 {
		at := float64(k) / 1000
		still += fmt.Sprint(at, ",3.14,0,0\n")
		free += fmt.Sprintf("%v,%v,%v,0\n", at, math.Pi+0.05*math.Cos(4*at), -0.2*math.Sin(4*at)) // any mass swings like this
	}
	fixture.Mentions(t, pss(t, 1, "learn", fixture.Write(t, "still.csv", still), "--urdf", "pendulum"), "not enough data")
	fixture.Mentions(t, read(t, into(t, 0, "learn", fixture.Write(t, "free.csv", free), "--urdf", "pendulum"),
		result.SummaryName), "keeps the nominal model")
}

func TestARealDoublePendulum(t *testing.T) {
	args := []string{
		fixture.Public(t, "logs/double_pendulum/C1_sysid_143339.csv"),
		"--urdf",
		fixture.Public(t, "urdf/dfki_acrobot_C1.urdf"),
		"--columns",
		"joint1.position=pos_meas1,Joint2.position=pos_meas2,Joint1.velocity=vel_meas1," +
			"Joint2.velocity=vel_meas2,Joint1.effort=tau_con1,Joint2.effort=tau_con2",
	}
	learned := into(t, 0, append([]string{"learn"}, args...)...)
	summary, err := result.ReadSummary(learned)
	fixture.Check(t, err)
	corrected, err := robot.Load(filepath.Join(learned, result.CorrectedName), nil)
	fixture.Check(t, err)
	// The lab's own identification gives the outer link 0.0509 kg·m² and 0.160 kg·m.
	v, outer := summary.Validation, corrected.Nominal.Body(1)
	if v.Learned[0] > v.Nominal[0]/8 || v.Learned[1] > v.Nominal[1]/8 || math.Abs(outer[5]/0.0509-1) > 0.15 ||
		math.Abs(outer.Moment().Norm()/0.160-1) > 0.1 {
		t.Errorf("%+v, and the outer link is %v", v, outer)
	}
}

// Each mistake is named along with the parameter that mends it, and inspect does not call such a log usable.
func TestMistakenLogsAreNamedAndMended(t *testing.T) {
	clean := pendulumLog(t, 6, 0.5)
	text, err := os.ReadFile(clean)
	fixture.Check(t, err)
	rewritten := func(position, torque float64) string {
		lines := strings.Split(strings.TrimSpace(string(text)), "\n")
		for i, line := range lines[1:] {
			var at, q, v, u float64
			_, err := fmt.Sscanf(line, "%g,%g,%g,%g", &at, &q, &v, &u)
			fixture.Check(t, err)
			lines[i+1] = fmt.Sprint(at, ",", position*q, ",", position*v, ",", torque*u)
		}
		return fixture.Write(t, "log.csv", strings.Join(lines, "\n"))
	}
	for parameter, log := range map[string]string{
		"log.position_unit:=deg": rewritten(180/math.Pi, 1),
		"log.effort_sign:=-1":    rewritten(1, -1),
		"log.torque_constant:=8": rewritten(1, 0.125),
	} {
		name, _, _ := strings.Cut(parameter, ":=")
		fixture.Mentions(t, pss(t, 1, "learn", log, "--urdf", "pendulum"), "hinge", name)
		fixture.Mentions(t, read(t, into(t, exitNotProof, "certify", log, "--urdf", "pendulum"), result.CertificateName),
			`"refused"`, name)
		fixture.Mentions(t, pss(t, 0, "inspect", log, "--urdf", "pendulum", "--json"), name, `"usable": false`)
		fixture.Mentions(t, pss(t, 0, "score", log, "--urdf", "pendulum"), name)
		corrected, err := robot.Load(filepath.Join(into(t, 0, "learn", log, "--urdf", "pendulum", "-p", parameter),
			result.CorrectedName), nil)
		fixture.Check(t, err)
		if math.Abs(corrected.Nominal.Body(0).Moment().Norm()-0.23005*0.62386) > 1e-3 {
			t.Errorf("with %s, the corrected URDF has %v", parameter, corrected.Nominal)
		}
	}
}

func TestNoRealLogIsAccused(t *testing.T) {
	const doubles = "log.columns:=[position=pos_meas, velocity=vel_meas, effort=tau_meas]"
	for _, c := range [][3]string{
		{"kuka_lwr4/1.csv", "logs/kuka_lwr4/robot.urdf", "seed:=1"},
		{"kuka_lwr4/3.csv", "logs/kuka_lwr4/robot.urdf", "seed:=1"},
		{"tx40/1.csv", "logs/tx40/robot.urdf", "seed:=1"},
		{"panda/1.csv", "urdf/erd_panda.urdf", "robot.locked:=[panda_finger_joint1, panda_finger_joint2]"},
		{"double_pendulum/C1_sysid_143339.csv", "urdf/dfki_acrobot_C1.urdf", doubles},
		{"double_pendulum/A0_sysid_00.csv", "urdf/dfki_double_pendulum_A0.urdf", doubles},
		{"simple_pendulum/sac_measured.csv", "urdf/dfki_simple_pendulum.urdf", "seed:=1"},
		{"simple_pendulum/pd_1nm_failure_measured.csv", "urdf/dfki_simple_pendulum.urdf", "seed:=1"},
	} {
		seen := pss(t, 0, "inspect", fixture.Public(t, "logs/"+c[0]), "--urdf", fixture.Public(t, c[1]), "-p", c[2])
		if strings.Contains(seen, "does not fit") || strings.Contains(seen, "broke the data") ||
			!strings.Contains(seen, "excitation: the") {
			t.Errorf("%s: %s", c[0], seen)
		}
	}
}

func TestAReversedTorqueOfARealArmIsNamedWhereABodyCouldPassForIt(t *testing.T) {
	const signs = "log.effort_sign:=[1,1,-1,1,1,1,1]"
	log, urdf := fixture.Public(t, "logs/kuka_lwr4/1.csv"), fixture.Public(t, "logs/kuka_lwr4/robot.urdf")
	fixture.Mentions(t, pss(t, 0, "inspect", log, "--urdf", urdf, "-p", signs), "lwr_2_joint: the torque's sign")
}

func TestCertifyShowsNoTorqueErrorsOfOtherData(t *testing.T) {
	learned := into(t, 0, "learn", pendulumLog(t, 6, 0.5), "--urdf", "pendulum")
	estimator := filepath.Join(learned, result.EstimatorName)
	summary, err := result.ReadSummary(into(t, 0, "certify", pendulumLog(t, 7, 0.4), "--urdf", "pendulum", "--estimator",
		estimator))
	fixture.Check(t, err)
	if summary.Validation != nil {
		t.Errorf("the summary shows %+v", summary.Validation)
	}
}

// noisyLog is a pendulum's, rounded as by real sensors.
func noisyLog(t *testing.T) string {
	var noisy strings.Builder
	for i, line := range strings.Split(strings.TrimSpace(read(t, pendulumLog(t, 15, 0.5))), "\n") {
		var at, q, v, u float64
		if _, err := fmt.Sscanf(line, "%g,%g,%g,%g", &at, &q, &v, &u); i > 0 && err == nil {
			line = fmt.Sprintf("%.3f,%.4f,%.2f,%.2f", at, q, v, u)
		}
		noisy.WriteString(line + "\n")
	}
	return fixture.Write(t, "log.csv", noisy.String())
}

func TestCertifyExitsZeroOnlyOnWhatIsAccepted(t *testing.T) {
	log := noisyLog(t)
	estimator := filepath.Join(into(t, 0, "learn", log, "--urdf", "pendulum"), result.EstimatorName)
	certify := func(status int, more ...string) string {
		args := append([]string{"certify", log, "--urdf", "pendulum", "--estimator", estimator}, more...)
		return read(t, into(t, status, args...), result.CertificateName)
	}
	const accept = "certificate.accept_validated:=true"
	fixture.Mentions(t, certify(exitNotProof), `"status": "validated"`)
	fixture.Mentions(t, certify(0, "-p", accept), `"status": "validated"`)
	fenced := certify(exitNotProof, "-p", accept, "-p", "safety.upper:=0.5", "-p", "safety.simulated:=false", "--trajectory",
		fixture.Write(t, "far.csv", "time,position\n0,0\n2,0.8\n"))
	fixture.Mentions(t, fenced, `"code": "fence"`)
}

func TestInspectOpensEveryPublicBag(t *testing.T) {
	bags, err := filepath.Glob(filepath.Join(fixture.Public(t, "bags"), "*_[ms][cq]*[p3]"))
	fixture.Check(t, err)
	if len(bags) < 14 {
		t.Fatalf("only %d bags", len(bags))
	}
	for _, bag := range bags {
		var seen map[string]any
		fixture.Check(t, json.Unmarshal([]byte(pss(t, 0, "inspect", bag, "--json")), &seen))
		if seen["topics"] == nil ||
			seen["joints"] == nil {
			t.Errorf("%s: %v", bag, seen)
		}
		fixture.Mentions(t, pss(t, 0, "inspect", bag), "learn")
	}
}
