package recording

import (
	"fmt"
	"math"
	"slices"
)

// agreement compares a joint's velocities with the change of its position, over stretches
// of clear motion. Single steps are too small to show a wrong unit or sign.
type agreement struct {
	moved, integrated, time float64 // in the open stretch
	agree, disagree         int
	ratios                  []float64 // of moved to integrated, in the first stretches that disagree
}

const (
	// leastDisagreements make a case; fewer are glitches.
	leastDisagreements = 10
	// ratioSpread is how far a measured ratio may be from that of a unit, as a share.
	ratioSpread = 0.25
)

// unitRatios are the ratios of motion to integrated velocity that common mistakes give.
var unitRatios = []struct {
	ratio  float64
	advice string
}{
	{180 / math.Pi, "the positions seem to be in degrees; set log.position_unit to deg, and log.velocity_unit to rad/s"},
	{1 / (2 * math.Pi), "the positions seem to be in turns; set log.position_unit to turn, " +
		"and log.velocity_unit to rad/s"},
	{math.Pi / 180, "the velocities seem to be in degrees per second; set log.velocity_unit to deg/s"},
	{2 * math.Pi / 60, "the velocities seem to be in rpm; set log.velocity_unit to rpm"},
	{2 * math.Pi, "the velocities seem to be in turns per second; set log.velocity_unit to turn/s"},
	{1e-3, "the times seem to be in milliseconds; set log.time_unit to ms"},
	{-1, "the two have opposite signs; correct the driver, or leave the velocities out with velocity= in log.columns"},
}

func (a *agreement) restart() { a.moved, a.integrated, a.time = 0, 0, 0 }

func (a *agreement) add(moved, meanVelocity, dt float64) {
	const (
		clearMotion = 5 * jumpFloor
		clearTravel = 0.3 // more than a velocity's bias adds up to in the longest stretch
		longest     = 1.0 // s
		keptRatios  = 1000
	)
	a.moved, a.integrated, a.time = a.moved+moved, a.integrated+dt*meanVelocity, a.time+dt
	ratio := a.moved / a.integrated
	switch {
	case !isFinite(a.moved + a.integrated), a.time > max(longest, dt):
	case math.Abs(a.moved) < clearMotion && (math.Abs(a.integrated) < clearTravel || a.moved == 0):
		return
	case ratio > 0.5 && ratio < 2:
		a.agree++
	default:
		a.disagree++
		if len(a.ratios) < keptRatios {
			a.ratios = append(a.ratios, ratio)
		}
	}
	a.restart()
}

// fault says how the velocities disagree, if they mostly do. It is steady if one factor is behind it.
func (a *agreement) fault(joint string) (steady bool, err error) {
	if a.disagree < leastDisagreements || a.disagree <= 4*a.agree {
		return false, nil
	}
	slices.Sort(a.ratios)
	ratio := a.ratios[len(a.ratios)/2]
	near := func(other float64) bool { return math.Abs(other/ratio-1) < ratioSpread }
	steady = near(a.ratios[len(a.ratios)/5]) && near(a.ratios[len(a.ratios)*4/5])
	advice := "check its sign and its column, and state the units with log.position_unit, " +
		"log.velocity_unit and log.time_unit"
	if steady {
		advice = fmt.Sprintf("the position moves %.4g times as far, as counts or a motor's side would; %s", ratio, advice)
		for _, known := range unitRatios {
			if near(known.ratio) {
				advice = known.advice
			}
		}
	}
	return steady, fmt.Errorf("the velocity of %s does not match the change of its position: %s", joint, advice)
}

// compareVelocities adds a block to each joint's agreement, and returns a steady fault.
func (c *screen) compareVelocities(block []*state) error {
	for j, joint := range c.options.Joints {
		a := &c.tally.agreements[j]
		a.restart()
		for k, to := range block[1:] {
			from := block[k]
			interval := to.stamp - from.stamp
			if interval <= 0 || interval > max(longestGap, 2*c.usual) {
				a.restart()
				continue
			}
			a.add(c.options.step(j, from.position[j], to.position[j]), (from.velocity[j]+to.velocity[j])/2, seconds(interval))
		}
		if steady, err := a.fault(joint); steady {
			return err
		}
	}
	return nil
}
