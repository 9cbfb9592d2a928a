package drive

import (
	"slices"
	"time"

	"pss_control/msgs"
	"pss_control/nodes"
)

// SendSafe sends gravity compensation with damping. A joint without feedback rides on its resting
// command for safety.ride_through; then the brakes are asked for, and it gets the stale command.
func (d *Drive) SendSafe() {
	s, safety := d.States, &d.Experiment.Config.Safety
	sighted, elapsed := d.Trusted && s.Fresh(), d.Experiment.Settings.Period
	if sighted {
		speed := d.work[:len(s.V)]
		for j, v := range s.V {
			speed[j] = v
			if d.Doubted[j] {
				speed[j] = 0
			}
		}
		d.holding(speed, d.Torque)
	} else {
		elapsed = max(min(d.Steady()-d.sent, Beat).Seconds(), elapsed)
	}
	if !sighted || d.Doubts() {
		d.rest()
		riding := d.Steady()-d.blindSince() <= nodes.Seconds(safety.RideThrough)
		for j, resting := range d.Resting {
			switch {
			case sighted && !d.Doubted[j]:
			case riding || safety.StaleCommand == "gravity":
				d.Torque[j] = resting
			default:
				d.Torque[j] = 0
			}
		}
		if !riding {
			d.Brake(true)
		}
	}
	d.Relay(elapsed)
}

func (d *Drive) blindSince() time.Duration {
	if d.Doubts() {
		return min(d.doubtedAt, d.States.Heard)
	}
	return d.States.Heard
}

// rest brings the resting command up to date, if the model knows it.
func (d *Drive) rest() {
	if d.Trusted && d.States.Valid {
		d.holding(nil, d.Resting)
	}
}

// Doubt ends the feedback on a joint.
func (d *Drive) Doubt(joint int) {
	if !d.Doubts() {
		d.doubtedAt = d.Steady()
	}
	d.Doubted[joint] = true
}

func (d *Drive) Doubts() bool { return slices.Contains(d.Doubted, true) }

// Regain trusts all feedback again, and takes back the call for the brakes.
func (d *Drive) Regain() {
	clear(d.Doubted)
	d.Braked = true // so that the word goes out
	d.Brake(false)
}

func (d *Drive) Brake(on bool) {
	if on != d.Braked {
		d.Braked = on
		d.publishBrake(&msgs.Bool{Data: on})
	}
}

// Release sends the stale command for good. Under a rate limit that takes a ramp, which blocks.
func (d *Drive) Release() {
	d.States.Heard = -24 * time.Hour
	previous := slices.Clone(d.Command)
	for range time.Second / Beat {
		d.SendSafe()
		if slices.Equal(previous, d.Command) {
			return
		}
		copy(previous, d.Command)
		time.Sleep(Beat)
	}
}

// Announce tells the effort controller inside ros2_control what to do if the commands end.
func (d *Drive) Announce() {
	f, n := &d.fallback, len(d.Resting)
	d.rest()
	clear(f.Damping)
	d.dynamics.Pose(d.States.Q)
	if d.Trusted && d.States.Fresh() && d.dynamics.InverseMass(d.Theta, d.work) {
		for j, doubted := range d.Doubted {
			if !doubted {
				f.Damping[j] = d.Experiment.Settings.Damping / d.work[j*n+j]
			}
		}
	}
	if d.Experiment.Config.Safety.StaleCommand == "gravity" {
		copy(f.Stale, d.Resting)
	}
	d.publishFallback(f)
}

// Pulse is the heartbeat: the latest command, the resting command,
// 1 if the model's safe command can be trusted, and the mass that it bears.
func (d *Drive) Pulse() *msgs.Float64MultiArray {
	trust := 0.0
	if d.Trusted && !d.Doubts() {
		trust = 1
	}
	m := &d.PulseMessage
	m.Data = append(append(append(m.Data[:0], d.Command...), d.Resting...), trust, d.weighed)
	return m
}

// TakePulse continues from another drive's heartbeat, and reports whether that fits this robot.
func (d *Drive) TakePulse(m *msgs.Float64MultiArray) bool {
	n := len(d.Command)
	if len(m.Data) != 2*n+2 {
		return false
	}
	copy(d.Command, m.Data)
	copy(d.Resting, m.Data[n:])
	d.Trusted, d.weighed = m.Data[2*n] == 1, m.Data[2*n+1]
	return true
}
