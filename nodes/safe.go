package nodes

import (
	"slices"
	"time"

	"pss_control/msgs"
)

// safe sends gravity compensation with damping. A joint without feedback rides on its resting
// command for safety.ride_through; then the brakes are asked for, and it gets the stale command.
func (d *drive) safe() {
	s, safety := d.states, &d.x.Config.Safety
	sighted, elapsed := d.trusted && s.fresh(), d.x.Settings.Period
	if sighted {
		speed := d.work[:len(s.v)]
		for j, v := range s.v {
			speed[j] = v
			if d.doubted[j] {
				speed[j] = 0
			}
		}
		d.mover.Holding(s.q, speed, d.torque)
	} else {
		elapsed = max(min(d.Steady()-d.sent, beat).Seconds(), elapsed)
	}
	if !sighted || d.doubts() {
		d.rest()
		riding := d.Steady()-d.blindSince() <= seconds(safety.RideThrough)
		for j, resting := range d.resting {
			switch {
			case sighted && !d.doubted[j]:
			case riding || safety.StaleCommand == "gravity":
				d.torque[j] = resting
			default:
				d.torque[j] = 0
			}
		}
		if !riding {
			d.brake(true)
		}
	}
	d.relay(elapsed)
}

func (d *drive) blindSince() time.Duration {
	if d.doubts() {
		return min(d.doubtedAt, d.states.heard)
	}
	return d.states.heard
}

// rest brings the resting command up to date, if the model knows it.
func (d *drive) rest() {
	if d.trusted && d.states.valid {
		d.mover.Holding(d.states.q, nil, d.resting)
	}
}

// doubt ends the feedback on a joint.
func (d *drive) doubt(joint int) {
	if !d.doubts() {
		d.doubtedAt = d.Steady()
	}
	d.doubted[joint] = true
}

func (d *drive) doubts() bool { return slices.Contains(d.doubted, true) }

// regain trusts all feedback again, and takes back the call for the brakes.
func (d *drive) regain() {
	clear(d.doubted)
	d.braked = true // so that the word goes out
	d.brake(false)
}

func (d *drive) brake(on bool) {
	if on != d.braked {
		d.braked = on
		d.publishBrake(&msgs.Bool{Data: on})
	}
}

// release sends the stale command for good. Under a rate limit that takes a ramp, which blocks.
func (d *drive) release() {
	d.states.heard = -24 * time.Hour
	previous := slices.Clone(d.command)
	for range time.Second / beat {
		d.safe()
		if slices.Equal(previous, d.command) {
			return
		}
		copy(previous, d.command)
		time.Sleep(beat)
	}
}

// announce tells the effort controller inside ros2_control what to do if the commands end.
func (d *drive) announce() {
	f, n := &d.fallback, len(d.resting)
	d.rest()
	clear(f.Damping)
	d.dynamics.Pose(d.states.q)
	if d.trusted && d.states.fresh() && d.dynamics.InverseMass(d.theta, d.work) {
		for j, doubted := range d.doubted {
			if !doubted {
				f.Damping[j] = d.x.Settings.Damping / d.work[j*n+j]
			}
		}
	}
	if d.x.Config.Safety.StaleCommand == "gravity" {
		copy(f.Stale, d.resting)
	}
	d.publishFallback(f)
}

// pulse is the heartbeat: the latest command, the resting command, and 1 if the model's safe command can be trusted.
func (d *drive) pulse() *msgs.Float64MultiArray {
	trust := 0.0
	if d.trusted && !d.doubts() {
		trust = 1
	}
	m := &d.pulseMessage
	m.Data = append(append(append(m.Data[:0], d.command...), d.resting...), trust)
	return m
}

// takePulse continues from another drive's heartbeat, and reports whether that fits this robot.
func (d *drive) takePulse(m *msgs.Float64MultiArray) bool {
	n := len(d.command)
	if len(m.Data) != 2*n+1 {
		return false
	}
	copy(d.command, m.Data)
	copy(d.resting, m.Data[n:])
	d.trusted = m.Data[2*n] == 1
	return true
}
