package config

// Control describes the CLF-QP controller.
type Control struct {
	Rate          float64   `name:"rate" default:"1000" unit:"Hz" range:"20,10000" node:"controller,simulator" doc:"Rate of the joint states. Each gets one command."`
	Law           string    `name:"law" default:"tracking" oneof:"tracking,min_norm" doc:"tracking: the QP pulls toward feedforward plus linear feedback. min_norm: the paper's smallest torque, with P from the Riccati equation."`
	Kp            []float64 `name:"kp" unit:"1/s²" range:"0.01,1e6" doc:"Position gain per unit inertia. Empty: 45 for one joint, else 900."`
	Kd            []float64 `name:"kd" unit:"1/s" range:"0.01,1e4" doc:"Velocity gain per unit inertia. Empty: 14 for one joint, else 60."`
	Filter        []float64 `name:"velocity_filter" unit:"s" range:"0,1" doc:"The law takes velocity from the positions, filtered with this time constant. 0: it takes the measured velocity. Empty: 0.15/√kp on a rig and for a log with noise, else 0."`
	FrictionSpeed float64   `name:"friction_speed" unit:"rad/s" range:"0,10" doc:"The reference speed from which friction is compensated in full. 0: 0.0001, or 0.01 under an effort-rate limit."`
	SlackWeight   float64   `name:"slack_weight" default:"1000" range:"1e-6,1e9" doc:"Penalty on the CLF constraint's slack."`
	EffortLimit   []float64 `name:"effort_limit" unit:"N·m" range:"1e-9,1e9" doc:"Largest torque. Empty: the URDF's."`
	EffortRate    []float64 `name:"effort_rate_limit" unit:"N·m/s" range:"1e-9,1e12" doc:"Largest change of the command per second, at the nominal rate. Empty: none."`
	DriveGravity  bool      `name:"drive_gravity" node:"controller,simulator" doc:"The drive adds the URDF's gravity torque itself, so commands leave it out."`
}

// Baseline describes the PD controller that learning starts from.
type Baseline struct {
	Kp      []float64 `name:"kp" unit:"1/s²" range:"0,1e6" doc:"Position gain per unit nominal inertia. Empty: 40 for one joint, else a quarter of control.kp."`
	Kd      []float64 `name:"kd" unit:"1/s" range:"0,1e4" doc:"Velocity gain per unit nominal inertia. Empty: 6 for one joint, else half of control.kd."`
	Gravity string    `name:"gravity" default:"auto" oneof:"auto,always,never" doc:"Add the nominal gravity torque. auto: for several joints, and behind fences."`
}
