package controller

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"pss_control/config"
	"pss_control/control"
	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/internal/fault"
)

// unarmed returns the controller of a real pendulum, alone on its bus.
func unarmed(t *testing.T) (*Controller, *bus.Local) {
	parameters, local := config.Default(), bus.NewLocal()
	fixture.Check(t, parameters.Load("pendulum", ""))
	parameters.Safety.Simulated = false
	c, err := New(nodes.NewBase(t.Context(), local.Node("", "controller"), parameters, nodes.Venue{}))
	fixture.Check(t, err)
	return c, local
}

func TestOnlyArmingLeavesTheSafeCommand(t *testing.T) {
	c, local := unarmed(t)
	c.state = Safe
	c.enter(Running)
	_, err := local.Run(t.Context(), 0)
	fixture.Fails(t, err, "from safe to running")
}

func TestTheTorqueThatStopsAJointDoesNotMakeItFrozen(t *testing.T) {
	c, local := unarmed(t)
	c.state, c.weights.Hash = Holding, "learned"
	state := &msgs.JointState{Name: []string{"hinge"}, Position: []float64{0}, Velocity: []float64{0.01}}
	push := c.settings.EffortLimit[0] / 5
	feed := func(states int, step, torque float64) (trouble *fault.Fault) {
		for k := 0; k < states && trouble == nil; k++ {
			local.Epoch += 2e6
			state.Stamp, state.Position[0], state.Velocity[0] = c.Now(), state.Position[0]+step, -state.Velocity[0]
			_, _ = c.States.Accept(state) // only its sensors count
			c.Command[0] = torque
			trouble = c.checkFrozen()
		}
		return trouble
	}
	// The last tick comes under full deceleration, which ends a moment later.
	if trouble := cmp.Or(feed(10, 1e-4, push), feed(2, 0, push), feed(500, 0, 0)); trouble != nil {
		t.Fatal(trouble)
	}
	if trouble := feed(500, 0, push); trouble != nil {
		t.Fatalf("a torque that answers other joints, with no error of its own: %v", trouble)
	}
	c.tracker().Error[0] += 0.1
	if feed(500, 0, push) == nil {
		t.Error("a joint that stands under a push is not noticed")
	}
}

func TestAHeavyRotorIsApproachedWithinItsEffort(t *testing.T) {
	c, _ := unarmed(t)
	model, theta := c.Experiment.Model, slices.Clone(c.Theta)
	move := c.settings.Move(control.Rest([]float64{0}), control.Rest([]float64{0.2}))
	if affordable(c.settings, model, theta, move) != move {
		t.Error("a light move was slowed")
	}
	theta[model.Rotor(0)] = c.settings.EffortLimit[0] // so that 1 rad/s² takes it all
	slowed := affordable(c.settings, model, theta, move)
	if peak := 5.78 * 0.2 / math.Pow(slowed.Duration(), 2); peak > 0.8 || peak < 0.2 {
		t.Errorf("it accelerates at %g", peak)
	}
}

func TestASilentJointThatLagsFarMoreThanInTheCheckMotionsIsFrozen(t *testing.T) {
	c, local := unarmed(t)
	c.state, c.weights.Hash, c.current = Running, "learned", &job{law: c.Mover, checkError: []float64{1e-4}}
	state := &msgs.JointState{Name: []string{"hinge"}, Position: []float64{0}, Velocity: []float64{0}}
	for _, lag := range []float64{0, 4e-4, 1e-3} {
		var trouble *fault.Fault
		c.Mover.Error[0] = lag
		for range 100 {
			local.Epoch += 2e6
			state.Stamp = c.Now()
			_, _ = c.States.Accept(state) // only its sensors count
			trouble = c.checkFrozen()
		}
		if frozen := trouble != nil; frozen != (lag > 5e-4) {
			t.Errorf("at a lag of %g: %v", lag, trouble)
		}
	}
}
