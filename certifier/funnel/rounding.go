package funnel

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/interval"
	"pss_control/certifier/set"
	"pss_control/certifier/witness"
	"pss_control/robot"
)

// These depths bound the operations between an input and a result. The table "Rounding" in docs/proof.md counts them.
const (
	bodyDepth = 40   // of the Newton-Euler recursion, for each body and once more
	tubeDepth = 4096 // of Lemma 3's sums of magnitudes
	stepDepth = 64   // of a matrix exponential and its product with a state, per unit of the exponent's norm
)

// differenceGain is what the finite differences multiply an error of F by, on its way into Lemma 3.
func (t *tube) differenceGain() float64 {
	var wide, narrow float64
	for axis := range t.wide {
		step := t.nudge(axis)
		wide += t.wide[axis]/step + 1
		narrow += t.narrow[axis] / step
	}
	return 1 + 2*(wide+narrow) + 4*wide*narrow
}

// modelRounding bounds the error of a joint's expansion, for a robot whose torques have those majorants.
// It includes what the base parameters leave out.
func (t *tube) modelRounding(jets []robot.Jet, j int) float64 {
	largest := 0.0 // a joint's torque is a component of a moment that may be as large as another's
	for _, jet := range jets {
		largest = max(largest, jet.F)
	}
	return set.Allowance*jets[j].F + t.roundingShare*largest
}

// measureRounding finds the share of a torque's majorant that its expansion may be off by. An angle rounds in proportion to its size.
func (t *tube) measureRounding(c *cell) {
	depth := bodyDepth*(len(t.Model.Bodies)+1) + int(2*floats.Norm(c.at[:t.joints], 1))
	t.roundingShare = interval.Rounding(depth) * t.differenceGain()
}

// measureMisfit bounds each row of I − W·M, since W is only nearly M's inverse.
func (c *cell) measureMisfit() {
	n := len(c.misfit)
	for j := range n {
		c.misfit[j] = 0
		for k := range n {
			entry, size := 0.0, 0.0
			for i, w := range c.row(c.inverse, j) {
				entry += w * c.mass[i*n+k]
				size += math.Abs(w * c.mass[i*n+k])
			}
			if k == j {
				entry--
			}
			c.misfit[j] += math.Abs(entry) + interval.Rounding(n)*size
		}
	}
}

// rounding adds a joint's share of both errors. That of the commands covers the joint terms and the network.
func (t *tube) rounding(c *cell, j int) {
	t.addTorque(Nonlinearity, j, interval.Around(0, t.modelRounding(t.own, j)+set.Allowance*t.command[j]))
	t.addModel(Nonlinearity, j, interval.Around(0, c.misfit[j]*floats.Max(t.narrow[2*t.joints:])))
}

// roundedOutward covers the rounding of the sums that gave a guess.
func roundedOutward(g witness.Guess) witness.Guess {
	share := interval.Rounding(tubeDepth)
	g.Push, g.Load = g.Push.Widen(share*g.Push.Size()), g.Load.Widen(share*g.Load.Size())
	g.Kick, g.Rare = g.Kick*(1+share), g.Rare.Scale(1+share)
	g.Acceleration, g.Gap = g.Acceleration*(1+share), g.Gap*(1+share)
	return g
}
