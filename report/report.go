// Package report draws one self-contained HTML page about a result or a deployment, for a reader who has no manual at hand.
// The page has no script and loads nothing. Its text is in layout/, and html/template escapes all that users wrote.
package report

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"

	"pss_control/certifier"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/internal/units"
	"pss_control/learner"
)

//go:embed layout
var layout embed.FS

var pages = template.Must(template.New("").Funcs(template.FuncMap{
	"number":  number,
	"error":   units.Error,
	"bound":   units.Bound,
	"torque":  units.Torque,
	"percent": func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
	"width":   func(share float64) string { return fmt.Sprintf("%.1f%%", 100*min(share, 1)) },
}).ParseFS(layout, "layout/*"))

// unbounded is the size from which a certificate's number stands for infinity.
const unbounded = 1e20

func number(x float64) string {
	if x > unbounded {
		return "unbounded"
	}
	return units.Number(x)
}

func render(name string, data any) ([]byte, error) {
	var out bytes.Buffer
	err := pages.ExecuteTemplate(&out, name, data)
	return out.Bytes(), err
}

// Content is what a report is about. Only the experiment is required.
type Content struct {
	*experiment.Experiment
	Estimator   *control.Estimator
	History     experiment.History
	Certificate *certifier.Certificate
	// Episodes holds the verdict after each training episode, by its number.
	Episodes   map[uint32]*certifier.Certificate
	Validation *control.Validation
	Fit        *learner.Fit
	Remarks    []string
}

// view is what the layout reads, mostly through methods.
type view struct {
	*Content
	// Runs are the closing runs that took place, and Learned is the one that a bound is about, or nil.
	Runs    []*closingRun
	Learned *closingRun
}

// HTML renders the report.
func (c *Content) HTML() ([]byte, error) {
	v := &view{Content: c}
	for _, kind := range []experiment.Kind{experiment.KindBaseline, experiment.KindNominal, experiment.KindLearned} {
		run := c.History.Last(kind)
		if run == nil || len(run.RMSError) != len(c.Model.Joints) {
			continue
		}
		v.Runs = append(v.Runs, c.replay(run))
		if kind == experiment.KindLearned {
			v.Learned = v.Runs[len(v.Runs)-1]
		}
	}
	return render("report.html", v)
}
