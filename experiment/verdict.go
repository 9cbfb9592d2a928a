package experiment

import (
	"context"
	"errors"
	"slices"
	"strings"

	"pss_control/certifier"
	"pss_control/certifier/check"
	"pss_control/certifier/paper"
	"pss_control/control"
)

// Points is the problem on which the paper's Proposition 1 is evaluated.
func (x *Experiment) Points(e *control.Estimator) paper.Problem {
	return paper.Problem{Model: x.Model, Settings: x.Settings, Estimator: e, Reference: x.Reference}
}

// Certify gives the verdict on an estimator, from the history so far. The final one
// also tries remedies and keeps its witness. The node and the command
// both call this, so the same data give the same certificate.
func (x *Experiment) Certify(
	ctx context.Context, e *control.Estimator, h History, final bool,
) (c *certifier.Certificate, set *certifier.Set, err error) {
	p, analysis := x.problemOf(e, h), x.analyse(e, h)
	p.Diagnose, p.Witnessed = final, final
	if x.Config.Certificate.Method == "sampled" || !p.Provable() {
		c = p.Blank(h.Data)
		c.Judge(analysis)
	} else {
		c, set, err = p.Certify(ctx, h.Data)
	}
	if err != nil {
		return nil, nil, err
	}
	c.Paper = analysis
	x.amend(p, h, c)
	return c, set, ctx.Err()
}

// amend holds a certificate against the controller's own run, and against the targets.
func (x *Experiment) amend(p certifier.Problem, h History, c *certifier.Certificate) {
	h.holdAgainstOwnRun(p, c)
	if wanted := &x.Config.Certificate; wanted.Aims() {
		c.Remark = strings.TrimSpace(c.Remark + " " + c.Shortfall(wanted))
	}
}

// Verify returns nil only if the certificate about the experiment's own estimator follows from the history and the witness.
func (x *Experiment) Verify(ctx context.Context, h History, stored *certifier.Certificate, witness string) error {
	p := x.problemOf(x.Initial, h)
	return p.Verify(ctx, h.Data, &stored.Verdict, witness, func(rebuilt *check.Verdict) {
		c := certifier.Certificate{Verdict: *rebuilt}
		x.amend(p, h, &c)
		*rebuilt = c.Verdict
	})
}

// problemOf adds to the problem what the user stated, and how the history divides the data.
func (x *Experiment) problemOf(e *control.Estimator, h History) certifier.Problem {
	p := x.Problem(e)
	p.Stated, p.Trial = x.Config.Given, h.trial(x.Settings.Hash(x.Model, e))
	return p
}

// analyse evaluates Proposition 1, if there were episodes on the experiment's own reference.
func (x *Experiment) analyse(e *control.Estimator, h History) *paper.Analysis {
	data := h.Observations(x, KindEpisode)
	if len(data) == 0 {
		return nil
	}
	given, points := &x.Config.Certificate, x.Points(e)
	own, nominal := h.observe(x, h.Last(KindEpisode, KindLearned)), h.observe(x, h.Last(KindNominal))
	constants := paper.Constants{LA: given.LA, LB: given.LB, NormA: given.NormA, NormB: given.NormB}
	return points.Analyse(constants.Fill(x.Model, x.Config.Assume.Tolerance), data, own, nominal)
}

// ordinaryKinds are the runs in which the robot followed a reference under gains that it bears.
var ordinaryKinds = []Kind{KindEpisode, KindTraining, KindCheck, KindBaseline, KindNominal, KindLearned, KindRecording}

// Adopt takes over the runs of a recording that fills the data from that sample on, for a certificate
// on another reference. Only check motions stay what they were. A recording without runs counts as one.
func (h *History) Adopt(runs []Run, from int) {
	if len(runs) == 0 {
		runs = []Run{{Kind: KindRecording, To: h.Data.Samples - from}}
	}
	for _, run := range runs {
		run.From, run.To = from+run.From, from+run.To
		if run.Kind != KindCheck && slices.Contains(ordinaryKinds, run.Kind) {
			run.Kind = KindRecording
		}
		h.Runs = append(h.Runs, run)
	}
}

// trial divides the runs into those that set allowances, and that controller's check motions.
func (h History) trial(controller string) *certifier.Trial {
	if len(h.Runs) == 0 {
		return nil
	}
	trial := &certifier.Trial{}
	var sets, checks []Run
	for _, run := range h.Runs {
		if run.Kind == KindCheck && run.Controller == controller && len(run.MaxError) == h.Data.Joints {
			checks = append(checks, run)
		} else if slices.Contains(ordinaryKinds, run.Kind) {
			sets = append(sets, run)
		}
	}
	for _, run := range checks {
		if trial.WorstError == nil {
			trial.WorstError = make([]float64, h.Data.Joints)
		}
		for j, worst := range run.MaxError {
			trial.WorstError[j] = max(trial.WorstError[j], worst)
		}
	}
	trial.Sets, trial.Checks = within(sets), within(checks)
	return trial
}

// within reports whether a sample belongs to one of the runs, which are in order.
func within(runs []Run) func(sample int) bool {
	return func(sample int) bool {
		_, found := slices.BinarySearchFunc(runs, sample, func(run Run, sample int) int {
			if run.To <= sample {
				return -1
			}
			return max(run.From-sample, 0)
		})
		return found
	}
}

// holdAgainstOwnRun refuses a bound that the controller's recorded run refutes.
func (h History) holdAgainstOwnRun(p certifier.Problem, c *certifier.Certificate) {
	run := h.Last(KindLearned)
	if !certifier.Bounded(c.Status) || run == nil || run.Controller != c.Hashes.Controller {
		return
	}
	err := h.replay(certifier.NewMonitor(p, c), run)
	if errors.Is(err, certifier.ErrOutsideStart) {
		c.Remark = strings.TrimSpace(c.Remark + " The claim does not cover the recorded final run: " + err.Error() + ".")
	} else if err != nil {
		c.Refuse(&certifier.Refusal{Code: certifier.CodeWithdrawn, Reason: "the controller's own run refutes the bound: " + err.Error()})
	}
}

// replay shows a recorded run to a monitor.
func (h History) replay(monitor *certifier.Monitor, run *Run) error {
	for s := range h.Data.Between(run.From, run.To).All() {
		for k := range s.Len() {
			t := float64(s.Start-run.Origin)/1e9 + s.Time(k)
			if err := monitor.Check(t, s.Position(k), s.Velocity(k), k > 0); err != nil {
				return err
			}
		}
	}
	return nil
}
