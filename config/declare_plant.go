package config

// Plant describes the simulated robot. Only the simulator may read it.
type Plant struct {
	Engine       string    `name:"engine" default:"builtin" oneof:"builtin,gazebo" doc:"The simulator."`
	GUI          bool      `name:"gui" doc:"Open Gazebo's window."`
	URDF         string    `name:"urdf" file:"true" doc:"The true robot: a URDF file, or pendulum_true. Empty: the model, perturbed by the seed."`
	Perturbation float64   `name:"perturbation" default:"0.2" range:"0,0.9" doc:"Largest relative error of the perturbed masses and inertias."`
	Payload      float64   `name:"payload" unit:"kg" range:"0,1e5" doc:"A ball of 4 cm radius, fixed 6 cm from the outermost link's origin."`
	Viscous      []float64 `name:"viscous" unit:"N·m·s/rad" range:"0,1e9" doc:"Viscous friction. Empty: the URDF's."`
	Coulomb      []float64 `name:"coulomb" unit:"N·m" range:"0,1e9" doc:"Coulomb friction. Empty: the URDF's."`
	Rotor        []float64 `name:"rotor_inertia" unit:"kg·m²" range:"0,1e9" doc:"Reflected rotor inertia."`
	Cable        []float64 `name:"cable" unit:"N·m" range:"-1e9,1e9" doc:"Amplitude a of an extra torque a·sin(3q + 1)."`
	EncoderBits  int       `name:"encoder_bits" range:"0,52" doc:"Position resolution per turn. 0: exact."`
	Noise        []float64 `name:"velocity_noise" unit:"rad/s" range:"0,1000" doc:"Half-width of uniform velocity noise."`
	Delay        int       `name:"delay" unit:"samples" range:"0,1000" doc:"Delay of the commands."`
	FreeRunning  bool      `name:"free_running" doc:"Step on the wall clock without waiting for the answer to each state, as a real rig does."`
	Jitter       float64   `name:"jitter" range:"0,0.9" doc:"Random change of each step's length, as a fraction of the period."`
	Drop         float64   `name:"drop" range:"0,0.9" doc:"Fraction of the joint states that are lost."`
	Clock        bool      `name:"publish_clock" doc:"Publish /clock, and stamp with simulated time."`
}
