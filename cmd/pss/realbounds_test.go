package main

import (
	"path/filepath"
	"slices"
	"testing"

	"pss_control/certifier"
	"pss_control/internal/testkit/fixture"
	"pss_control/internal/testkit/scenario"
	"pss_control/recording"
	"pss_control/result"
	"pss_control/robot"
	"pss_control/trace"
)

func TestRealPendulumsGetABoundOrATrueRefusal(t *testing.T) {
	const columns = "Joint1.position=pos_meas1,Joint2.position=pos_meas2,Joint1.velocity=vel_meas1,Joint2.velocity=vel_meas2," +
		"Joint1.effort=tau_con1,Joint2.effort=tau_con2"
	double, single := []string{"Joint1", "Joint2"}, []string{"Joint_1"}
	for log, c := range map[string]struct {
		urdf, columns string
		joints        []string
		centre        float64
		bound         float64 // 0 for a pendulum that somebody pushed
	}{
		"double_pendulum/C1_sysid_143339":         {"dfki_acrobot_C1", columns, double, 0, 0.1},
		"double_pendulum/A0_sysid_00":             {"dfki_double_pendulum_A0", columns, double, 0, 0.1},
		"simple_pendulum/ddp_measured":            {"dfki_simple_pendulum", "", single, 0.4, 0.05},
		"simple_pendulum/pd_1nm_failure_measured": {"dfki_simple_pendulum", "", single, 0.2, 0},
		"simple_pendulum/sac_measured":            {"dfki_simple_pendulum", "", single, -3, 0},
	} {
		t.Run(log, func(t *testing.T) {
			t.Parallel()
			args := []string{
				fixture.Public(t, "logs/"+log+".csv"),
				"--urdf",
				fixture.Public(t, "urdf/"+c.urdf+".urdf"),
				"--columns",
				c.columns,
			}
			estimator := filepath.Join(into(t, 0, append([]string{"learn"}, args...)...), result.EstimatorName)
			motion := sines(t, c.joints, slices.Repeat([]float64{c.centre}, len(c.joints)), 0.15, 1)
			verdict, err := result.ReadCertificate(
				into(t, exitNotProof, append([]string{"certify", "--estimator", estimator, "--trajectory", motion}, args...)...),
			)
			fixture.Check(t, err)
			t.Log(verdict.Status, verdict.MaxError, verdict.Controller.Kp)
			if c.bound == 0 {
				fixture.Mentions(t, verdict.Reason, "pushed from outside")
			} else if verdict.Status != certifier.Validated || slices.Max(verdict.MaxError) > c.bound {
				t.Error(verdict.Reason)
			}
		})
	}
}

// The third log is at twice the speed of these two, and so in another range.
func TestAllowancesFromOneLogOfARealArmHoldOnOthersInItsRange(t *testing.T) {
	log := func(name string) string { return fixture.Public(t, "logs/kuka_lwr4/"+name) }
	for own, others := range map[string][]string{"1.csv": {"2.csv"}, "2.csv": {"1.csv"}} {
		estimator := filepath.Join(into(t, 0, "learn", log(own), "--urdf", log("robot.urdf")), result.EstimatorName)
		x := scenario.Experiment(t, scenario.Config(t, "robot.urdf:="+log("robot.urdf"), "learning.initial:="+estimator))
		load := func(name string) *trace.Data {
			store := trace.NewStore(len(x.Model.Joints))
			_, err := recording.Load(log(name), x.Reading(), store)
			fixture.Check(t, err)
			data, err := store.Snapshot()
			fixture.Check(t, err)
			return data
		}
		verdict, set, err := x.Problem(x.Initial).Certify(t.Context(), load(own))
		fixture.Check(t, err)
		if verdict.Measured == nil {
			t.Fatal(verdict.Reason)
		}
		for _, other := range others {
			if err := set.Contradiction(load(other), robot.Payload{}); err != nil {
				t.Errorf("%s on %s: %v", own, other, err)
			}
		}
	}
}
