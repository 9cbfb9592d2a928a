package msgs

import "strings"

// SimulatorFrame is the header.frame_id with which the package's own simulator marks its joint states.
const SimulatorFrame = "pss_simulator"

// sourceMark parts the experiment's name from the source of its data in Samples.Run.
const sourceMark = "@"

// Sourced returns the Run of samples that belong to that experiment and come from that source.
func Sourced(experiment, source string) string { return experiment + sourceMark + source }

// Experiment is the Run of the Setup that the samples belong to.
func (m *Samples) Experiment() string {
	experiment, _, _ := strings.Cut(m.Run, sourceMark)
	return experiment
}

// Source says where the samples came from. It is empty in the bag of a version 1 result.
func (m *Samples) Source() string {
	_, source, _ := strings.Cut(m.Run, sourceMark)
	return source
}
