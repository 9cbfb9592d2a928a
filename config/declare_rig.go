package config

// Exploration describes how episodes excite the robot.
type Exploration struct {
	Mode         string    `name:"mode" default:"aimed" oneof:"aimed,uniform,paper" doc:"uniform: random accelerations. aimed: accelerations of random sign and full size, and a motion planned to shrink the certificate's uncertainty. paper: random torque in proportion to the command."`
	Acceleration float64   `name:"acceleration" default:"10" unit:"rad/s²" range:"0,1000" doc:"Half-width of the random acceleration. It is lowered where the effort or speed limit demands."`
	Width        float64   `name:"width" default:"0.25" range:"0,10" doc:"Half-width of the paper's random torque, relative to 0.25 plus the command's norm."`
	Hold         float64   `name:"hold" default:"0.02" unit:"s" range:"0.0001,10" doc:"How long each random value is held."`
	Reach        []float64 `name:"reach" unit:"rad" range:"0,10" doc:"How far an aimed episode may lead each joint from the reference. Collisions are not checked. Empty: 0.8 in simulation, else 0.1."`
}

// Safety describes how the robot is protected.
type Safety struct {
	Simulated    bool      `name:"simulated" doc:"On the package's own simulator: no fences or first contact, a missing effort limit is derived, and an interrupted episode resumes by itself. It has no effect on any other robot, nor on where a result says its data came from. pss run sets this."`
	AutoStart    bool      `name:"auto_start" doc:"Arm without waiting for the start service."`
	DryRun       bool      `name:"dry_run" doc:"Never command, and refuse to arm."`
	StateTimeout float64   `name:"state_timeout" default:"0.025" unit:"s" range:"0.001,10" doc:"A joint state is stale after this long, or after 2.5 periods, or by default 6.5 on a real robot. The watchdog waits as long for the controller."`
	RideThrough  float64   `name:"ride_through" default:"0.5" unit:"s" range:"0,60" doc:"Without a fresh state, send the gravity torque of the last position for this long. After a shorter gap the controller goes on by itself; after a longer one it asks for the brakes."`
	StaleCommand string    `name:"stale_command" default:"zero" oneof:"zero,gravity" doc:"What is sent after safety.ride_through: no torque, or the gravity torque of the last known position."`
	Damping      float64   `name:"damping" default:"10" unit:"1/s" range:"0,1000" doc:"Damping of the safe command, per unit inertia."`
	Lower        []float64 `name:"lower" unit:"rad" range:"-1e6,1e6" doc:"Lower position fence. Empty: the URDF's limit."`
	Upper        []float64 `name:"upper" unit:"rad" range:"-1e6,1e6" doc:"Upper position fence. Empty: the URDF's limit."`
	Speed        []float64 `name:"speed" unit:"rad/s" range:"1e-6,1e6" doc:"Speed fence. Empty: the URDF's limit."`
	CheckEffort  float64   `name:"check_effort" default:"0.3" range:"0,1" doc:"First contact probes each joint with at most this fraction of its effort limit, on top of its weight. 0: no first contact, no gains found or tried, plain episodes, and no check of the robot before a deployment."`
}

// Rig describes the robot's topics.
type Rig struct {
	StateTopic   string   `name:"state_topic" default:"joint_states" node:"controller,simulator,watchdog,listener" doc:"The JointState topic."`
	CommandTopic string   `name:"command_topic" default:"effort_controller/commands" node:"controller,simulator,watchdog,listener" doc:"The command topic."`
	CommandType  string   `name:"command_type" default:"array" oneof:"array,joint_state" node:"controller,simulator,watchdog,listener" doc:"array: std_msgs/Float64MultiArray. joint_state: the effort field of sensor_msgs/JointState."`
	CommandOrder []string `name:"command_order" node:"controller,simulator" doc:"Joint names in the order of an array command. Empty: the URDF's controlled joints."`
	WatchdogFile string   `name:"watchdog_file" node:"watchdog" doc:"Where the watchdog notes that the robot is armed, so that a respawned one takes charge even with no controller left. The launch files set it."`
	LossySamples bool     `name:"lossy_samples" node:"learner,certifier" doc:"Receive samples best-effort. Lost ones are counted and never bridged."`
}

// Listen steers the listener, which serves dry runs and replay.
type Listen struct {
	Duration float64 `name:"duration" unit:"s" range:"0,86400" doc:"Report on the rig after this long. 0: listen until the states end, then hand them to the learner and certifier."`
	Silence  float64 `name:"silence" default:"3" unit:"s" range:"0.05,3600" doc:"The states have ended when none comes for this long."`
}

// Result says where results go and come from.
type Result struct {
	Directory string `name:"directory" node:"recorder,listener" doc:"Where the result is written. Empty: a new directory under runs/."`
	Deploy    string `name:"deploy" file:"true" doc:"A result directory to deploy: nothing explores or trains, and each reference is certified before the robot moves."`
	Exit      bool   `name:"exit" default:"true" node:"recorder" doc:"Exit once the result is written."`
}
