package experiment

import (
	"context"
	"errors"

	"pss_control/certifier"
	"pss_control/control"
)

// Certify gives the verdict on an estimator, from the history so far. The final one
// also explains contradictions and draws the paper's maps. The node and the command
// both call this, so the same data give the same certificate.
func (x *Experiment) Certify(ctx context.Context, e *control.Estimator, h History, final bool) (c *certifier.Certificate, set *certifier.Set, err error) {
	p, given := x.Problem(e), &x.Config.Certificate
	p.Diagnose = final
	var analysis *certifier.Analysis
	if data := h.Observations(x, KindEpisode); len(data) > 0 {
		own, nominal := h.observe(x, h.Last(KindEpisode, KindLearned)), h.observe(x, h.Last(KindNominal))
		constants := certifier.Constants{LA: given.LA, LB: given.LB, NormA: given.NormA, NormB: given.NormB}
		analysis = p.Analyse(constants.Fill(x.Model, p.Assume.Tolerance), data, own, nominal)
	}
	if given.Method == "sampled" || !p.Provable() {
		c = p.Blank(h.Data)
		analysis.Judge(c)
	} else if c, set, err = p.Certify(ctx, h.Data); err != nil {
		return nil, nil, err
	}
	c.Paper = analysis
	if run := h.Last(KindLearned); c.Status == certifier.Proved && run != nil && run.Controller == c.Hashes.Controller {
		if err := h.replay(certifier.NewMonitor(p, c), run); errors.Is(err, certifier.ErrOutsideStart) {
			c.Remark = "The claim does not cover the recorded final run: " + err.Error()
		} else if err != nil {
			c.Refuse(&certifier.Refusal{Code: certifier.CodeWithdrawn, Reason: "the controller's own run refutes the bound: " + err.Error()})
		}
	}
	if given.Target > 0 && c.Remark == "" {
		c.Remark = c.Shortfall(given.Target)
	}
	return c, set, ctx.Err()
}

// replay shows a recorded run to a monitor.
func (h History) replay(monitor *certifier.Monitor, run *Run) error {
	for s := range h.Data.Between(run.From, run.To).All() {
		for k := range s.Len() {
			if err := monitor.Check(float64(s.Start-run.Origin)/1e9+s.Time(k), s.Position(k), s.Velocity(k), k > 0); err != nil {
				return err
			}
		}
	}
	return nil
}
