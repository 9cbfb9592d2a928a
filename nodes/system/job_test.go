package system_test

import (
	"archive/zip"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"pss_control/certifier"
	"pss_control/config"
	"pss_control/experiment"
	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	certifiernode "pss_control/nodes/certifier"
	"pss_control/nodes/controller"
	"pss_control/nodes/internal/fault"
	"pss_control/nodes/system"
	"pss_control/result"
	"pss_control/trace"
)

func stored(t *testing.T, directory string) *config.Config {
	c := config.Default()
	fixture.Check(t, result.LoadParameters(directory, c))
	return c
}

func TestWhatWasFoundIsStoredAsNotStated(t *testing.T) {
	directory := learnedPendulum(t)
	c := stored(t, directory)
	if c.Control.Rate != 500 || c.Control.Kp[0] < 400 || c.Control.Filter[0] == 0 {
		t.Errorf("stored %+v", c.Control)
	}
	if slices.ContainsFunc([]string{"control.rate", "control.kp", "control.kd", "control.velocity_filter"}, c.Given) {
		t.Error("a value that was found counts as stated")
	}
	summary, err := result.ReadSummary(directory)
	fixture.Check(t, err)
	if summary.Certificate.Status != certifier.Validated || len(summary.Checks) != 3 ||
		summary.Runs["learned"].End-summary.Episodes[0].Start > 180 {
		t.Errorf("%+v, after %d checks", summary.Certificate, len(summary.Checks))
	}
	history, err := result.ReadHistory(directory, 1)
	fixture.Check(t, err)
	for _, run := range history.Runs {
		if run.Outcome != experiment.Finished || run.Kind == experiment.KindCheck && run.Controller != history.Last().Controller {
			t.Errorf("run %d, %s, was %s under %.6s", run.Number, run.Kind, run.Outcome, run.Controller)
		}
	}
}

func TestGivenGainsAreTriedAndKept(t *testing.T) {
	m := newMachinery(t, "pendulum", 0, []string{"drive_gravity=true", "loss=0.05"}, "control.kp:=400", "learning.episodes:=1").launch()
	m.until("the first check", func() bool { return len(m.runs) == 3 })
	c := stored(t, m.config.Result.Directory)
	if c.Control.Kp[0] != 400 || c.Control.Kd[0] != 32 || !c.Given("control.kp") || !c.Control.DriveGravity ||
		m.runs[2].MaxError[0] > 0.005 {
		t.Errorf("stored %+v, which erred by %v", c.Control, m.runs[2].MaxError)
	}
	if m.breaks != 2 || m.runs[0].Outcome != experiment.Finished {
		t.Errorf("lost states cut two runs into %d pieces", m.breaks)
	}
	// Gravity added twice would swing the pendulum away, under the controller's safe command or the watchdog's.
	m.reach(controller.Holding, 0)
	m.call("pss/stop")
	moved := m.strays(time.Second)
	m.endpoints["controller"].Kill()
	moved = max(moved, m.strays(time.Second))
	if moved > 0.02 {
		t.Errorf("the safe command let it move by %g", moved)
	}

	m = newMachinery(t, "pendulum", 0, nil, "control.kp:=30000", "learning.episodes:=1").launch()
	m.reach(controller.Safe, 0)
	m.expect(controller.Safe, fault.Shaking)
}

func TestATargetPicksSofterGains(t *testing.T) {
	directory := learnedPendulum(t)
	stiffest, err := result.ReadCertificate(directory)
	if err != nil || stiffest.Status != certifier.Validated {
		t.Fatal(stiffest, err)
	}
	target := 3 * stiffest.MaxError[0]
	m := newMachinery(t, "pendulum", 0, nil, "certificate.target:="+config.Format(target)).launch()
	bound, kp := m.finish().Certificate.MaxError, stored(t, m.config.Result.Directory).Control.Kp[0]
	if len(bound) == 0 || bound[0] > target || kp >= stiffest.Controller.Kp[0] {
		t.Errorf("the bound %v at kp %g; the target was %g, and the stiffest kp %v", bound, kp, target, stiffest.Controller.Kp)
	}
}

func TestALawThatGoesByAWrongURDFIsTethered(t *testing.T) {
	// The rotor is twice the link, so the baseline alone would lag by about the whole amplitude.
	m := newMachinery(t, "pendulum", 0, []string{"rotor_inertia=0.12"},
		"exploration.reach:=0.1", "baseline.kp:=1", "learning.episodes:=1").launch()
	summary := m.finish()
	if worst := summary.Runs[experiment.KindBaseline].MaxError[0]; worst < 0.05 || worst > 0.1 {
		t.Errorf("the baseline erred by %g, and the reach is 0.1", worst)
	}
	fixture.Mentions(t, summary.Notes[0], "baseline", "held")
}

func TestDeployedMotionsStayInsideTheirBoundAndEndOnTheirLastRow(t *testing.T) {
	m := deployed(t, "loss=0.05")
	for _, poses := range [][]float64{{0.6, 0.602}, {0.3, 0.3, 0}, {0.0005}} {
		report := m.move(poses...)
		if report.Status != certifier.Validated || report.MaxError[0] > report.Bound[0] ||
			report.End-report.Start != int64(len(poses))*1e9 || math.Abs(m.q[0]-poses[len(poses)-1]) > report.Bound[0] {
			t.Fatalf("%+v, and the robot is at %v", report, m.q)
		}
	}
	if report := m.move(2.5, 2.5); report.Status != certifier.Refused || m.strays(time.Second) > 1e-3 {
		t.Errorf("far outside the data: %+v", report)
	}
	summary, err := result.ReadSummary(m.config.Result.Directory)
	if err != nil || len(summary.Motions) != 4 || summary.Motions[3].Status != certifier.Refused {
		t.Errorf("%+v, %v", summary, err)
	}
}

