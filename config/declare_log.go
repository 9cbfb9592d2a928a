package config

// Reference says what is tracked.
type Reference struct {
	File      string  `name:"file" file:"true" doc:"A trajectory CSV file. Empty: sinusoids inside the model's position, speed and effort limits."`
	FromTopic bool    `name:"from_topic" doc:"Wait for a JointTrajectory on the topic reference."`
	Duration  float64 `name:"duration" default:"5" unit:"s" range:"0.5,600" doc:"Length of the derived reference."`
}

// Log says how to read a recording.
type Log struct{}
