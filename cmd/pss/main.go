// Command pss learns a robot's model error and certifies the controller that results, without ROS.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// The exit statuses besides 0.
const (
	exitFailed   = 1
	exitUsage    = 2
	exitNotProof = 3
)

// exitError ends the program with a status other than exitFailed. Without an error it is silent.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }

func usage(err error) error {
	if err == nil {
		return nil
	}
	return exitError{exitUsage, err}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	console := newConsole(os.Stderr)
	os.Exit(console.attend(ctx, func(ctx context.Context) int {
		return execute(ctx, os.Args[1:], consoleWriter{console, os.Stdout}, consoleWriter{console, os.Stderr})
	}))
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	started := false
	root := &cobra.Command{
		Use: "pss", Version: "0.2.0", Long: overview,
		SilenceErrors: true, SilenceUsage: true, CompletionOptions: cobra.CompletionOptions{HiddenDefaultCmd: true},
		PersistentPreRun: func(*cobra.Command, []string) { started = true },
		RunE: func(*cobra.Command, []string) error {
			return usage(errors.New("name a command, such as run, deploy, learn or certify"))
		},
	}
	root.AddCommand(runCommand(), deployCommand(), learnCommand(), certifyCommand(), verifyCommand(), scoreCommand())
	root.AddCommand(modelCommand(), inspectCommand(), parametersCommand())
	organiseHelp(root)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	exit, special := errors.AsType[exitError](err)
	if !special {
		exit = exitError{exitFailed, err}
	}
	if !started {
		exit.status = exitUsage
	}
	if errors.Is(err, context.Canceled) {
		exit.err = errors.New("interrupted")
	}
	if exit.status == exitUsage {
		say(stderr, "pss: %v (see %s --help)", exit.err, command.CommandPath())
	} else if exit.err != nil {
		say(stderr, "pss: %v", exit.err)
	}
	return exit.status
}

// say prints a line. A closed terminal is no reason to abandon a result.
func say(w io.Writer, format string, args ...any) { _, _ = fmt.Fprintf(w, format+"\n", args...) }
