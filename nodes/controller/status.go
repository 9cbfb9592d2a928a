package controller

import (
	"fmt"
	"math"

	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/robot"
)

func (c *Controller) report() {
	s := &c.status
	s.State, s.Code, s.Message = string(c.state), string(c.fault.Code), c.fault.Message
	s.Estimator, s.Number = c.weights.Hash, c.batch.message.Number
	if c.current != nil && c.current.number > 0 {
		s.Number = c.current.number
	}
	if c.Experiment != nil && c.States.Cadence.Median > 0 {
		s.Rate = 1 / c.States.Cadence.Median
	}
	c.publishStatus(s)
	c.statusEchoes.Expect()
	s.Slack, s.Delay = 0, 0
}

func (c *Controller) diagnose() (bus.Level, string, []msgs.KeyValue) {
	values := []msgs.KeyValue{
		nodes.Pair("state", c.state), nodes.Pair("rate", fmt.Sprintf("%.1f", c.status.Rate)), nodes.Pair("estimator", c.weights.Version),
	}
	switch {
	case c.fault.Code == "":
		return bus.Info, string(c.state), values
	case c.state.active():
		return bus.Warn, c.fault.Message, values
	}
	return bus.Error, c.fault.Message, values
}

// largest writes the largest of the joints' values with its unit and, if there are several, its joint.
func (c *Controller) largest(write func(robot.Joint, float64) string, values []float64) string {
	worst := 0
	for j, value := range values {
		if math.Abs(value) > math.Abs(values[worst]) {
			worst = j
		}
	}
	text := write(c.Experiment.Model.Joints[worst], math.Abs(values[worst]))
	if len(values) > 1 {
		text += fmt.Sprintf(" (%s)", c.name(worst))
	}
	return text
}
