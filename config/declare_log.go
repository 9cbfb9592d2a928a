package config

// Reference says what is tracked.
type Reference struct {
	File      string  `name:"file" file:"true" doc:"A trajectory CSV file. Empty: sinusoids inside the model's position, speed and effort limits."`
	FromTopic bool    `name:"from_topic" doc:"Wait for a JointTrajectory on the topic reference."`
	Duration  float64 `name:"duration" default:"5" unit:"s" range:"0.5,600" doc:"Length of the derived reference."`
}

// Log says how to read a recording.
type Log struct {
	Effort string `name:"effort" default:"auto" oneof:"auto,command,measured" doc:"What a CSV log's torque is. auto: as its columns' names say, and otherwise commands in a proof and measured in a validated bound."`
}

// The values of Log.Effort that state something.
const (
	EffortCommand  = "command"
	EffortMeasured = "measured"
)
