package nodes

import "fmt"

// code is the stable name of a fault, as pss/status publishes it.
type code string

// The codes. Each has its entry in responses, and its row in docs/hardware.md.
const (
	codeNoStates        code = "no_joint_states"
	codeStale           code = "stale_joint_states"
	codeSecondSource    code = "second_source"
	codeClock           code = "wrong_clock"
	codeReset           code = "time_jump"
	codeFrozen          code = "frozen_feedback"
	codeRate            code = "rate"
	codeSecondCommander code = "second_commander"
	codeNoRecorder      code = "no_recorder"
	codeSimulatedResult code = "simulated_result"
	codeStopped         code = "stopped"
	codeTakeover        code = "watchdog_took_over"
	codeMotor           code = "motor_check"
	codeShaking         code = "shaking"
	codeChanged         code = "robot_changed"
	codeFence           code = "fence"
	codeRunaway         code = "runaway"
	codeNotFinite       code = "not_finite"
	codeWeights         code = "weights_refused"
	codeReference       code = "reference_refused"
	codeWithdrawn       code = "certificate_withdrawn"
)

// response is what a fault does to the controller.
type response struct {
	// trips means that an armed controller leaves its job for the safe command.
	trips bool
	// brakes means that feedback cannot be relied on to hold the robot.
	brakes bool
	// passes means that a simulator causes it by being paused or reset, and then goes on by itself.
	passes bool
	// lingers means that the controller does not arm until the fault has been absent for a while.
	lingers bool
}

var responses = map[code]response{
	codeNoStates:        {},
	codeStale:           {trips: true, passes: true},
	codeSecondSource:    {trips: true, passes: true, lingers: true},
	codeClock:           {trips: true, passes: true, lingers: true},
	codeReset:           {trips: true, passes: true},
	codeFrozen:          {trips: true, brakes: true, lingers: true},
	codeRate:            {trips: true, brakes: true},
	codeSecondCommander: {trips: true, brakes: true},
	codeNoRecorder:      {},
	codeSimulatedResult: {},
	codeStopped:         {trips: true},
	codeTakeover:        {trips: true, passes: true},
	codeMotor:           {trips: true},
	codeShaking:         {trips: true},
	codeChanged:         {trips: true},
	codeFence:           {trips: true},
	codeRunaway:         {trips: true, brakes: true},
	codeNotFinite:       {trips: true},
	codeWeights:         {},
	codeReference:       {},
	codeWithdrawn:       {},
}

// fault is something that the user has to know.
type fault struct {
	code    code
	message string
}

func (f *fault) Error() string { return f.message }

func faultf(c code, format string, args ...any) *fault {
	return &fault{c, fmt.Sprintf(format, args...)}
}
