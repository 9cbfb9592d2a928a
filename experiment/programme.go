package experiment

import "pss_control/commission"

// Episodes is the number of training runs.
func (x *Experiment) Episodes() int {
	if x.Commissions() && !x.Config.Given("learning.episodes") {
		return commission.TrainingRuns
	}
	return x.Config.Learning.Episodes
}

// Count is the number of runs of a kind that were not interrupted, after the run with that number.
func (h History) Count(kind Kind, after uint32) (count int) {
	for _, run := range h.Runs {
		if run.Kind == kind && run.Outcome != Interrupted && run.Number > after {
			count++
		}
	}
	return count
}

// closing holds the kind of run that follows each of the closing runs.
var closing = map[Kind]Kind{KindBaseline: KindNominal, KindNominal: KindLearned, KindLearned: KindDone}

// Next returns the kind of the next run, and how many of that kind came before it. It goes by the
// history alone, so that a restarted learner goes on where the last one was. Gains that were found are
// chosen among before the check motions, and again after them, which is passed over if all is well.
func (x *Experiment) Next(h History, reached bool) (kind Kind, index int) {
	last := h.Last()
	if last != nil && closing[last.Kind] != "" {
		return closing[last.Kind], 0
	}
	if !x.Commissions() {
		episodes := h.Count(KindEpisode, 0)
		if episodes < x.Episodes() && !reached {
			return KindEpisode, episodes
		}
		return KindBaseline, 0
	}
	var tuned uint32
	if run := h.Last(KindGains, KindRung); run != nil {
		tuned = run.Number
	}
	trained, rungs, checks := h.Count(KindTraining, 0), h.Count(KindRung, 0), h.Count(KindCheck, tuned)
	switch {
	case tuned == 0 && trained >= min(commission.LadderAfter, x.Episodes()):
		return KindGains, 0
	case trained < x.Episodes():
		return KindTraining, trained
	case x.FindsGains() && rungs == 0:
		return KindRung, 0
	case checks < commission.CheckRuns:
		return KindCheck, checks
	case rungs == 1:
		return KindRung, 1
	}
	return KindBaseline, 0
}

// LastTrained returns the latest run that the estimator is fitted on, or nil.
func (h History) LastTrained() *Run { return h.Last(KindEpisode, KindTraining, KindRecording) }
