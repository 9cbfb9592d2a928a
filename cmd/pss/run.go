package main

import (
	"context"
	"errors"
	"io"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"pss_control/config"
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
			defer consoleOf(ctx).protect()()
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
	defer consoleOf(command.Context()).protect()()
	return system.Simulate(command.Context(), c, newProgress(command, false).watch)
}

// untilSuspended makes Ctrl-Z end the job. Suspended, this program would leave its last torque on the robot.
func untilSuspended(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, syscall.SIGTSTP)
}

// newRig returns a rig whose controller tells the user what it does.
func newRig(command *cobra.Command, program string) system.Rig {
	p := newProgress(command, true)
	if p.console != nil { // the program's standard error must outlive this process
		return system.Rig{Command: program, Messages: p.console.errors, Watch: p.watch}
	}
	p.warnings = &lockedWriter{writer: p.warnings} // a goroutine copies the program's lines
	return system.Rig{Command: program, Messages: p.warnings, Watch: p.watch}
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
