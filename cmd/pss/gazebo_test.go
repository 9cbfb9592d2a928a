//go:build gazebo

package main

import (
	"testing"

	"pss_control/internal/testkit/scenario"
)

// Gazebo multicasts, so run this in a network namespace, as .ci/run does.
func TestThePendulumIsProvedInGazebo(t *testing.T) {
	o := scenario.Run(t, "pendulum", "gazebo")
	logOutcome(t, o)
	if o.Error("learned") > 0.002 {
		t.Error("the error is too large")
	}
	o.Proves(t, 0.02)
}

func TestAnArmLearnsInGazebo(t *testing.T) {
	o := scenario.Run(t, "two_link", "gazebo", "learning.episodes:=2")
	logOutcome(t, o)
	if o.Error("learned") > o.Error("nominal_qp")/5 {
		t.Error("too little gain from learning", o.Certificate.Reason)
	}
}
