package experiment

import (
	"slices"

	"pss_control/control"
	"pss_control/msgs"
	"pss_control/recording"
	"pss_control/trace"
)

// Kind says what a run is for.
type Kind = msgs.RunKind

// Outcome says how a run ended.
type Outcome = msgs.Outcome

// The kinds of run.
const (
	KindEpisode   Kind = "episode"
	KindBaseline  Kind = "baseline"
	KindNominal   Kind = "nominal_qp"
	KindLearned   Kind = "learned"
	KindDone      Kind = "done"
	KindMotion    Kind = "motion"
	KindRecording Kind = "recording"
	// KindCheck is a motion that did not train, under the final gains. It checks a validated bound.
	KindCheck Kind = "check"
	// KindTraining is a real robot's episode. It follows a motion of its own, near the reference.
	KindTraining Kind = "training"
	// KindGains finds the gains on the robot, or tries the given ones. It leaves no samples.
	KindGains Kind = "gains"
	// KindRung takes other gains of the ladder, without a motion.
	KindRung Kind = "rung"
	// KindRecheck begins a deployment, and shows whether this is still the same robot.
	KindRecheck Kind = "recheck"
)

// How a run can end.
const (
	Finished    Outcome = "finished"
	Interrupted Outcome = "interrupted"
	Fence       Outcome = "fence"
)

// Run is one pass along a reference that has ended.
type Run struct {
	Number             uint32
	Kind               Kind
	Outcome            Outcome
	Controller         string
	Origin             int64 // stamp of reference time zero
	End                int64 // stamp of its last sample
	RMSError, MaxError []float64
	From, To           int // its samples in the data
}

// History is the runs so far and their data. It is immutable.
type History struct {
	Runs []Run
	Data *trace.Data
	Lost uint64 // samples that never arrived
}

// Log builds the history from the controller's samples.
type Log struct {
	History
	store  *trace.Store
	feed   *recording.Feed
	latest int64 // stamp
}

// NewLog returns an empty log.
func NewLog(joints int) *Log {
	l := &Log{store: trace.NewStore(joints)}
	l.feed = recording.NewFeed(joints, l.store)
	l.Data, _ = l.store.Snapshot() // nothing to fail on
	return l
}

// Add takes a batch. It reports whether its samples are new, and whether it ended a run, which updates the History.
func (l *Log) Add(m *msgs.Samples) (fresh, ended bool, err error) {
	fresh, err = l.feed.Add(m)
	if fresh && len(m.Stamp) > 0 {
		l.latest = m.Stamp[len(m.Stamp)-1]
	}
	if err != nil || m.Outcome == "" {
		return fresh, false, err
	}
	if slices.ContainsFunc(l.Runs, func(r Run) bool { return r.Number == m.Number && r.Origin == m.Origin }) {
		return fresh, false, nil
	}
	data, err := l.store.Snapshot()
	if err != nil {
		return fresh, false, err
	}
	run := Run{
		Number: m.Number, Kind: m.Kind, Controller: m.Controller, Outcome: m.Outcome, Origin: m.Origin, End: l.latest,
		RMSError: slices.Clone(m.RMSError), MaxError: slices.Clone(m.MaxError), From: l.Data.Samples, To: data.Samples,
	}
	l.History = History{append(slices.Clip(l.Runs), run), data, l.feed.Lost}
	return fresh, true, nil
}

// Last returns the latest run of one of those kinds, or of any, that was not interrupted. It is nil if there is none.
func (h History) Last(kinds ...Kind) *Run {
	for i, run := range slices.Backward(h.Runs) {
		if run.Outcome != Interrupted && (len(kinds) == 0 || slices.Contains(kinds, run.Kind)) {
			return &h.Runs[i]
		}
	}
	return nil
}

// Observations returns the paper's dataset from the runs of one kind.
func (h History) Observations(x *Experiment, kind Kind) (all []control.Observation) {
	for i := range h.Runs {
		if h.Runs[i].Kind == kind {
			all = append(all, h.observe(x, &h.Runs[i])...)
		}
	}
	return all
}

func (h History) observe(x *Experiment, run *Run) (all []control.Observation) {
	if run == nil {
		return nil
	}
	c := control.NewController(x.Model, x.Settings)
	for s := range h.Data.Between(run.From, run.To).All() {
		all = append(all, c.Observe(x.Reference, s, run.Origin)...)
	}
	return all
}
