package result

import (
	"encoding/json"
	"errors"
	"fmt"

	"pss_control/certifier"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/learner"
	"pss_control/report"
	"pss_control/trace"
)

// Version is the version of the directory's layout and of summary.json. Version 2
// marks the parameters that nobody stated, and its samples say where they came from.
const Version = 2

// Verdict is a certificate, with the number of the run that it followed.
type Verdict struct {
	Number      uint32
	Certificate *certifier.Certificate
}

// Result is what a run, or learning or certifying from recordings, came to.
type Result struct {
	*experiment.Experiment
	Estimator *control.Estimator
	History   experiment.History
	Verdicts  []Verdict // the last is the result's
	// Evidence, in a result without a bag, is what the verdict was made from.
	Evidence *experiment.History
	Fit      *learner.Fit
	Notes    []string
}

// Summary is the content of summary.json. Arrays are per joint.
type Summary struct {
	Version     int                     `json:"version"`
	Joints      []string                `json:"joints"`
	Runs        map[experiment.Kind]Run `json:"runs,omitempty"`
	Episodes    []Episode               `json:"episodes,omitempty"`
	Checks      []Run                   `json:"checks,omitempty"`
	Validation  *control.Validation     `json:"validation,omitempty"`
	Certificate *Bound                  `json:"certificate,omitempty"`
	Motions     []Motion                `json:"motions,omitempty"`
	Provenance  *trace.Provenance       `json:"provenance,omitempty"`
	LostSamples uint64                  `json:"lost_samples"`
	Notes       []string                `json:"notes,omitempty"`
}

// Run is one pass along the reference. Start and End are stamps, in seconds.
type Run struct {
	Start    float64            `json:"start"`
	End      float64            `json:"end"`
	Outcome  experiment.Outcome `json:"outcome"`
	RMSError []float64          `json:"rms_error"`
	MaxError []float64          `json:"max_error"`
}

// Episode is a training run, with the verdict on what was learned up to it.
type Episode struct {
	Number uint32 `json:"number"`
	Run
	Certificate *Bound `json:"certificate,omitempty"`
}

// Bound is a certificate in brief.
type Bound struct {
	Status   certifier.Status `json:"status"`
	MaxError []float64        `json:"max_error"`
	Reason   string           `json:"reason"`
	Code     certifier.Code   `json:"code,omitempty"`
}

func brief(c *certifier.Certificate) *Bound {
	if c == nil {
		return nil
	}
	return &Bound{c.Status, c.MaxError, c.Reason, c.Code}
}

// content gathers what the summary and the report share. A certificate about other weights than the result's is left out.
func (r *Result) content() *report.Content {
	c := &report.Content{
		Experiment: r.Experiment, Estimator: r.Estimator, History: r.History, Episodes: map[uint32]*certifier.Certificate{},
		Validation: r.Estimator.Validation, Fit: r.Fit, Remarks: append(r.Experiment.Notes(), r.Notes...),
	}
	for _, v := range r.Verdicts {
		c.Episodes[v.Number], c.Certificate = v.Certificate, v.Certificate
	}
	if c.Certificate != nil && c.Certificate.Status != certifier.Refused &&
		c.Certificate.Hashes.Controller != r.Settings.Hash(r.Model, r.Estimator) {
		c.Certificate = nil
	}
	if c.Certificate != nil && c.Certificate.Remark != "" {
		c.Remarks = append(c.Remarks, c.Certificate.Remark)
	}
	c.Remarks = append(c.Remarks, r.tethered()...)
	if r.History.Lost > 0 {
		c.Remarks = append(c.Remarks, fmt.Sprintf("%d samples were lost; nothing was integrated across them", r.History.Lost))
	}
	return c
}

// tethered names the runs that were kept near the reference by more than their own law.
func (r *Result) tethered() (notes []string) {
	for _, kind := range []experiment.Kind{experiment.KindBaseline, experiment.KindNominal} {
		run := r.History.Last(kind)
		if run == nil || !r.Commissions() {
			continue
		}
		for j, corridor := range r.Corridor() {
			if j < len(run.MaxError) && run.MaxError[j] > corridor {
				notes = append(notes, fmt.Sprintf("the run %s strayed by more than half of exploration.reach, "+
					"and was held there; on its own, its error would be larger", kind))
				break
			}
		}
	}
	return notes
}

func (r *Result) summary(c *report.Content) *Summary {
	s := &Summary{
		Version: Version, Joints: r.Model.Names(), Runs: map[experiment.Kind]Run{}, Validation: c.Validation,
		Certificate: brief(c.Certificate), LostSamples: r.History.Lost, Notes: c.Remarks,
	}
	if r.History.Data != nil {
		s.Provenance = &r.History.Data.Provenance
	}
	for _, run := range r.History.Runs {
		end := run.Origin + int64(1e9*r.Reference.Duration()+0.5)
		if run.Kind == experiment.KindTraining || run.Kind == experiment.KindCheck { // these have references of their own
			end = run.End
		}
		entry := Run{float64(run.Origin) / 1e9, float64(end) / 1e9, run.Outcome, run.RMSError, run.MaxError}
		switch {
		case run.Outcome == experiment.Interrupted || run.Kind == experiment.KindRecording:
		case run.Kind == experiment.KindGains || run.Kind == experiment.KindRung:
		case run.Kind == experiment.KindCheck:
			s.Checks = append(s.Checks, entry)
		case run.Kind == experiment.KindEpisode || run.Kind == experiment.KindTraining:
			s.Episodes = append(s.Episodes, Episode{run.Number, entry, brief(c.Episodes[run.Number])})
		default:
			s.Runs[run.Kind] = entry
		}
	}
	return s
}

// Write adds the result to a directory from Create.
func (r *Result) Write(directory string) error {
	content := r.content()
	certificate, corrected := content.Certificate, ""
	if certificate == nil {
		certificate = &certifier.Certificate{Version: certifier.Version}
		certificate.Joints = r.Model.Names()
		certificate.Refuse(&certifier.Refusal{
			Code: certifier.CodeNotTried, Reason: "no proof was attempted for this estimator; run pss certify",
		})
	}
	if r.Fit != nil {
		corrected = r.Fit.URDF
	} else if r.Estimator.Identified != nil {
		corrected = r.Estimator.Describe(r.Model)
	}
	estimator, err1 := r.Estimator.JSON()
	bare := *certificate
	bare.Witness = ""
	claim, err2 := bare.JSON()
	page, err3 := content.HTML()
	summary, err4 := json.MarshalIndent(r.summary(content), "", " ")
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return err
	}
	if r.Evidence != nil && certificate.Witness != "" {
		if err := writeEvidence(directory, r.Evidence); err != nil {
			return err
		}
	}
	return writeAll(directory, [][2]string{
		{EstimatorName, estimator}, {CorrectedName, corrected}, {CertificateName, claim}, {ProposalName, certificate.Proposal},
		{WitnessName, certificate.Witness}, {ReportName, string(page)}, {SummaryName, string(summary) + "\n"},
	})
}
