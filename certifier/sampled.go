package certifier

import (
	"cmp"
	"fmt"
	"slices"

	"pss_control/certifier/check"
	"pss_control/certifier/paper"
)

// Judge gives the status that points alone can give: sampled where Theorem 2's condition held on a level set.
func (c *Certificate) Judge(a *paper.Analysis) {
	if a == nil || len(a.Levels) == 0 {
		c.Refuse(check.Refuse(CodeData,
			"too little data: Theorem 2 is checked at points only after training episodes and a run of the nominal QP"))
		return
	}
	held := slices.IndexFunc(a.Levels, func(level paper.Level) bool { return level.Holds })
	if held < 0 {
		best := slices.MinFunc(a.Levels, func(x, y paper.Level) int { return cmp.Compare(x.Ratio, y.Ratio) })
		c.Refuse(check.Refuse(CodeTheorem2, "Theorem 2's condition fails on every level set tried: "+
			"Proposition 1's bound is at best %.3g times the decay", best.Ratio))
		return
	}
	extent := a.Levels[held].Error
	c.Status, c.MaxError = Sampled, slices.Repeat([]float64{extent}, len(c.Joints))
	c.Reason = fmt.Sprintf("Theorem 2's condition held at every point tried on the level set of extent %g. "+
		"That is evidence from points, without the hold between samples, and no guarantee", extent)
}
