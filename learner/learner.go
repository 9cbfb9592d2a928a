// Package learner fits estimators to recorded motion, and plans the episodes of DaCLyF (Algorithm 1).
package learner

import (
	"errors"
	"math"
	"math/rand/v2"

	"pss_control/config"
	"pss_control/control"
	"pss_control/robot"
)

// ErrNotEnoughData means that the data are too short or too still to learn from.
var ErrNotEnoughData = errors.New("not enough data")

// Learner holds what stays the same between episodes. Its methods are safe for concurrent use.
type Learner struct {
	Model    *robot.Model
	Base     *robot.Base
	Settings *control.Settings
	Config   config.Learning
	Seed     uint64
}

func (l *Learner) random(stream int) *rand.Rand { return rand.New(rand.NewPCG(l.Seed, uint64(stream))) }

// Schedule returns the trust and the share of exploration of an episode, counted
// from 1. Trust rises along a sigmoid from 0.01 to 0.99. In the settling episodes
// it is 1, and the exploration falls to zero.
func Schedule(c config.Learning, episode int) (trust, exploration float64) {
	rising := max(c.Episodes-c.Settle, 0)
	if episode > rising {
		return 1, float64(c.Episodes-episode) / float64(max(c.Episodes-rising-1, 1))
	}
	progress := float64(episode-1) / float64(max(rising-1, 1))
	return 1 / (1 + math.Pow(0.01/0.99, 2*progress-1)), 1
}
