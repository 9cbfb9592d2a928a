package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"pss_control/certifier"
	"pss_control/experiment"
	"pss_control/internal/units"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/controller"
)

// progress follows the nodes on their bus, and tells the user what they do.
type progress struct {
	nodes.Follower
	out, warnings io.Writer
	console       *console
	// rig means that the controller's own log is shown. Its faults are told by the command's outcome.
	rig     bool
	plan    msgs.EpisodePlan
	ended   uint32 // the number of the latest run
	episode int    // how many have ended
	awaited bool   // the latest episode's verdict
}

func newProgress(command *cobra.Command, rig bool) *progress {
	return &progress{out: command.OutOrStdout(), warnings: command.ErrOrStderr(), console: consoleOf(command.Context()), rig: rig}
}

func (p *progress) watch(local *bus.Local) {
	local.Logged = p.onLog
	p.Bus = local.Node("", "progress")
	p.console.doing("starting", "")
	p.Follow(func() {}, nil)
	bus.Receive(p, nodes.PlanTopic, func(m *msgs.EpisodePlan) { p.plan = *m })
	bus.Receive(p, nodes.SamplesTopic, p.onSamples)
	bus.Receive(p, nodes.BoundTopic, p.onBound)
	bus.Receive(p, nodes.StatusTopic, p.onStatus)
	bus.Receive(p, nodes.MotionTopic, func(m *msgs.MotionRequest) { p.console.doing(fmt.Sprint("certifying motion ", m.Number), "") })
}

func (p *progress) onLog(node string, level bus.Level, text string) {
	switch {
	case level == bus.Warn || level == bus.Error && (!p.rig || node == "certifier"):
		say(p.warnings, "note: %s", text)
	case level == bus.Info && p.rig && node == "controller":
		say(p.out, "%s", text)
	}
}

// onStatus names the stages that leave no samples.
func (p *progress) onStatus(m *msgs.Status) {
	switch {
	case controller.State(m.State) != controller.Checking:
	case p.plan.Kind == experiment.KindGains:
		p.console.doing("finding the gains", "")
	default:
		p.console.doing(nodes.Title(experiment.KindRecheck), "")
	}
}

func (p *progress) title(kind experiment.Kind) string {
	if kind == experiment.KindEpisode {
		return fmt.Sprintf("episode %d/%d", p.episode+1, p.Experiment.Episodes())
	}
	return nodes.Title(kind)
}

func (p *progress) onSamples(m *msgs.Samples) {
	switch {
	case m.Outcome == "" && len(m.Stamp) > 0:
		p.console.doing(p.title(m.Kind), fmt.Sprintf(", at %.1f s", float64(m.Stamp[0]-m.Origin)/1e9))
	case m.Kind == experiment.KindMotion || m.Kind == experiment.KindRecheck:
	case m.Outcome == experiment.Interrupted || m.Number <= p.ended:
	case m.Kind == experiment.KindEpisode:
		title := p.title(m.Kind)
		p.ended, p.episode = m.Number, p.episode+1
		p.awaited = p.Experiment.RefitsAfter(p.episode)
		if !p.awaited {
			say(p.out, "%s: recorded for a later fit", title)
		}
		p.console.doing("learning and certifying", "")
	case m.Kind == experiment.KindTraining:
		p.ended = m.Number
		p.console.doing("learning", "")
	default:
		p.ended = m.Number
		p.console.doing("certifying", "")
	}
}

func (p *progress) onBound(m *msgs.Bound) {
	if m.Last {
		p.console.doing("writing the result", "")
	}
	if m.Status == certifier.Withdrawn || !p.awaited {
		return
	}
	verdict := "no bound yet"
	if certifier.Bounded(m.Status) {
		bound := units.Largest(units.Bound, p.Experiment.Model.Joints, m.MaxError)
		verdict = fmt.Sprintf("what was learned so far is %s to within %s", m.Status, bound)
	}
	say(p.out, "episode %d/%d: %s", p.episode, p.Experiment.Episodes(), verdict)
	p.awaited = false
}
