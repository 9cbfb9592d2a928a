package funnel

import (
	"pss_control/certifier/interval"
	"pss_control/robot"
)

// trueSpeeds encloses a joint's speed on the cell.
func (t *tube) trueSpeeds(c *cell, j int) interval.Interval {
	return c.speeds(j, t.cell/2, t.cell/2).Plus(t.joint[j].now[outRate])
}

// boundSign encloses σ, which is anything in [−1, 1] unless the joint surely slides.
func (t *tube) boundSign(c *cell, j int) interval.Interval {
	speeds := t.trueSpeeds(c, j)
	switch {
	case speeds.Low > t.Assume.StickSpeed:
		return interval.Point(1)
	case speeds.High < -t.Assume.StickSpeed:
		return interval.Point(-1)
	}
	return interval.Around(0, 1)
}

// compensatedSign encloses the share of friction that the commands compensate.
func (t *tube) compensatedSign(c *cell, j int) interval.Interval {
	speeds := c.speeds(j, t.back, t.ahead)
	return interval.New(t.Settings.Slide(speeds.Low), t.Settings.Slide(speeds.High))
}

// compensatedLevel encloses the size of friction that the commands take.
func (t *tube) compensatedLevel(c *cell, j int) interval.Interval {
	return t.commandedDrive(c, j, robot.Friction).Shift(t.theta[t.Model.Coulomb(j)])
}

// partner is the joint whose speed also turns joint j's motor, or else j itself.
func (t *tube) partner(j int) int { return j + t.Estimator.Drive(j).Partner }

// commandedMotions encloses the motions at which the commands evaluate a joint's terms.
func (t *tube) commandedMotions(c *cell, j int) (low, high robot.JointMotion) {
	speeds := c.speeds(j, t.back, t.ahead)
	load := c.torque[j]
	low = robot.JointMotion{Position: c.at[j] - t.wide[j], Speed: speeds.Low, Load: load - t.loadChange[j]}
	high = robot.JointMotion{Position: c.at[j] + t.wide[j], Speed: speeds.High, Load: load + t.loadChange[j]}
	partner := c.speeds(t.partner(j), t.back, t.ahead)
	low.PartnerSpeed, high.PartnerSpeed = partner.Low, partner.High
	return low, high
}

// commandedDrive encloses the commands' terms of one kind.
func (t *tube) commandedDrive(c *cell, j int, kind robot.TermKind) interval.Interval {
	low, high := t.commandedMotions(c, j)
	return driveRange(t.Estimator.Drive(j), kind, low, high)
}

// bothMotions encloses a joint's commanded and true motions, and bounds how far they are apart.
func (t *tube) bothMotions(c *cell, j int) (low, high, step robot.JointMotion) {
	low, high = t.commandedMotions(c, j)
	commanded, speeds := interval.New(low.Speed, high.Speed), t.trueSpeeds(c, j)
	load := t.joint[j].guess.Load.Size() + t.joint[j].payload.whole
	step = robot.JointMotion{Position: t.narrow[j], Speed: speeds.Minus(commanded).Size(), Load: load}
	low.Speed, high.Speed = min(low.Speed, speeds.Low), max(high.Speed, speeds.High)
	commanded, speeds = interval.New(low.PartnerSpeed, high.PartnerSpeed), t.trueSpeeds(c, t.partner(j))
	step.PartnerSpeed = speeds.Minus(commanded).Size()
	low.PartnerSpeed, high.PartnerSpeed = min(low.PartnerSpeed, speeds.Low), max(high.PartnerSpeed, speeds.High)
	low.Load, high.Load = low.Load-step.Load, high.Load+step.Load
	return low, high, step
}

// driveRange encloses a drive's terms of one kind between two motions. Every value is within
// Change of those at the slowest and at the fastest speed, which is exact for a term that only falls with speed.
func driveRange(drive *robot.Drive, kind robot.TermKind, low, high robot.JointMotion) interval.Interval {
	speeds := interval.New(low.Speed, high.Speed)
	middle := robot.JointMotion{Position: (low.Position + high.Position) / 2, Load: (low.Load + high.Load) / 2}
	step := robot.JointMotion{Position: high.Position - middle.Position, Speed: 2 * speeds.Radius(), Load: high.Load - middle.Load}
	middle.PartnerSpeed = (low.PartnerSpeed + high.PartnerSpeed) / 2
	step.PartnerSpeed = high.PartnerSpeed - middle.PartnerSpeed
	change := drive.Change(kind, low, high, step)
	around := func(speed float64) interval.Interval {
		middle.Speed = speed
		return interval.Around(drive.Sum(kind, middle), change)
	}
	slowest := min(max(0, speeds.Low), speeds.High)
	return around(slowest).Meet(around(speeds.Low)).Meet(around(speeds.High))
}
