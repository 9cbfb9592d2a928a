package control

import (
	"fmt"
	"strings"

	"pss_control/robot"
)

// lawVersion rises whenever the same settings would give another torque.
const lawVersion = 2

// Hash identifies the controller at trust 1: its law, the robot's geometry and the weights.
func (l *Law) Hash(m *robot.Model, e *Estimator) string {
	var text strings.Builder
	for _, field := range []struct {
		name  string
		value any
	}{
		{"law", lawVersion},
		{"period", l.Period},
		{"min_norm", l.MinNorm},
		{"kp", l.Kp},
		{"kd", l.Kd},
		{"velocity_filter", l.Filter},
		{"friction_speed", l.FrictionSpeed},
		{"slack_weight", l.SlackWeight},
		{"effort_limit", l.EffortLimit},
		{"effort_rate_limit", l.EffortRate},
		{"drive_gravity", l.DriveGravity},
		{"gravity", m.Gravity.Array()},
		{"kinematics", m.KinematicsHash()},
	} {
		fmt.Fprintf(&text, "%s=%v\n", field.name, field.value)
	}
	return Hash(text.String() + l.weightsText(m, e))
}

// HashVersion1 is the identity that a certificate of version 1 holds for these settings.
func (l *Law) HashVersion1(m *robot.Model, e *Estimator) string {
	const format = "{Period:%v MinNorm:%v Kp:%v Kd:%v SlackWeight:%v EffortLimit:%v EffortRate:%v DriveGravity:%v} %s"
	text := fmt.Sprintf(format, l.Period, l.MinNorm, l.Kp, l.Kd, l.SlackWeight, l.EffortLimit, l.EffortRate, l.DriveGravity,
		m.KinematicsHash())
	return Hash(text + l.weightsText(m, e))
}

// weightsText holds the estimator and, where the law uses the nominal parameters, the URDF.
func (l *Law) weightsText(m *robot.Model, e *Estimator) (text string) {
	if e != nil {
		weights := *e
		weights.Validation, weights.Identified = nil, nil
		text, _ = weights.JSON() // fails only on weights that are not finite, which never run
	}
	if e == nil || e.Kind == Paper || l.DriveGravity {
		text += m.Description.Text
	}
	return text
}
