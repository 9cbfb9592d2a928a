package plant

import (
	"math"
	"math/rand/v2"
	"slices"

	"pss_control/config"
	"pss_control/robot"
)

const (
	// driveStep is the longest time for which torque and friction stay as they are, in seconds.
	// springStep is the same for an elastic robot, whose motors are integrated by Euler's rule.
	driveStep, springStep = 5e-4, 1e-4
	// springDamping is a spring's damping over its stiffness, in seconds.
	springDamping = 1e-3
	// The ripple has a second harmonic of this share, and viscous friction a square-root part of this share at 1 rad/s.
	overtone, shearThinning = 0.2, 0.1
)

// Geared simulates a Gearbox. Its friction and ripple have other shapes than robot.Terms, as a real one's would.
type Geared struct {
	// Model is what the robot's owner knows of it.
	Model *robot.Model

	spec      Gearbox
	truth     *robot.Model
	loaded    robot.Parameters // the truth with the payload
	links     *Builtin
	described *robot.Dynamics
	random    *rand.Rand

	gain, phase, warmth []float64
	queue               [][]float64 // torques on their way to the motors, oldest first
	torque, net         []float64
	q, v                []float64 // of the motors
	linkQ, linkV        []float64
	reading, estimate   []float64 // the encoders' position, and the drive's velocity
	sensedQ, sensedV    []float64
	steps               int
}

// NewGeared builds the robot on one day. The day changes the noise and the friction, and nothing else.
func NewGeared(spec *Gearbox, day uint64) (*Geared, error) {
	model, err := robot.Load(spec.URDF, nil)
	if err != nil {
		return nil, err
	}
	n := len(model.Joints)
	if err := spec.check(n); err != nil {
		return nil, err
	}
	vector := func() []float64 { return make([]float64, n) }
	g := &Geared{
		Model: model, spec: *spec, random: rand.New(rand.NewPCG(spec.Serial, day+1)),
		torque: vector(), net: vector(), q: vector(), v: vector(), linkQ: vector(), linkV: vector(),
		reading: vector(), estimate: vector(), sensedQ: vector(), sensedV: vector(),
	}
	if err := g.build(); err != nil {
		return nil, err
	}
	unit := rand.New(rand.NewPCG(spec.Serial, 0))
	for j := range n {
		g.gain = append(g.gain, spec.TorqueScale.of(j)*(1+spec.GainError*(2*unit.Float64()-1)))
		g.phase = append(g.phase, 2*math.Pi*unit.Float64())
		g.warmth = append(g.warmth, 1+spec.DayToDay*(2*g.random.Float64()-1))
		g.q[j], g.v[j] = spec.Home.of(j), spec.Speed.of(j)
		g.reading[j], g.estimate[j] = g.encoder(j), g.v[j]
	}
	for range spec.Delay + 1 {
		g.queue = append(g.queue, vector())
	}
	g.place()
	return g, nil
}

// build draws this unit's masses.
func (g *Geared) build() error {
	mounted := *g.Model
	mounted.Mount(g.spec.Mount)
	g.described = robot.NewDynamics(&mounted)
	c := &config.Config{Seed: int(g.spec.Serial)}
	c.Plant = config.Plant{Perturbation: g.spec.MassError, Viscous: []float64{0}, Coulomb: []float64{0}}
	if !g.elastic() {
		c.Plant.Rotor = g.spec.Rotor
	}
	bare, err := Truth(&mounted, c)
	if err != nil {
		return err
	}
	c.Plant.Payload = g.spec.Payload
	loaded, err := Truth(&mounted, c)
	if err != nil {
		return err
	}
	g.truth, g.loaded = bare, loaded.Nominal
	return nil
}

func (g *Geared) elastic() bool { return len(g.spec.Stiffness) > 0 }

// place puts the links at the motors, or where their weight bends the springs to.
func (g *Geared) place() {
	copy(g.linkQ, g.q)
	g.links = NewBuiltin(g.truth, g.q)
	if g.elastic() {
		d := robot.NewDynamics(g.truth)
		d.Pose(g.q)
		d.Inverse(g.truth.Nominal, nil, nil, g.net)
		for j, weight := range g.net {
			g.linkQ[j] -= weight / g.spec.Stiffness.of(j)
		}
	} else {
		g.links.rubs = len(g.spec.Coulomb) > 0 && slices.Max(g.spec.Coulomb) > 0 || g.spec.LoadFriction > 0
	}
	g.links.Place(g.linkQ, g.v)
	g.links.State(g.linkQ, g.linkV)
}

// Time is the robot's time, in seconds.
func (g *Geared) Time() float64 { return float64(g.steps) / g.spec.Rate }

// State writes the motors' true positions and velocities.
func (g *Geared) State(q, v []float64) {
	copy(q, g.q)
	copy(v, g.v)
}

