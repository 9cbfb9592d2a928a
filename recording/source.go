package recording

import (
	"strings"

	"pss_control/msgs"
	"pss_control/trace"
)

const measuredEffortMark, unstatedEffortMark = "+measured_effort", "+unstated_effort"

// SamplesRun returns the Run of an experiment's samples, which carries their provenance.
func SamplesRun(experiment string, p trace.Provenance) string {
	source := string(p.Origin)
	if p.MeasuredEffort {
		source += measuredEffortMark
	}
	if p.UnstatedEffort {
		source += unstatedEffortMark
	}
	return msgs.Sourced(experiment, source)
}

// ProvenanceOf reads what SamplesRun wrote. The samples of a version 1 result do not say.
func ProvenanceOf(m *msgs.Samples) (p trace.Provenance, known bool) {
	source, unstated := strings.CutSuffix(m.Source(), unstatedEffortMark)
	source, measured := strings.CutSuffix(source, measuredEffortMark)
	switch origin := trace.Origin(source); origin {
	case trace.Simulator, trace.Rig, trace.Log:
		return trace.Provenance{Origin: origin, MeasuredEffort: measured, UnstatedEffort: unstated}, true
	}
	return trace.Provenance{Origin: trace.Log}, false
}
