package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"pss_control/experiment"
	"pss_control/learner"
	"pss_control/recording"
	"pss_control/result"
	"pss_control/trace"
	"pss_control/urdf"
)

// inspection adds to what a recording holds how good its data are.
type inspection struct {
	*recording.Inspection
	Quality *quality `json:"quality,omitempty"`
	Usable  bool     `json:"usable"`
}

type quality struct {
	Samples int `json:"samples"`
	trace.Timing
	Delay         *float64  `json:"delay"` // null where the torque is too smooth to tell
	Joints        []string  `json:"joints"`
	PositionNoise []float64 `json:"position_noise"`
	VelocityNoise []float64 `json:"velocity_noise"`
	// With a model: how many of its base parameters the motion determines.
	Determined *int `json:"determined_parameters,omitempty"`
	Parameters int  `json:"parameters,omitempty"`
}

func inspectCommand() *cobra.Command {
	command := &cobra.Command{Use: "inspect RECORDING", Short: "Say what is in a bag or CSV log, and whether it is usable", Args: cobra.ExactArgs(1)}
	o, columns, asJSON := newOptions(command), command.Flags().String("columns", "", columnsHelp), command.Flags().Bool("json", false, "print JSON")
	command.RunE = func(command *cobra.Command, args []string) error {
		c := offline()
		if result.IsRun(args[0]) {
			if err := result.LoadParameters(args[0], c); err != nil {
				return err
			}
		}
		if err := o.apply(c); err != nil {
			return err
		}
		reading := experiment.Reading(c)
		var x *experiment.Experiment
		if c.Learning.Initial, c.Reference.File = "", ""; c.Robot.URDF != "" {
			description, err := urdf.Load(c.Robot.URDF)
			if err == nil {
				x, err = experiment.New(c, description, nil)
			}
			if err != nil {
				return err
			}
			reading = x.Reading()
		}
		reading.Columns, reading.Log = *columns, c.Log
		found, err := recording.Inspect(args[0], reading)
		if err != nil {
			return err
		}
		i := inspection{Inspection: found}
		if found.Data != nil && found.Data.Samples > 0 {
			i.measure(x)
		}
		if i.Usable = i.Quality != nil && len(i.Missing) == 0; *asJSON {
			return printJSON(command.OutOrStdout(), i)
		}
		i.print(command.OutOrStdout())
		return nil
	}
	return command
}

func (i *inspection) measure(x *experiment.Experiment) {
	q := &quality{Samples: i.Data.Samples, Timing: i.Data.Timing(), Joints: i.JointNames}
	if delay, known := i.Data.Delay(q.Period); known {
		q.Delay = &delay
	}
	q.PositionNoise, q.VelocityNoise = i.Data.Noise()
	if i.Quality = q; x != nil {
		q.Determined = new(int)
		*q.Determined, q.Parameters = x.Learner().Excitation(i.Data)
	}
	if err := learner.Enough(i.Data); err != nil {
		i.Missing = append(i.Missing, err.Error())
	}
}

func (i *inspection) print(out io.Writer) {
	say(out, "%s, %.4g s", i.Storage, i.Duration)
	if len(i.Topics) > 0 {
		rows := []string{"\ntopic\ttype\tmessages"}
		for _, topic := range urdf.Names(i.Topics) {
			role := map[string]string{i.StateTopic: "\tstates", i.CommandTopic: "\tcommands"}[topic]
			rows = append(rows, fmt.Sprintf("%s\t%s\t%d%s", topic, i.Types[topic], i.Topics[topic], role))
		}
		printTable(out, rows)
	} else if len(i.Columns) > 0 {
		say(out, "columns: %s", strings.Join(i.Columns, ", "))
	}
	q := i.Quality
	if len(i.Joints) > 0 {
		rows := []string{"\njoint\tsamples\tposition\tposition noise\tvelocity noise"}
		for _, name := range urdf.Names(i.Joints) {
			joint := i.Joints[name]
			row := fmt.Sprintf("%s\t%d\t%.4g to %.4g", name, joint.Samples, joint.PositionRange[0], joint.PositionRange[1])
			if j := slices.Index(i.JointNames, name); q != nil && j >= 0 {
				row += fmt.Sprintf("\t%.2g\t%.2g", q.PositionNoise[j], q.VelocityNoise[j])
			}
			rows = append(rows, row)
		}
		printTable(out, rows)
	}
	if say(out, ""); i.StateRate > 0 {
		say(out, "rate: %.4g Hz", i.StateRate)
	}
	if q != nil {
		say(out, "gaps: %d; the longest step is %.3g ms", q.Gaps, 1e3*q.Longest)
		if q.Delay != nil {
			say(out, "delay: about %.2g ms", 1e3**q.Delay)
		} else {
			say(out, "delay: unknown, since the torque has too few quick changes")
		}
		if q.Determined != nil {
			say(out, "excitation: the motion determines %d of the model's %d parameters", *q.Determined, q.Parameters)
		} else {
			say(out, "excitation: give --urdf to see how much of the model this motion determines")
		}
	}
	for _, note := range i.Notes {
		say(out, "note: %s", note)
	}
	for _, missing := range i.Missing {
		say(out, "missing for learning: %s", missing)
	}
	if i.Usable {
		say(out, "usable for pss learn and pss certify")
	}
}
