package nodes

import (
	"fmt"

	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
)

// Weights is the estimator in use.
type Weights struct {
	Estimator *control.Estimator
	Hash      string // of its JSON; empty before any was published
	Version   uint32
}

// ParseWeights accepts only weights that are whole, finite and made for the robot.
func ParseWeights(x *experiment.Experiment, m *msgs.Estimator) (Weights, error) {
	if x.Config.Result.Deploy != "" {
		return Weights{}, fmt.Errorf("a deployed controller keeps the weights of %s", x.Config.Result.Deploy)
	}
	if control.Hash(m.JSON) != m.SHA256 {
		return Weights{}, fmt.Errorf("version %d is corrupt: its hash does not match", m.Version)
	}
	e, err := control.ParseEstimator(m.JSON, x.Model)
	return Weights{e, m.SHA256, m.Version}, err
}

// Replaces reports whether w follows the weights in use. A restarted learner repeats old versions.
func (w Weights) Replaces(old Weights) bool { return w.Version >= old.Version && w.Hash != old.Hash }