// Sense writes the state as the sensors report it, and whether that report gets lost.
func (g *Geared) Sense(q, v []float64) (lost bool) {
	for j := 0; j < len(q) && g.Time() < g.spec.FreezeAt; j++ {
		g.sensedQ[j] = g.reading[j]
		if g.spec.Wrap {
			g.sensedQ[j] = math.Remainder(g.reading[j], 2*math.Pi)
		}
		g.sensedV[j] = g.estimate[j] + g.spec.VelocityNoise.of(j)*g.random.NormFloat64()
	}
	copy(q, g.sensedQ)
	copy(v, g.sensedV)
	return g.random.Float64() < g.spec.Loss && g.steps > 0
}

// Advance takes a command and moves on by one period. The brakes open when the first command reaches the motors.
func (g *Geared) Advance(command []float64) error {
	g.enqueue(command)
	g.steps++
	if g.steps <= g.spec.Delay {
		return nil
	}
	if g.steps == g.spec.Delay+1 {
		copy(g.torque, g.queue[0])
	}
	if g.Time() >= g.spec.PayloadFrom {
		copy(g.truth.Nominal, g.loaded)
	}
	period, longest := 1/g.spec.Rate, driveStep
	if g.elastic() {
		longest = springStep
	}
	count := math.Ceil(period/longest - countSlack)
	for range int(count) {
		if err := g.drive(period / count); err != nil {
			return err
		}
	}
	for j, before := range g.reading {
		g.reading[j] = g.encoder(j)
		slope := (g.reading[j] - before) / period
		g.estimate[j] += follow(period, g.spec.VelocityFilter) * (slope - g.estimate[j])
	}
	return nil
}

func (g *Geared) enqueue(command []float64) {
	newest := g.queue[0]
	copy(g.queue, g.queue[1:])
	g.queue[len(g.queue)-1] = newest
	clear(newest)
	if g.spec.DriveGravity {
		g.described.Pose(g.q)
		g.described.Inverse(g.described.Nominal, nil, nil, newest)
	}
	for j, joint := range g.Model.Joints {
		source := j
		if len(g.spec.Wiring) > 0 {
			source = g.spec.Wiring[j]
		}
		newest[j] = g.gain[j] * min(max(newest[j]+command[source], -joint.Effort), joint.Effort)
	}
}

// drive moves the robot on by h seconds.
func (g *Geared) drive(h float64) error {
	for j, target := range g.queue[0] {
		g.torque[j] += follow(h, g.spec.Lag) * (target - g.torque[j])
		angle := g.spec.RippleOrder*g.q[j] + g.phase[j]
		ripple := g.spec.Ripple.of(j) * (math.Sin(angle) + overtone*math.Sin(2*angle))
		g.net[j] = g.torque[j] + ripple + g.spec.Offset.of(j)
		viscous := g.warmth[j] * g.spec.Viscous.of(j)
		if g.elastic() {
			g.net[j] = g.turnMotor(j, h, g.net[j]-viscous*g.v[j])
		} else {
			g.truth.Nominal[g.truth.Viscous(j)], g.truth.Nominal[g.truth.Coulomb(j)] = viscous, g.friction(j)
		}
	}
	err := g.links.Step(h, g.net)
	g.links.State(g.linkQ, g.linkV)
	if !g.elastic() {
		g.links.State(g.q, g.v)
	}
	return err
}

// friction is the most that opposes a joint's motion, besides viscous friction.
func (g *Geared) friction(j int) float64 {
	s, speed := &g.spec, math.Abs(g.v[j])
	coulomb := s.Coulomb.of(j)
	if s.StictionSpeed > 0 {
		coulomb *= 1 + s.Stiction/(1+math.Pow(speed/s.StictionSpeed, 1.5))
	}
	load := s.LoadFriction * (math.Hypot(g.torque[j], s.Coulomb.of(j)) - s.Coulomb.of(j))
	return g.warmth[j]*(coulomb+shearThinning*s.Viscous.of(j)*math.Sqrt(speed)) + load
}

// turnMotor moves the motor of an elastic joint, and returns the spring's torque on the link.
func (g *Geared) turnMotor(j int, h, torque float64) float64 {
	spring := g.spec.Stiffness.of(j) * (g.q[j] - g.linkQ[j] + springDamping*(g.v[j]-g.linkV[j]))
	free := g.v[j] + h*(torque-spring)/g.spec.Rotor.of(j)
	braked := max(math.Abs(free)-h*g.friction(j)/g.spec.Rotor.of(j), 0)
	g.v[j] = math.Copysign(braked, free)
	g.q[j] += h * g.v[j]
	return spring
}

func (g *Geared) encoder(j int) float64 {
	if tick := g.spec.Encoder.of(j); tick > 0 {
		return tick * math.Round(g.q[j]/tick)
	}
	return g.q[j]
}

// follow is the share of a step that a first-order lag has followed after h seconds.
func follow(h, timeConstant float64) float64 { return -math.Expm1(-h / timeConstant) }
