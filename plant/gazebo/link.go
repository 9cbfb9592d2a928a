//go:build gazebo

// Package gazebo runs a private Gazebo Harmonic server and steps it in lockstep.
//
// Forces travel on topics and the request to step on a service, which are separate
// sockets, so a step could overtake its forces. All topics share one ordered socket,
// though: a fence follows the forces, and the step waits until the world has echoed it.
//
// It runs on Linux. In a conda environment, build with that environment's compiler
// (cxx-compiler), which records in the binary where the libraries are.
package gazebo

// #cgo pkg-config: gz-transport13 gz-msgs10
// #cgo CXXFLAGS: -std=c++17
// // pkg-config hands its -std=c++17 to the C compiler too, which would warn of it.
// #cgo CFLAGS: -w
// #include <stdlib.h>
// #include "link.h"
import "C"

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unsafe"
)

// World and Model are the names under which a Server expects the world and its robot.
const (
	World = "pss"
	Model = "robot"
)

// poll is the longest that one call into the link waits.
const poll = 20 * time.Millisecond

// Systems returns the SDF plugins that the model needs in order to be driven by a Server.
func Systems(joints []string) string {
	text := Plugin("joint-state-publisher", "JointStatePublisher", "<topic>/state</topic>")
	for _, name := range joints {
		text += Plugin("apply-joint-force", "ApplyJointForce", "<joint_name>"+name+"</joint_name>")
	}
	// This system could request the step itself, but a race in it loses service calls.
	for _, value := range []int{1, 2} {
		text += Plugin("triggered-publisher", "TriggeredPublisher", fmt.Sprintf(
			`<input type="gz.msgs.Int32" topic="/call"><match>data: %d</match></input>`+
				`<output type="gz.msgs.Int32" topic="/echo">data: %[1]d</output>`,
			value,
		))
	}
	return text
}

// Plugin returns the SDF that loads one of Gazebo's own systems.
func Plugin(file, class, settings string) string {
	return fmt.Sprintf("<plugin filename=\"gz-sim-%s-system\" name=\"gz::sim::systems::%s\">%s</plugin>\n", file, class, settings)
}

// link is our end of gz-transport.
type link struct{ c *C.Link }

// openLink also confines to loopback this process, and the children that it starts from now on.
// gz-transport takes that from the environment alone.
func openLink(partition string, joints []string) (link, error) {
	if err := errors.Join(os.Setenv("GZ_IP", "127.0.0.1"), os.Unsetenv("GZ_RELAY"), os.Unsetenv("IGN_RELAY")); err != nil {
		return link{}, err
	}
	cPartition, cJoints := C.CString(partition), C.CString(strings.Join(joints, " "))
	defer C.free(unsafe.Pointer(cPartition))
	defer C.free(unsafe.Pointer(cJoints))
	l := link{C.link_open(cPartition, cJoints)}
	if l.c == nil {
		return l, errors.New("cannot open gz-transport on 127.0.0.1; check that the loopback interface is up")
	}
	return l, nil
}

func (l link) close()            { C.link_close(l.c) }
func (l link) greet() bool       { return bool(C.link_greet(l.c, C.int(poll.Milliseconds()))) }
func (l link) awaitForces() bool { return bool(C.link_await_forces(l.c, C.int(poll.Milliseconds()))) }
func (l link) awaitStep() bool   { return bool(C.link_await_step(l.c, C.int(poll.Milliseconds()))) }
func (l link) requestStep() bool { return bool(C.link_request_step(l.c)) }

func (l link) sendForces(forces []float64) bool {
	return bool(C.link_send_forces(l.c, (*C.double)(&forces[0])))
}

func (l link) state(state []float64) time.Duration {
	return time.Duration(C.link_state(l.c, (*C.double)(&state[0])))
}
