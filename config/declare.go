// Package config declares every parameter once. The YAML reader, -p, the ROS
// parameter services and the reference page all come from this declaration.
package config

// Config is every parameter. A parameter's name is its section's and its own
// tag, joined by a dot. A list of doubles holds one value for all joints or one
// for each; left empty, it is derived as its description says. The node tag
// lists the nodes that own a parameter; by default that is the controller,
// which hands it to the others with the experiment.
type Config struct {
	Seed        int         `name:"seed" default:"1" range:"0,9007199254740992" node:"controller,simulator" doc:"Seeds the exploration, the training and the simulated robot."`
	Robot       Robot       `name:"robot"`
	Reference   Reference   `name:"reference"`
	Control     Control     `name:"control"`
	Baseline    Baseline    `name:"baseline"`
	Exploration Exploration `name:"exploration"`
	Learning    Learning    `name:"learning"`
	Assume      Assume      `name:"assume"`
	Certificate Certificate `name:"certificate"`
	Safety      Safety      `name:"safety"`
	Rig         Rig         `name:"rig"`
	Listen      Listen      `name:"listen" node:"listener"`
	Plant       Plant       `name:"plant" node:"simulator"`
	Result      Result      `name:"result"`

	given map[string]origin
}

// Robot says which model is controlled.
type Robot struct {
	URDF    string   `name:"urdf" node:"controller,simulator" file:"true" doc:"The model: a URDF file, or pendulum, two_link or arm6. Empty: the topic robot_description under ROS, else pendulum."`
	Locked  []string `name:"locked" node:"controller,simulator" doc:"Joints that are not ours, such as fingers. They count as fixed at zero, or at the nearest limit."`
	Passive []string `name:"passive" doc:"Joints without a motor. Naming one is an error: underactuated robots are not supported."`
	Tip     string   `name:"tip" doc:"The link that carries the payload, and whose position error is bounded in metres. Empty: the outermost moving link."`
}

// Reference says what is tracked.
type Reference struct {
	File      string  `name:"file" file:"true" doc:"A trajectory CSV file. Empty: sinusoids inside the model's position, speed and effort limits."`
	FromTopic bool    `name:"from_topic" doc:"Wait for a JointTrajectory on the topic reference."`
	Duration  float64 `name:"duration" default:"5" unit:"s" range:"0.5,600" doc:"Length of the derived reference."`
}

// Control describes the CLF-QP controller.
type Control struct {
	Rate         float64   `name:"rate" default:"1000" unit:"Hz" range:"20,10000" node:"controller,simulator" doc:"Rate of the joint states. Each gets one command."`
	Law          string    `name:"law" default:"tracking" oneof:"tracking,min_norm" doc:"tracking: the QP pulls toward feedforward plus linear feedback. min_norm: the paper's smallest torque, with P from the Riccati equation."`
	Kp           []float64 `name:"kp" unit:"1/s²" range:"0.01,1e6" doc:"Position gain per unit inertia. Empty: 45 for one joint, else 900."`
	Kd           []float64 `name:"kd" unit:"1/s" range:"0.01,1e4" doc:"Velocity gain per unit inertia. Empty: 14 for one joint, else 60."`
	SlackWeight  float64   `name:"slack_weight" default:"1000" range:"1e-6,1e9" doc:"Penalty on the CLF constraint's slack."`
	EffortLimit  []float64 `name:"effort_limit" unit:"N·m" range:"1e-9,1e9" doc:"Largest torque. Empty: the URDF's."`
	EffortRate   []float64 `name:"effort_rate_limit" unit:"N·m/s" range:"1e-9,1e12" doc:"Largest change of the command per second, at the nominal rate. Empty: none."`
	DriveGravity bool      `name:"drive_gravity" node:"controller,simulator" doc:"The drive adds the URDF's gravity torque itself, so commands leave it out."`
}

// Baseline describes the PD controller that learning starts from.
type Baseline struct {
	Kp      []float64 `name:"kp" unit:"1/s²" range:"0,1e6" doc:"Position gain per unit nominal inertia. Empty: 40 for one joint, else a quarter of control.kp."`
	Kd      []float64 `name:"kd" unit:"1/s" range:"0,1e4" doc:"Velocity gain per unit nominal inertia. Empty: 6 for one joint, else half of control.kd."`
	Gravity string    `name:"gravity" default:"auto" oneof:"auto,always,never" doc:"Add the nominal gravity torque. auto: for several joints, and behind fences."`
}

