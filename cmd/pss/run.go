package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/config"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/system"
)

const rigHelp = "the robot is this shell `COMMAND`, which prints states and reads torques"

func runCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "run", Short: "Run a real or simulated robot, learn its model error, and certify the result", Args: cobra.NoArgs,
		Long: "Run a robot, learn its model error over a few episodes, and certify the result.\n" +
			"With --rig the robot is a program, and counts as real. Else it is simulated.\n" +
			"Without flags the robot is a pendulum. With --urdf alone, the simulated robot is that model perturbed by the seed.",
	}
	o := newOptions(command).withResult()
	o.shorthand("plant-urdf", "plant.urdf", "simulate exactly this URDF `FILE`")
	o.shorthand("trajectory", "reference.file", "track this CSV `FILE` (default: derived from the model)")
	o.shorthand("estimator", "learning.initial", "start from this estimator.json `FILE`")
	o.shorthand("episodes", "learning.episodes", "train for `N` episodes (default 5, or 3 on a rig)")
	o.shorthand("seed", "seed", "seed all randomness with `N` (default 1)")
	rig := command.Flags().String("rig", "", rigHelp)
	command.RunE = func(command *cobra.Command, _ []string) error {
		c := offline()
		if err := o.apply(c); err != nil {
			return err
		}
		var directory string
		var err error
		switch {
		case !o.changed("rig"):
			directory, err = simulate(command, o, c)
		case strings.TrimSpace(*rig) == "":
			err = usage(errors.New("--rig: the value is empty"))
		case o.changed("plant-urdf"):
			err = usage(errors.New("the robot is either --rig or --plant-urdf"))
		case c.Robot.URDF == "":
			err = usage(errors.New("give the rig's model with --urdf"))
		default:
			ctx, stop := untilSuspended(command.Context())
			defer stop()
			directory, err = newRig(command, *rig).Train(ctx, c)
		}
		if err != nil {
			return err
		}
		_, err = printResult(command.OutOrStdout(), directory)
		return err
	}
	return command
}

func simulate(command *cobra.Command, o *options, c *config.Config) (directory string, err error) {
	if err := o.completeRobot(c); err != nil {
		return "", err
	}
	p := newProgress(command.OutOrStdout(), command.ErrOrStderr(), c.Learning.Episodes)
	defer p.show("")
	return system.Simulate(command.Context(), c, p.watch)
}

// untilSuspended makes Ctrl-Z end the job. Suspended, this program would leave its last torque on the robot.
func untilSuspended(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, syscall.SIGTSTP)
}

// newRig returns a rig whose controller tells the user what it does. Its faults are told by the command's outcome.
func newRig(command *cobra.Command, program string) system.Rig {
	messages := command.ErrOrStderr()
	if _, isFile := messages.(*os.File); !isFile { // a goroutine copies the program's lines
		messages = &lockedWriter{writer: messages}
	}
	return system.Rig{Command: program, Messages: messages, Watch: func(local *bus.Local) {
		local.Logged = func(node string, level bus.Level, text string) {
			if level == bus.Warn {
				say(messages, "note: %s", text)
			} else if level == bus.Info && node == "controller" {
				say(command.OutOrStdout(), "%s", text)
			}
		}
	}}
}

type lockedWriter struct {
	mutex  sync.Mutex
	writer io.Writer
}

func (w *lockedWriter) Write(text []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.writer.Write(text)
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

func (p *progress) name(kind experiment.Kind, number uint32) string {
	if kind == experiment.KindEpisode {
		return fmt.Sprintf("episode %d/%d", number, p.episodes)
	}
	return string(kind)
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
			p.ended, p.finished = m.Number, fmt.Sprintf(
				"%-14s error while exploring %-9.3g",
				p.name(m.Kind, m.Number),
				floats.Max(m.RMSError),
			)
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
		if certifier.Bounded(m.Status) {
			verdict = fmt.Sprintf("learned controller's %s bound %.3g", m.Status, floats.Max(m.MaxError))
		}
		p.show("")
		say(p.out, "%s %s", p.finished, verdict)
		p.finished = ""
	})
}
