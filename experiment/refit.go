package experiment

import "pss_control/control"

// everyEpisodeUpTo is how many episodes at the start are each followed by a fit, since each still adds much to the data.
const everyEpisodeUpTo = 5

// RefitsAfter reports whether an episode, counted from 1, is followed by a new fit and its verdict.
// Both cost as much as all the data so far, so a long training waits until those have grown by half: its cost is then
// in proportion to its length. The last episode always is. So is every one in the paper's algorithm, and where
// a target may end the training.
func (x *Experiment) RefitsAfter(episode int) bool {
	if episode <= everyEpisodeUpTo || x.Config.Learning.Estimator == control.Paper || x.Config.Certificate.Aims() {
		return true
	}
	due := x.Episodes()
	if episode > due {
		return true
	}
	for due > episode {
		due = 2 * due / 3
	}
	return due == episode
}

// Refits reports whether a run of the history is followed by a new fit. Only some episodes are not.
func (x *Experiment) Refits(h History, run *Run) bool {
	return run.Kind != KindEpisode || x.RefitsAfter(h.Count(KindEpisode, 0)-h.Count(KindEpisode, run.Number))
}
