package certifier

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"pss_control/config"
)

// Excess is the largest ratio of a bound to its target, so that at most 1 reaches all of them.
// Without a target it is the largest of the joints' bounds, and without a bound it is infinite.
func (c *Certificate) Excess(wanted *config.Certificate) float64 {
	if !Bounded(c.Status) {
		return math.Inf(1)
	}
	largest, excess := slices.Max(c.MaxError), 0.0
	if !wanted.Aims() {
		return largest
	}
	if wanted.Target > 0 {
		excess = largest / wanted.Target
	}
	switch {
	case wanted.TipTarget == 0:
		return excess
	case c.Tip == nil: // out of reach, and smaller bounds are still better
		return max(excess, 1+largest)
	}
	return max(excess, c.Tip.MaxError/wanted.TipTarget)
}

// Shortfall says what keeps a bound above its targets, or returns "" if nothing does.
func (c *Certificate) Shortfall(wanted *config.Certificate) string {
	if !Bounded(c.Status) {
		return ""
	}
	j := slices.Index(c.MaxError, slices.Max(c.MaxError))
	largest := slices.MaxFunc(c.Causes, func(a, b Cause) int { return cmp.Compare(a.Share[j], b.Share[j]) })
	worst := fmt.Sprintf("joint %q is %s to %g, of which %.0f%% is the %s.",
		c.Joints[j], c.Status, c.MaxError[j], 100*largest.Share[j]/c.MaxError[j], largest.Name)
	var missed []string
	if wanted.Target > 0 && c.MaxError[j] > wanted.Target {
		missed = append(missed, fmt.Sprintf("The target of %g was not reached: %s", wanted.Target, worst))
	}
	switch {
	case wanted.TipTarget == 0:
	case c.Tip == nil:
		missed = append(missed, "certificate.tip_target has nothing to bound, since no joint moves the origin of robot.tip.")
	case c.Tip.MaxError > wanted.TipTarget:
		missed = append(missed, fmt.Sprintf("The tip's target of %.4g mm was not reached: %s, and %s", 1e3*wanted.TipTarget, c.Tip, worst))
	}
	return strings.Join(missed, " ")
}
