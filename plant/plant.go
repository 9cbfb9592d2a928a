// Package plant simulates the true robot. The controller, learner and certifier never import it.
package plant

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"pss_control/config"
	"pss_control/internal/geom"
	"pss_control/robot"
	"pss_control/urdf"
)

// Engine is a physics simulator that moves only when it is stepped.
type Engine interface {
	// State writes the true joint positions and velocities.
	State(q, v []float64)
	// Step holds a torque for h seconds.
	Step(h float64, torque []float64) error
	Close() error
}

// Truth builds the simulated robot for a nominal model: the plant's own URDF,
// or else the model with each link's mass and inertia perturbed by the seed.
func Truth(nominal *robot.Model, c *config.Config) (*robot.Model, error) {
	truth, p := *nominal, &c.Plant
	if p.URDF != "" {
		own, err := robot.Load(p.URDF, c.Robot.Locked)
		if err != nil {
			return nil, err
		}
		own.Gravity = nominal.Gravity
		truth = *own
		if !slices.Equal(truth.Names(), nominal.Names()) {
			return nil, fmt.Errorf("the plant %s has the joints %v, but the model %s has %v; they must be the same",
				p.URDF, truth.Names(), nominal.Description.File, nominal.Names())
		}
	} else {
		truth.Nominal = slices.Clone(nominal.Nominal)
		random := rand.New(rand.NewPCG(uint64(c.Seed), 0x706c616e74))
		for b, body := range truth.Bodies {
			for _, part := range body.Parts {
				change := part.Link.Inertial
				change.Mass *= p.Perturbation * (2*random.Float64() - 1)
				change.Inertia = geom.Sum(geom.Mat{}, p.Perturbation*(2*random.Float64()-1), change.Inertia)
				truth.Nominal.Body(b).Add(1, robot.NewInertia(change, part.Frame))
			}
		}
	}
	const radius = 0.04
	tip, part, _ := truth.Find("")
	ball := urdf.Inertial{Mass: 1, Centre: geom.Vec{X: 0.02, Y: 0.04, Z: 0.04}, Inertia: geom.Diagonal(0.4 * radius * radius)}
	truth.Nominal.Body(tip).Add(p.Payload, robot.NewInertia(ball, part.Frame))
	for j := range truth.Joints {
		for index, list := range map[int][]float64{truth.Viscous(j): p.Viscous, truth.Coulomb(j): p.Coulomb, truth.Rotor(j): p.Rotor} {
			if len(list) > 0 {
				truth.Nominal[index] = list[j%len(list)]
			}
		}
	}
	return &truth, c.CheckJoints("simulator", len(truth.Joints))
}

// Rig is an engine behind imperfect sensors and a late drive.
type Rig struct {
	Engine
	// Period is the nominal time between two states, in seconds.
	Period float64

	faults       config.Plant
	noise, cable []float64
	random       *rand.Rand
	drive        *robot.Dynamics // set if the drive compensates gravity
	pending      [][]float64     // commands on their way, oldest first
	primed       bool
	q, v, torque []float64
}

// NewRig starts the configured engine with the robot at rest in the middle of its ranges.
func NewRig(nominal *robot.Model, c *config.Config) (*Rig, error) {
	truth, err := Truth(nominal, c)
	if err != nil {
		return nil, err
	}
	n := len(truth.Joints)
	r := &Rig{
		Period: 1 / c.Control.Rate, faults: c.Plant, random: rand.New(rand.NewPCG(uint64(c.Seed), 0x726967)),
		noise: config.PerJoint(c.Plant.Noise, n, nil), cable: config.PerJoint(c.Plant.Cable, n, nil),
		q: truth.Home(), v: make([]float64, n), torque: make([]float64, n),
	}
	for range c.Plant.Delay + 1 {
		r.pending = append(r.pending, make([]float64, n))
	}
	if c.Control.DriveGravity {
		r.drive = robot.NewDynamics(nominal)
	}
	if c.Plant.Engine == "gazebo" {
		r.Engine, err = NewGazebo(truth, r.q, r.Period, c.Plant.GUI)
		return r, err
	}
	builtin := NewBuiltin(truth, r.q)
	r.Engine = builtin
	if len(c.Plant.Cable) > 0 {
		builtin.Extra = r.pull
	}
	return r, nil
}

func (r *Rig) pull(q, _, torque []float64) {
	for j, size := range r.cable {
		torque[j] += size * math.Sin(3*q[j]+1)
	}
}

// Place puts the built-in engine in a state, with no command on its way. Other engines are never reset.
func (r *Rig) Place(q, v []float64) {
	if builtin, ok := r.Engine.(*Builtin); ok {
		builtin.Place(q, v)
		r.primed = false
	}
}

// Measure writes the state as the sensors report it, and whether that report gets lost.
func (r *Rig) Measure(q, v []float64) (lost bool) {
	r.State(q, v)
	for j := range q {
		if r.faults.EncoderBits > 0 {
			tick := math.Ldexp(2*math.Pi, -r.faults.EncoderBits)
			q[j] = tick * math.Round(q[j]/tick)
		}
		v[j] += r.noise[j] * (2*r.random.Float64() - 1)
	}
	return r.random.Float64() < r.faults.Drop
}

// Advance takes the latest command and moves on to the next state. It returns the time passed, in ns.
func (r *Rig) Advance(command []float64) (int64, error) {
	oldest := r.pending[0]
	r.pending = append(r.pending[:copy(r.pending, r.pending[1:])], oldest)
	copy(oldest, command)
	for ; !r.primed; r.primed = true {
		for _, slot := range r.pending {
			copy(slot, command)
		}
	}
	r.State(r.q, r.v)
	clear(r.torque)
	if r.drive != nil {
		r.drive.Pose(r.q)
		r.drive.Inverse(r.drive.Nominal, nil, nil, r.torque)
	}
	for j, u := range r.pending[0] {
		r.torque[j] += u
	}
	h := r.Period
	if _, builtin := r.Engine.(*Builtin); builtin {
		h *= 1 + r.faults.Jitter*(2*r.random.Float64()-1)
	} else {
		r.pull(r.q, r.v, r.torque)
	}
	ns := math.Round(h * 1e9)
	return int64(ns), r.Step(ns/1e9, r.torque)
}
