package system_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"pss_control/config"
	"pss_control/internal/testkit/fixture"
	"pss_control/internal/testkit/scenario"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/plant"
	"pss_control/result"
	"pss_control/urdf"
)

// toolAt is how far from the hinge the pendulum's tool is.
const toolAt = 0.5

// toolURDF writes the geared pendulum's URDF with a link at the tool.
func toolURDF(t *testing.T) string {
	spec, err := plant.ShippedGearbox("pendulum")
	fixture.Check(t, err)
	description, err := urdf.Load(spec.URDF)
	fixture.Check(t, err)
	end := strings.LastIndex(description.Text, "</robot>")
	return fixture.Write(t, "tool.urdf", fmt.Sprintf(`%s<link name="tool"/><joint name="mount" type="fixed">
		<parent link=%q/><child link="tool"/><origin xyz="0 0 %g"/></joint></robot>`,
		description.Text[:end], description.Joints["hinge"].Child.Name, toolAt))
}

func TestTheToolHasATargetABoundAndATube(t *testing.T) {
	stiffest, err := result.ReadCertificate(learnedPendulum(t))
	fixture.Check(t, err)
	target := 3 * toolAt * stiffest.MaxError[0]
	learning := newMachinery(t, "pendulum", 0, nil, "robot.urdf:="+toolURDF(t), "certificate.tip_target:="+config.Format(target)).launch()
	learning.finish()
	reached, err := result.ReadCertificate(learning.config.Result.Directory)
	fixture.Check(t, err)
	if reached.Tip.MaxError > target || reached.Controller.Kp[0] >= stiffest.Controller.Kp[0] {
		t.Errorf(
			"%s at kp %v; the target was %g m, and the stiffest kp %v",
			reached.Tip,
			reached.Controller.Kp,
			target,
			stiffest.Controller.Kp,
		)
	}
	fixture.Mentions(t, reached.Shortfall(&config.Certificate{TipTarget: 1e-4}), "target of 0.1 mm was not reached", `"tool"`)

	c := newClient(deployedWith(t, nil, "robot.urdf:="+toolURDF(t), "result.deploy:="+learning.config.Result.Directory))
	var millimetres float64
	var shown msgs.MarkerArray
	bus.Receive(c.wire, nodes.ToolBoundTopic, func(m *msgs.Float64) { millimetres = m.Data })
	bus.Receive(c.wire, nodes.MarkerTopic, func(m *msgs.MarkerArray) { shown = *m })
	angle := 0.6 - c.q[0]
	c.reaches(c.order(c.to(0.6)), 0.6)
	if arc := 1e3 * toolAt * c.reports[0].Bound[0]; math.Abs(millimetres/arc-1) > 0.05 {
		t.Errorf("the tool's bound is %g mm, and the joint's makes an arc of %g mm", millimetres, arc)
	}
	tube := shown.Markers[1]
	first, last := tube.Points[0], tube.Points[len(tube.Points)-1]
	chord := floats.Distance(first[:], last[:], 2)
	if math.Abs(tube.Width-2e-3*millimetres) > 1e-9 || math.Abs(chord-2*toolAt*math.Sin(angle/2)) > 0.01 {
		t.Errorf("the tube is %g m wide, and its ends are %g m apart", tube.Width, chord)
	}
}

func TestAnHourOfGoalsLeavesMemoryFlat(t *testing.T) {
	scenario.Slow(t)
	learnedPendulum(t)
	// The bus's own store of samples is bounded, and swings by more than a leak would add.
	defer func(depth int) { nodes.SamplesTopic.QoS.Depth = depth }(nodes.SamplesTopic.QoS.Depth)
	nodes.SamplesTopic.QoS.Depth = 10
	c, random := newClient(deployed(t)), rand.New(rand.NewPCG(2, 5))
	heapAt := func(when time.Duration) float64 {
		for c.wire.Steady() < when {
			c.wander(random, []float64{0}, 0.6, 10)
			c.commands, c.bounds, c.runs, c.reports, c.logged = nil, nil, nil, nil, ""
		}
		var memory runtime.MemStats
		runtime.GC()
		runtime.GC() // the first leaves what pools hold
		runtime.ReadMemStats(&memory)
		return float64(memory.HeapAlloc) / 1e6
	}
	// By then, the latched topics and the summary are full.
	before, sent := heapAt(30*time.Minute), c.sent
	after := heapAt(90 * time.Minute)
	t.Logf("all nodes together held %.2f MB, and %.2f MB after an hour with %d goals", before, after, c.sent-sent)
	if after > before+0.25 {
		t.Error("the heap grew")
	}
}
