package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/config"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
)

const rigHelp = "the robot is this shell `COMMAND`, which prints states and reads torques"

func runCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "run", Short: "Simulate a robot, learn its model error over a few episodes, and certify the result", Args: cobra.NoArgs,
		Long: "Simulate a robot, learn its model error over a few episodes, and certify the result.\n" +
			"Without flags the robot is a pendulum. With --urdf alone, the simulated robot is that model perturbed by the seed.",
	}
	o := newOptions(command).withResult()
	o.shorthand("plant-urdf", "plant.urdf", "simulate exactly this URDF `FILE`")
	o.shorthand("trajectory", "reference.file", "track this CSV `FILE` (default: derived from the model)")
	o.shorthand("estimator", "learning.initial", "start from this estimator.json `FILE`")
	o.shorthand("episodes", "learning.episodes", "train for `N` episodes (default 5)")
	o.shorthand("seed", "seed", "seed all randomness with `N` (default 1)")
	rig := command.Flags().String("rig", "", rigHelp)
	command.RunE = func(command *cobra.Command, _ []string) error {
		c := offline()
		if err := o.apply(c); err != nil {
			return err
		}
		p := newProgress(command.OutOrStdout(), command.ErrOrStderr(), c.Learning.Episodes)
		run := nodes.Rig{Command: *rig, Messages: command.ErrOrStderr(), Watch: p.watch}.Train
		switch {
		case !o.changed("rig"):
			if err := o.completeRobot(c); err != nil {
				return err
			}
			run = func(ctx context.Context, c *config.Config) (string, error) { return nodes.Simulate(ctx, c, p.watch) }
		case strings.TrimSpace(*rig) == "":
			return usage(errors.New("--rig: the value is empty"))
		case o.changed("plant-urdf"):
			return usage(errors.New("the robot is either --rig or --plant-urdf"))
		case c.Robot.URDF == "":
			return usage(errors.New("give the rig's model with --urdf"))
		}
		directory, err := run(command.Context(), c)
		p.show("")
		if err != nil {
			return err
		}
		_, err = printResult(command.OutOrStdout(), directory)
		return err
	}
	return command
}

// progress prints a line for each run, and on a terminal also what is going on now.
type progress struct {
	out, warnings io.Writer
	terminal      bool
	episodes      int
	finished      string // the line of an episode that waits for its verdict
	ended         uint32
}

func newProgress(out, warnings io.Writer, episodes int) *progress {
	file, ok := out.(*os.File)
	return &progress{out: out, warnings: warnings, terminal: ok && term.IsTerminal(int(file.Fd())), episodes: episodes}
}

// show replaces the terminal's last line.
func (p *progress) show(activity string) {
	if p.terminal {
		_, _ = fmt.Fprint(p.out, "\r\x1b[K"+activity)
	}
}

func (p *progress) name(kind string, number uint32) string {
	if kind == experiment.KindEpisode {
		return fmt.Sprintf("episode %d/%d", number, p.episodes)
	}
	return kind
}

func (p *progress) watch(local *bus.Local) {
	local.Logged = func(_ string, level bus.Level, text string) {
		if level != bus.Info {
			p.show("")
			say(p.warnings, "note: %s", text)
		}
	}
	b := local.Node("", "progress")
	bus.Receive(b, nodes.SamplesTopic, func(m *msgs.Samples) {
		const width = 20
		done := min(int(m.Number)-1, p.episodes+3) * width / (p.episodes + 3)
		bar := fmt.Sprintf("[%s%s] %s: ", strings.Repeat("#", done), strings.Repeat(" ", width-done), p.name(m.Kind, m.Number))
		switch {
		case m.Outcome == "" && len(m.Stamp) > 0:
			if m.Sequence%500 < uint64(len(m.Stamp)) {
				p.show(bar + fmt.Sprintf("%.1f s", float64(m.Stamp[0]-m.Origin)/1e9))
			}
		case m.Outcome == experiment.Interrupted || m.Number <= p.ended:
		case m.Kind == experiment.KindEpisode:
			p.ended, p.finished = m.Number, fmt.Sprintf("%-14s error %-9.3g", p.name(m.Kind, m.Number), floats.Max(m.RMSError))
			p.show(bar + "learning and certifying")
		default:
			p.ended = m.Number
			p.show(bar + "certifying")
		}
	})
	bus.Receive(b, nodes.BoundTopic, func(m *msgs.Bound) {
		if m.Status == certifier.Withdrawn || p.finished == "" {
			return
		}
		verdict := "no proof"
		if m.Status == certifier.Proved {
			verdict = fmt.Sprintf("proved bound %.3g", floats.Max(m.MaxError))
		}
		p.show("")
		say(p.out, "%s %s", p.finished, verdict)
		p.finished = ""
	})
}