// Exploration describes how episodes excite the robot.
type Exploration struct {
	Mode         string    `name:"mode" default:"aimed" oneof:"aimed,uniform,paper" doc:"uniform: random accelerations. aimed: accelerations of random sign and full size, and a motion planned to shrink the certificate's uncertainty. paper: random torque in proportion to the command."`
	Acceleration float64   `name:"acceleration" default:"10" unit:"rad/s²" range:"0,1000" doc:"Half-width of the random acceleration. It is lowered where the effort or speed limit demands."`
	Width        float64   `name:"width" default:"0.25" range:"0,10" doc:"Half-width of the paper's random torque, relative to 0.25 plus the command's norm."`
	Hold         float64   `name:"hold" default:"0.02" unit:"s" range:"0.0001,10" doc:"How long each random value is held."`
	Reach        []float64 `name:"reach" unit:"rad" range:"0,10" doc:"How far an aimed episode may lead each joint from the reference. Collisions are not checked. Empty: 0.8 in simulation, else 0.1."`
}

// Learning describes DaCLyF and its estimators.
type Learning struct {
	Episodes      int     `name:"episodes" default:"5" range:"0,1000" doc:"Number of training episodes."`
	Settle        int     `name:"settle" range:"0,1000" doc:"How many of the last episodes run at trust 1, while the exploration falls to zero."`
	Estimator     string  `name:"estimator" default:"structured" oneof:"structured,paper" doc:"structured: corrected parameters plus a network. paper: two networks fitted to the CLF's derivative."`
	Initial       string  `name:"initial" file:"true" doc:"An estimator.json to start from."`
	Hidden        int     `name:"hidden" range:"0,2000" doc:"Hidden units per network. 0: 64 for structured, 200 for paper."`
	Epochs        int     `name:"epochs" range:"0,1000000" doc:"Most passes over the data. 0: 100 for structured, 5000 for paper."`
	Lipschitz     float64 `name:"lipschitz" default:"200" range:"0.001,1e9" doc:"Cap on the product of the structured network's spectral norms, in standardised units."`
	RollbackRatio float64 `name:"rollback_ratio" default:"3" range:"0,1e6" doc:"Return to the last good estimator when an episode's error is this many times the previous one's, or it ends at a fence. 0: never."`
}

// Assume holds what the certificate takes for granted.
type Assume struct {
	Tolerance     float64   `name:"tolerance" default:"0.3" range:"0,100" doc:"Each link's mass is within this fraction of the URDF's, and the lengths in its inertial data within this fraction of its size."`
	Payload       float64   `name:"payload" unit:"kg" range:"0,1e5" doc:"Largest unknown mass fixed to the tip link."`
	PayloadReach  float64   `name:"payload_reach" default:"0.25" unit:"m" range:"0,100" doc:"All of the payload lies this close to the tip link's origin."`
	Viscous       []float64 `name:"viscous" unit:"N·m·s/rad" range:"0,1e9" doc:"Largest viscous friction. Empty: 2% of the effort limit per rad/s, or twice the URDF's if that is more."`
	Coulomb       []float64 `name:"coulomb" unit:"N·m" range:"0,1e9" doc:"Largest Coulomb friction. Empty: 2% of the effort limit, or twice the URDF's if that is more."`
	StickSpeed    float64   `name:"stick_speed" default:"0.01" unit:"rad/s" range:"0,100" doc:"Below this speed, Coulomb friction may take any value up to its full size."`
	Rotor         []float64 `name:"rotor_inertia" unit:"kg·m²" range:"0,1e9" doc:"Largest reflected rotor inertia. Empty: 30% of the joint's own inertia."`
	Residual      []float64 `name:"residual" unit:"N·m" range:"0,1e9" doc:"Bound on a remaining torque r(q) that depends on position alone. Empty: none."`
	Lipschitz     []float64 `name:"residual_slope" unit:"N·m/rad" range:"0,1e9" doc:"Lipschitz constant of r(q), against the Euclidean norm. Empty: r is constant."`
	Torque        []float64 `name:"torque" unit:"N·m" range:"0,1e9" doc:"Bound on an arbitrary torque. Empty: for one joint, what gives it 0.032 rad/s²; else 0.02% of the effort limit or, if smaller, what gives the joint 0.1 rad/s²."`
	PositionError []float64 `name:"position_error" unit:"rad" range:"0,100" doc:"Bound on the position measurement's error. Empty: exact."`
	VelocityError []float64 `name:"velocity_error" unit:"rad/s" range:"0,1000" doc:"Bound on the velocity measurement's error. Empty: exact."`
	Period        float64   `name:"period" unit:"s" range:"0,1" doc:"Longest time between two joint states. 0: the control period, or the data's usual period if that is longer."`
	Delay         float64   `name:"delay" unit:"s" range:"0,1" doc:"Longest time from a state's stamp until its command acts. It may differ at every step."`
	DelayMin      float64   `name:"delay_min" unit:"s" range:"0,1" doc:"Shortest such time."`
	Jerk          float64   `name:"jerk" default:"20000" unit:"rad/s³" range:"0,1e12" doc:"In the data, apart from jumps in torque, no joint's acceleration changed faster than this."`
	StartError    []float64 `name:"start_error" unit:"rad" range:"0,100" doc:"Position extent of the start set {V ≤ c₀}, on top of the measurement error. Empty: 0.001 for one joint, else 0.0001."`
}

