package certifier_test

import (
	"strings"
	"testing"

	"pss_control/certifier"
	"pss_control/internal/testkit/fixture"
	"pss_control/robot"
	"pss_control/trace"
)

// A validated peak may come at any time. This arm's funnel is widest at the start, where it is folded and far from its fence.
func TestAValidatedPeakCountsAtTheLongestLeverAndAtTheFence(t *testing.T) {
	const tool = `<link name="tool"/><joint name="mount" type="fixed"><parent link="forearm"/><child link="tool"/>` +
		`<origin xyz="0 0 -0.5"/></joint></robot>`
	const checkError, lastShoulder, lastElbow = 0.02, 1.0, 0.0
	unfold := "reference.file:=" + fixture.Write(t, "unfold.csv", "time,shoulder.position,elbow.position\n0,0,2.9\n3,1,0\n")
	arm, err := robot.Load("two_link", nil)
	fixture.Check(t, err)
	file := fixture.Write(t, "arm.urdf", strings.Replace(arm.Description.Text, "</robot>", tool, 1))
	l := newLogged(t, append([]string{unfold, "robot.urdf:=" + file}, noisyArm[1:]...)...)
	data := l.data(t, trace.Provenance{Origin: trace.Rig}, nil)
	p, _, _ := l.certify(t, data, unfold, "robot.tip:=tool",
		"control.kp:=900", "control.kd:=48", "control.velocity_filter:=0.003", "control.effort_limit:=[900,400]")
	early := func(sample int) bool { return sample < data.Samples/2 }
	late := func(sample int) bool { return !early(sample) }
	p.Trial = &certifier.Trial{Sets: early, Checks: late, WorstError: []float64{checkError, checkError}}
	verdict, _, err := p.Certify(t.Context(), data)
	fixture.Check(t, err)
	if verdict.Status != certifier.Validated {
		t.Fatal(verdict.Reason)
	}

	dynamics := robot.NewDynamics(p.Model)
	body, part, _ := p.Model.Find(p.Tip)
	dynamics.Pose([]float64{lastShoulder, lastElbow})
	stretched := dynamics.Frame(body).Point(part.Frame.Origin)
	dynamics.Pose([]float64{lastShoulder + verdict.MaxError[0], lastElbow + verdict.MaxError[1]})
	moved := dynamics.Frame(body).Point(part.Frame.Origin).Sub(stretched).Norm()
	if bound := verdict.Tip.MaxError; bound < moved || bound > 1.1*moved {
		t.Errorf("errors of %v move the tool by %g, and its bound is %g", verdict.MaxError, moved, bound)
	}

	for share, code := range map[float64]certifier.Code{0.9: certifier.CodeFence, 1.1: ""} {
		p.Settings.Upper[0] = lastShoulder + share*verdict.MaxError[0]
		fenced, _, err := p.Certify(t.Context(), data)
		fixture.Check(t, err)
		if fenced.Code != code {
			t.Errorf("with a fence at %g of the bound: %s, %s", share, fenced.Status, fenced.Reason)
		}
	}
}
