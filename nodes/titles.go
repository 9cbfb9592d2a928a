package nodes

import (
	"cmp"

	"pss_control/experiment"
)

var titles = map[experiment.Kind]string{
	experiment.KindTraining: "training motion",
	experiment.KindCheck:    "check motion",
	experiment.KindRecheck:  "checking the robot",
	experiment.KindBaseline: "closing run under plain PD",
	experiment.KindNominal:  "closing run with the URDF's model",
	experiment.KindLearned:  "closing run with the learned model",
}

// Title is what a kind of run is called to a user.
func Title(kind experiment.Kind) string { return cmp.Or(titles[kind], string(kind)) }
