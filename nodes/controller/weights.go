package controller

import (
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/internal/fault"
)

// onWeights checks and hashes new weights away from the control loop, and swaps them in between two steps.
func (c *Controller) onWeights(m *msgs.Estimator) {
	if c.Experiment == nil {
		return
	}
	x, run, settings, message := c.Experiment, c.run, c.settings, *m
	var w nodes.Weights
	var hash string
	var err error
	c.Background(func() {
		w, err = nodes.ParseWeights(x, &message)
		if err == nil {
			hash = settings.Hash(x.Model, w.Estimator)
		}
	}, func() {
		if err != nil {
			c.raise(fault.Newf(fault.Weights, "new weights refused, and the old ones stay: %v", err))
		} else if run == c.run {
			c.takeWeights(w, hash)
		}
	})
}

func (c *Controller) takeWeights(w nodes.Weights, controllerHash string) {
	c.accepted[w.Hash] = true
	if w.Replaces(c.weights) {
		c.weights = w
		c.Use(w.Estimator)
		if j := c.current; j != nil && j.law != nil && j.learned {
			c.batch.flush()
			j.hash, c.batch.message.Controller = controllerHash, controllerHash
			j.law.Use(w.Estimator)
		}
	}
	if c.current == nil {
		c.training.prepare()
	}
}
