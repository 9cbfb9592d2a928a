//go:build gazebo

package plant

import (
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"pss_control/plant/gazebo"
	"pss_control/robot"
)

// gazeboEngine is Gazebo's DART physics, which takes one step of semi-implicit Euler per period:
//
//	v⁺ = v + h·M(q)⁻¹·(τ − C(q, v)·v − g(q) − viscous·v⁺ − Coulomb),   q⁺ = q + h·v⁺.
type gazeboEngine struct {
	*gazebo.Server
	start  []float64 // the position at which Gazebo's joints read zero
	period time.Duration
}

// NewGazebo starts a Gazebo of its own, with the model at rest at q. Every step must last period seconds.
func NewGazebo(truth *robot.Model, q []float64, period float64, gui bool) (Engine, error) {
	g := &gazeboEngine{start: slices.Clone(q), period: nanoseconds(period)}
	if !(period > 0) || g.period <= 0 {
		return nil, fmt.Errorf("cannot step Gazebo by %g s; the period must be positive", period)
	}
	world, joints, err := sdfWorld(truth, q, g.period, gui)
	if err != nil {
		return nil, err
	}
	g.Server, err = gazebo.Start(world, joints, g.period, gui)
	if err != nil {
		return nil, err
	}
	return g, nil
}

func nanoseconds(seconds float64) time.Duration { return time.Duration(math.Round(seconds * 1e9)) }

// State implements Engine.
func (g *gazeboEngine) State(q, v []float64) {
	floats.AddTo(q, g.start, g.Server.State[:len(q)])
	copy(v, g.Server.State[len(q):])
}

// Step implements Engine.
func (g *gazeboEngine) Step(h float64, torque []float64) error {
	if nanoseconds(h) != g.period {
		return fmt.Errorf("this Gazebo steps by %v and cannot step by %g s", g.period, h)
	}
	if !bounded(torque) { // Gazebo would drop such a torque and carry on
		return ErrDiverged
	}
	if err := g.Server.Step(torque); err != nil {
		return err
	}
	if !bounded(g.Server.State) {
		return ErrDiverged
	}
	return nil
}

func bounded(values []float64) bool { return floats.Norm(values, 1) < 1e9 }
