package listener

import (
	"errors"
	"slices"

	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/result"
)

func (l *Listener) survey(m *msgs.JointState) {
	s := l.states
	usable, trouble := s.Accept(m)
	if trouble != nil && !slices.Contains(l.faults, trouble.Message) {
		l.faults = append(l.faults, trouble.Message)
	}
	if s.Broken {
		s.Broken = false
		l.seen.Break()
	}
	if usable {
		l.seen.Add(s.Stamp, s.Q, s.V, make([]float64, len(s.Q)))
		l.ages = append(l.ages, float64(s.Age)/1e9)
	}
}

// report logs the dry run's findings, and fails if the rig is not ready.
func (l *Listener) report() error {
	if !l.states.Valid {
		if len(l.faults) > 0 {
			return errors.New(l.faults[0])
		}
		return l.states.Silence()
	}
	states, err := l.seen.Snapshot()
	if err != nil {
		return err
	}
	driven, _, _ := l.pair() // usually nobody commands during a dry run
	survey := l.Experiment.Survey(states, driven, l.ages)
	for _, line := range survey.Findings {
		l.Log(bus.Info, line)
	}
	file, err := result.Propose(l.Parameters.Result.Directory, l.Experiment, survey.Proposal)
	if err != nil {
		return err
	}
	l.Logf(bus.Info, "proposed parameters, also in %s:\n%s", file, survey.Proposal)
	for _, problem := range append(l.faults, survey.Problems...) {
		err = errors.Join(err, errors.New(problem))
	}
	return err
}