// Certificate steers the certifier.
type Certificate struct {
	Method string  `name:"method" default:"proof" oneof:"proof,sampled" doc:"sampled: check Theorem 2 at points with Proposition 1, which is all that the paper's estimator and law allow."`
	Target float64 `name:"target" unit:"rad" range:"0,100" doc:"Stop training once every joint is proved to this bound. 0: run all episodes."`
	LA     float64 `name:"lipschitz_a" default:"-1" range:"-1,1e12" doc:"Proposition 1's L_A. Negative: estimated from the tolerance."`
	LB     float64 `name:"lipschitz_b" default:"-1" range:"-1,1e12" doc:"Proposition 1's L_b. Negative: estimated from the tolerance."`
	NormA  float64 `name:"bound_a" default:"-1" range:"-1,1e12" doc:"Proposition 1's bound on A. Negative: estimated from the tolerance."`
	NormB  float64 `name:"bound_b" default:"-1" range:"-1,1e12" doc:"Proposition 1's bound on b. Negative: estimated from the tolerance."`
}

// Safety describes how the robot is protected.
type Safety struct {
	Simulated    bool      `name:"simulated" doc:"The robot is simulated: no fences or motor check, a missing effort limit is derived, and an interrupted episode resumes by itself. pss run sets this."`
	AutoStart    bool      `name:"auto_start" doc:"Arm without waiting for the start service."`
	DryRun       bool      `name:"dry_run" doc:"Never command, and refuse to arm."`
	StateTimeout float64   `name:"state_timeout" default:"0.025" unit:"s" range:"0.001,10" doc:"Without a joint state for this long, send the stale command. The watchdog waits as long for the controller."`
	StaleCommand string    `name:"stale_command" default:"zero" oneof:"zero,gravity" doc:"What is sent without a fresh state: no torque, or the gravity torque of the last known position."`
	Damping      float64   `name:"damping" default:"10" unit:"1/s" range:"0,1000" doc:"Damping of the safe command, per unit inertia."`
	Lower        []float64 `name:"lower" unit:"rad" range:"-1e6,1e6" doc:"Lower position fence. Empty: the URDF's limit."`
	Upper        []float64 `name:"upper" unit:"rad" range:"-1e6,1e6" doc:"Upper position fence. Empty: the URDF's limit."`
	Speed        []float64 `name:"speed" unit:"rad/s" range:"1e-6,1e6" doc:"Speed fence. Empty: the URDF's limit."`
	CheckEffort  float64   `name:"check_effort" default:"0.3" range:"0,1" doc:"The motor check on first arming stays below this fraction of each effort limit, gravity included. 0: no check."`
}

// Rig describes the robot's topics.
type Rig struct {
	StateTopic   string   `name:"state_topic" default:"joint_states" node:"controller,simulator,watchdog,listener" doc:"The JointState topic."`
	CommandTopic string   `name:"command_topic" default:"effort_controller/commands" node:"controller,simulator,watchdog,listener" doc:"The command topic."`
	CommandType  string   `name:"command_type" default:"array" oneof:"array,joint_state" node:"controller,simulator,watchdog,listener" doc:"array: std_msgs/Float64MultiArray. joint_state: the effort field of sensor_msgs/JointState."`
	CommandOrder []string `name:"command_order" node:"controller,simulator" doc:"Joint names in the order of an array command. Empty: the URDF's controlled joints."`
	LossySamples bool     `name:"lossy_samples" node:"learner,certifier" doc:"Receive samples best-effort. Lost ones are counted and never bridged."`
}

// Listen steers the listener, which serves dry runs and replay.
type Listen struct {
	Duration float64 `name:"duration" unit:"s" range:"0,86400" doc:"Report on the rig after this long. 0: listen until the states end, then hand them to the learner and certifier."`
	Silence  float64 `name:"silence" default:"3" unit:"s" range:"0.05,3600" doc:"The states have ended when none comes for this long."`
}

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

// Result says where results go and come from.
type Result struct {
	Directory string `name:"directory" node:"recorder,listener" doc:"Where the result is written. Empty: a new directory under runs/."`
	Deploy    string `name:"deploy" file:"true" doc:"A result directory to deploy: nothing explores or trains, and each reference is certified before the robot moves."`
	Exit      bool   `name:"exit" default:"true" node:"recorder" doc:"Exit once the result is written."`
}
