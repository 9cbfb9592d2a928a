package config

// Reference says what is tracked.
type Reference struct {
	File      string  `name:"file" file:"true" doc:"A trajectory CSV file. Empty: sinusoids inside the model's position, speed and effort limits."`
	FromTopic bool    `name:"from_topic" doc:"Wait for a JointTrajectory on the topic reference."`
	Duration  float64 `name:"duration" default:"5" unit:"s" range:"0.5,600" doc:"Length of the derived reference."`
}

// Log says how to read a recording. None of it applies to the package's own samples.
type Log struct {
	Check bool `name:"check" default:"true" doc:"Refuse a log that fits the URDF far better with another unit, sign, order, mounting or load."`

	Columns      []string `name:"columns" doc:"Maps a CSV log's columns, by name or by number from 1: time=1, elbow.effort=tau2, or position=2-7 for all joints in order."`
	TimeFile     string   `name:"time_file" doc:"A file beside a CSV log that holds its times, row by row."`
	VelocityFile string   `name:"velocity_file" doc:"The same for its velocities."`
	EffortFile   string   `name:"effort_file" doc:"The same for its torques."`
	Rate         float64  `name:"rate" unit:"Hz" range:"0,1e6" doc:"The rate of a CSV log's rows, in place of a column of times. 0: it has one."`
	TimeUnit     string   `name:"time_unit" default:"s" oneof:"s,ms,us,ns" doc:"The unit of a CSV log's times."`
	Effort       string   `name:"effort" default:"auto" oneof:"auto,command,measured" doc:"What the torque is. auto: a command topic holds commands, JointState.effort is measured, and a CSV column is what its name says; if that is nothing, it counts as commands in a proof and as measured in a validated bound."`

	PositionUnit   []string  `name:"position_unit" oneof:"rad,deg,turn,count,m,mm" doc:"The unit of the positions, for all joints or for each. Empty: rad or m."`
	VelocityUnit   []string  `name:"velocity_unit" oneof:"rad/s,deg/s,turn/s,rpm,count/s,m/s,mm/s" doc:"The unit of the velocities. Empty: that of the positions, per second."`
	CountsPerTurn  []float64 `name:"counts_per_turn" range:"1,1e12" doc:"Encoder counts in one turn, for the unit count."`
	PositionSign   []float64 `name:"position_sign" range:"-1,1" doc:"−1 for a joint whose position and velocity count against the URDF's axis."`
	EffortSign     []float64 `name:"effort_sign" range:"-1,1" doc:"−1 for a joint whose torque counts against the URDF's axis."`
	TorqueConstant []float64 `name:"torque_constant" unit:"N·m/A" range:"1e-9,1e9" doc:"Torque per unit of the recorded effort. Empty: 1."`
	GearRatio      []float64 `name:"gear_ratio" range:"-1e6,1e6" doc:"Motor turns per joint turn, where positions, velocities and torques are all the motor's. Empty: 1."`
	Coupling       []string  `name:"coupling" doc:"Entries such as 'wrist_3 wrist_2 1': the first joint's motor also turns with the second joint, that many times as much as with its own."`
	ZeroOffset     []float64 `name:"zero_offset" unit:"rad" range:"-1e6,1e6" doc:"Added to each joint's position, after all other conversions."`
}

// The values of Log.Effort that state something.
const (
	EffortCommand  = "command"
	EffortMeasured = "measured"
)
