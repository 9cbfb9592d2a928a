// Package fault is the registry of what can go wrong with a robot, and of how the controller responds.
package fault

import "fmt"

// Code is the stable name of a fault, as pss/status publishes it.
type Code string

// The codes. Each has its entry in Responses, and its row in docs/safety.md.
const (
	NoStates        Code = "no_joint_states"
	Stale           Code = "stale_joint_states"
	SecondSource    Code = "second_source"
	Clock           Code = "wrong_clock"
	Reset           Code = "time_jump"
	Frozen          Code = "frozen_feedback"
	Rate            Code = "rate"
	SecondCommander Code = "second_commander"
	NoRecorder      Code = "no_recorder"
	SimulatedResult Code = "simulated_result"
	Stopped         Code = "stopped"
	Takeover        Code = "watchdog_took_over"
	Motor           Code = "motor_check"
	Shaking         Code = "shaking"
	Changed         Code = "robot_changed"
	Fence           Code = "fence"
	Runaway         Code = "runaway"
	NotFinite       Code = "not_finite"
	Weights         Code = "weights_refused"
	Reference       Code = "reference_refused"
	Withdrawn       Code = "certificate_withdrawn"
)

// Response is what a fault does to the controller.
type Response struct {
	// Trips means that an armed controller leaves its job for the safe command.
	Trips bool
	// Brakes means that feedback cannot be relied on to hold the robot.
	Brakes bool
	// Passes means that a simulator causes it by being paused or reset, and then goes on by itself.
	Passes bool
	// Lingers means that the controller does not arm until the fault has been absent for a while.
	Lingers bool
}

// Responses holds the response to each code.
var Responses = map[Code]Response{
	NoStates:        {},
	Stale:           {Trips: true, Passes: true},
	SecondSource:    {Trips: true, Passes: true, Lingers: true},
	Clock:           {Trips: true, Passes: true, Lingers: true},
	Reset:           {Trips: true, Passes: true},
	Frozen:          {Trips: true, Brakes: true, Lingers: true},
	Rate:            {Trips: true, Brakes: true},
	SecondCommander: {Trips: true, Brakes: true},
	NoRecorder:      {},
	SimulatedResult: {},
	Stopped:         {Trips: true},
	Takeover:        {Trips: true, Passes: true},
	Motor:           {Trips: true},
	Shaking:         {Trips: true},
	Changed:         {Trips: true},
	Fence:           {Trips: true},
	Runaway:         {Trips: true, Brakes: true},
	NotFinite:       {Trips: true},
	Weights:         {},
	Reference:       {},
	Withdrawn:       {},
}

// Fault is something that the user has to know.
type Fault struct {
	Code    Code
	Message string
}

func (f *Fault) Error() string { return f.Message }

// Newf formats a fault.
func Newf(c Code, format string, args ...any) *Fault {
	return &Fault{c, fmt.Sprintf(format, args...)}
}