func TestAChangedRobotMakesNoMotion(t *testing.T) {
	for change, want := range map[string][]fault.Code{
		"payload=0.15":     {fault.Changed, fault.Withdrawn},
		"torque_scale=-1":  {fault.Motor},
		"torque_scale=0.8": {fault.Changed, fault.Withdrawn},
	} {
		m := deployed(t, change)
		if !slices.Contains(want, fault.Code(m.status.Code)) {
			t.Errorf("%s: %+v", change, m.status)
		}
		if report := m.move(0.5); report.Status != certifier.Refused {
			t.Errorf("%s: %+v", change, report)
		}
	}
}

func TestAPushWithdrawsTheMotionAndAllThatFollow(t *testing.T) {
	for words, push := range map[string]float64{"passed its bound": 2, "new data contradict": 0.2} {
		m := deployed(t)
		m.send(0.6, 0.3, 0)
		m.reach(controller.Running, 500*time.Millisecond)
		if push > 1 { // the controller sees that much by itself
			m.endpoints["certifier"].Kill()
		}
		m.command = func(u []float64) { u[0] += push }
		m.reach(controller.Holding, time.Second)
		m.command = nil
		if len(m.reports) != 1 || m.reports[0].Status != certifier.Withdrawn || m.move(0.2).Status != certifier.Refused {
			t.Fatalf("%+v", m.reports)
		}
		fixture.Mentions(t, m.reports[0].Reason, words)
	}
}

func TestProvenanceComesFromTheStates(t *testing.T) {
	origin := func(r *rig) trace.Origin {
		r.until("a run", func() bool { return len(r.runs) > 0 })
		fixture.Check(t, r.nodes["recorder"].Close())
		history, err := result.ReadHistory(r.config.Result.Directory, 1)
		fixture.Check(t, err)
		if live := r.nodes["certifier"].(*certifiernode.Certifier).Recorded.Data.Provenance; live != history.Data.Provenance {
			t.Errorf("the certifier has %v, and the bag %v", live, history.Data.Provenance)
		}
		return history.Data.Provenance.Origin
	}
	if got := origin(newRig(t, "pendulum", "safety.simulated:=false", "safety.check_effort:=0").start()); got != trace.Simulator {
		t.Errorf("a simulation passed for %q", got)
	}
	m := newMachinery(t, "pendulum", 0, nil, "safety.simulated:=true").launch()
	if got := origin(
		m.rig,
	); got != trace.Rig || m.runs[0].Kind != experiment.KindTraining ||
		stored(t, m.config.Result.Directory).Safety.Simulated {
		t.Errorf("a robot passed for %q, and began with %s", got, m.runs[0].Kind)
	}

	r := newRig(t, "pendulum").start()
	r.reach(controller.Running, 0)
	r.state = func(m *msgs.JointState) bool { m.FrameID = ""; return true }
	r.wait(10 * time.Millisecond)
	r.expect(controller.Safe, fault.SecondSource)
}

func TestASimulationsResultIsNotDeployedOnARealRobot(t *testing.T) {
	r := newRig(t, append(hardware, "pendulum", "safety.auto_start:=true", "learning.episodes:=1")...).start()
	r.finish()
	m := newMachinery(
		t,
		"pendulum",
		0,
		[]string{"rate=1000"},
		"result.deploy:="+r.config.Result.Directory,
		"safety.simulated:=true",
	).launch()
	m.wait(time.Second)
	m.expect(controller.Disarmed, fault.SimulatedResult, "simulator")
	if len(m.commands) > 0 {
		t.Error("it commanded")
	}
}

func TestAResultOfVersion1Deploys(t *testing.T) {
	archive, err := zip.OpenReader(filepath.Join(fixture.Root(), "cmd", "pss", "testdata", "version1.zip"))
	fixture.Check(t, err)
	directory := t.TempDir()
	fixture.Check(t, errors.Join(os.CopyFS(directory, archive), archive.Close()))
	if origin, err := result.Origin(directory); err != nil || origin != trace.Simulator {
		t.Errorf("its origin is %q: %v", origin, err)
	}
	r := newRig(t, "pendulum", "control.rate:=250", "result.deploy:="+directory).start()
	r.reach(controller.Holding, 2*time.Second)
	if report := r.move(0.3, 0.5); report.Status != certifier.Proved || report.MaxError[0] > report.Bound[0] {
		t.Errorf("%+v", report)
	}
	other := newRig(t, "result.deploy:="+directory, "control.velocity_filter:=0.01")
	_, err = system.Start("controller", other.wire, other.config)
	fixture.Fails(t, err, "controller or estimator")
}

func TestADriveThatWeakensAsItWarmsKeepsItsBoundUntilThatIsWithdrawn(t *testing.T) {
	m, strength := deployed(t), 1.0
	m.command = func(u []float64) { u[0] *= strength }
	for k := 0; strength > 0.7; k++ {
		strength -= 0.03
		pose := 0.7 - 0.3*float64(k%2)
		report := m.move(pose, pose)
		if report.Status != validated {
			fixture.Mentions(t, report.Reason, "contradict")
			return
		}
		if report.MaxError[0] > report.Bound[0] || math.Abs(m.q[0]-pose) > report.Bound[0] {
			t.Fatalf("at %.2f of its strength: %+v", strength, report)
		}
	}
	t.Error("a drive that lost three tenths of its torque still has a bound")
}
