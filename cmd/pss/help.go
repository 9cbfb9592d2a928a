package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

const overview = `pss learns what a robot's URDF gets wrong, tracks better, and says beforehand how far a motion can stray.

To try it on a simulated arm with gearboxes, noise and delay:
  pss run --urdf two_link --rig 'pss-rig two_link' -p exploration.reach:=0.3 --out learned
  pss deploy learned --rig 'pss-rig two_link --day 2' --trajectory learned/reference.csv

A RECORDING is a rosbag2 directory or file, a CSV log, or the directory of a run.
Exit status: 0 done, 1 failed, 2 bad usage, 3 finished without the bound that was asked for.`

// The headings under which pss help lists the commands.
var (
	onRobot      = &cobra.Group{ID: "robot", Title: "With a robot, real or simulated:"}
	onRecordings = &cobra.Group{ID: "recordings", Title: "With recordings:"}
	onFiles      = &cobra.Group{ID: "files", Title: "Other commands:"}
)

// help holds each command's heading, and an example. The examples work in this order, in an empty directory.
var help = []struct {
	command string
	group   *cobra.Group
	example string
}{
	{"run", onRobot, `  pss run --out first                   # a simulated pendulum
  pss run --urdf pendulum --rig 'pss-rig pendulum' -p exploration.reach:=0.3 --out learned`},
	{"deploy", onRobot, "  pss deploy learned --rig 'pss-rig pendulum --day 2' --trajectory learned/reference.csv"},
	{"inspect", onRecordings, "  pss inspect first/bag --urdf pendulum"},
	{"learn", onRecordings, "  pss learn first/bag --urdf pendulum --out model"},
	{"score", onRecordings, "  pss score first/bag --urdf model/corrected.urdf"},
	{"certify", onRecordings, "  pss certify first/bag --urdf pendulum --estimator model/estimator.json"},
	{"verify", onFiles, "  pss verify first"},
	{"model", onFiles, "  pss model two_link --position 0.5,1"},
	{"parameters", onFiles, "  pss parameters | grep exploration"},
}

func init() { cobra.EnableCommandSorting = false }

// organiseHelp lists the commands by task, in the order of a first use.
func organiseHelp(root *cobra.Command) {
	root.AddGroup(onRobot, onRecordings, onFiles)
	root.SetHelpCommand(&cobra.Command{
		Use: "help [COMMAND]", Short: "Show a command's flags, with an example", GroupID: onFiles.ID,
		RunE: func(_ *cobra.Command, args []string) error {
			command, _, err := root.Find(args)
			if err != nil {
				return usage(err)
			}
			command.InitDefaultHelpFlag()
			command.InitDefaultVersionFlag()
			return command.Help()
		},
	})
	for _, entry := range help {
		command, _, err := root.Find([]string{entry.command})
		if err != nil {
			continue
		}
		command.GroupID, command.Example = entry.group.ID, entry.example
		command.Args = showingTheForm(command.Args)
		root.RemoveCommand(command)
		root.AddCommand(command)
	}
}

// showingTheForm makes a wrong number of arguments say which ones the command takes.
func showingTheForm(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case check == nil || check(command, args) == nil:
			return nil
		case len(args) == 0:
			return fmt.Errorf("an argument is missing: the form is %s", command.UseLine())
		}
		return fmt.Errorf("%q was not expected: the form is %s", args[len(args)-1], command.UseLine())
	}
}
