package nodes

import (
	"time"

	"pss_control/config"
	"pss_control/nodes/bus"
)

// The package's own topics, relative to the namespace.
var (
	latched = bus.QoS{Latched: true, Depth: 1}

	SetupTopic     = bus.Topic{Name: "pss/setup", QoS: latched}
	PlanTopic      = bus.Topic{Name: "pss/plan", QoS: latched}
	EstimatorTopic = bus.Topic{Name: "pss/estimator", QoS: latched}
	MotionTopic    = bus.Topic{Name: "pss/motion", QoS: latched}
	StatusTopic    = bus.Topic{Name: "pss/status", QoS: latched}
	BoundTopic     = bus.Topic{Name: "pss/bound", QoS: bus.QoS{Latched: true, Depth: 4}}
	// SamplesTopic keeps the last 200 s, from which a restarted node catches up.
	SamplesTopic     = bus.Topic{Name: "pss/samples", QoS: bus.QoS{Latched: true, Depth: 4000}}
	FunnelTopic      = bus.Topic{Name: "pss/funnel", QoS: bus.QoS{Depth: 10}}
	StopTopic        = bus.Topic{Name: "pss/emergency_stop", QoS: latched}
	ReferenceTopic   = bus.Topic{Name: "pss/reference", QoS: bus.QoS{Depth: 1}}
	ReportTopic      = bus.Topic{Name: "pss/motion_report", QoS: bus.QoS{Latched: true, Depth: 100}}
	BrakeTopic       = bus.Topic{Name: "pss/brake", QoS: latched}
	LadderTopic      = bus.Topic{Name: "pss/ladder", QoS: latched}
	RecordingTopic   = bus.Topic{Name: "pss/recording", QoS: bus.QoS{Depth: 1}}
	FallbackTopic    = bus.Topic{Name: "pss/fallback", QoS: bus.QoS{BestEffort: true, Depth: 1}}
	HeartbeatTopic   = bus.Topic{Name: "pss/heartbeat", QoS: bus.QoS{BestEffort: true, Depth: 1}}
	TakeoverTopic    = bus.Topic{Name: "pss/takeover", QoS: bus.QoS{Depth: 1}}
	diagnosticsTopic = bus.Topic{Name: "/diagnostics", QoS: bus.QoS{Depth: 10}}
	DescriptionTopic = bus.Topic{Name: "robot_description", QoS: latched}
)

// The topics of a deployment's load.
var (
	// PayloadTopic tells the mass that the robot holds.
	PayloadTopic = bus.Topic{Name: "pss/payload", QoS: bus.QoS{Depth: 10}}
	// HeldTopic has the samples between motions, which are watched and never recorded.
	HeldTopic = bus.Topic{Name: "pss/held_samples", QoS: bus.QoS{BestEffort: true, Depth: 20}}
)

// What a deployment shows of the tool for each motion that begins.
var (
	ToolBoundTopic = bus.Topic{Name: "pss/tool_bound_mm", QoS: latched}
	MarkerTopic    = bus.Topic{Name: "pss/markers", QoS: latched}
)

// ActionName is where MoveIt looks for the action of a controller called pss.
const ActionName = "pss/follow_joint_trajectory"

// The topics of the action, and the one that plotting tools know from joint_trajectory_controller.
var (
	FeedbackTopic        = bus.Topic{Name: ActionName + "/_action/feedback", QoS: bus.QoS{Depth: 10}}
	GoalStatusTopic      = bus.Topic{Name: ActionName + "/_action/status", QoS: latched}
	ControllerStateTopic = bus.Topic{Name: "pss/controller_state", QoS: bus.QoS{Depth: 10}}
)

// Recalled is the reason of a bound that took no time, since the same motion was certified before.
const Recalled = "certified before"

// StatusPeriod is how often the controller and the recorder say how they are.
const StatusPeriod = 100 * time.Millisecond

// StateTopic carries the rig's joint states.
func StateTopic(c *config.Config) bus.Topic {
	// Best effort hears every publisher, and a depth of one never queues an old state.
	return bus.Topic{Name: c.Rig.StateTopic, QoS: bus.QoS{BestEffort: true, Depth: 1}, Urgent: true}
}

// CommandTopic carries the torques for the rig.
func CommandTopic(c *config.Config) bus.Topic {
	return bus.Topic{Name: c.Rig.CommandTopic, QoS: bus.QoS{Depth: 1}}
}
