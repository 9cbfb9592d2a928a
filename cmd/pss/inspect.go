package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"pss_control/experiment"
	"pss_control/learner"
	"pss_control/logcheck"
	"pss_control/recording"
	"pss_control/result"
	"pss_control/robot"
	"pss_control/trace"
	"pss_control/urdf"
)

// inspection adds to what a recording holds how good its data are.
type inspection struct {
	*recording.Inspection
	Quality *quality `json:"quality,omitempty"`
	// Findings are the likely mistakes that holding the data against the model shows.
	Findings []logcheck.Finding `json:"findings,omitempty"`
	Usable   bool               `json:"usable"`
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
	command := &cobra.Command{
		Use: "inspect RECORDING", Short: "Say what is in a bag or CSV log, and whether it is usable", Args: cobra.ExactArgs(1),
	}
	o := newOptions(command)
	columns := command.Flags().String("columns", "", columnsHelp)
	asJSON := command.Flags().Bool("json", false, "print JSON")
	command.RunE = func(command *cobra.Command, args []string) error {
		i, err := inspect(o, args[0], *columns)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(command.OutOrStdout(), i)
		}
		i.print(command.OutOrStdout())
		return nil
	}
	return command
}

func inspect(o *options, path, columns string) (*inspection, error) {
	c := offline()
	if result.IsRun(path) {
		if err := result.LoadParameters(path, c); err != nil {
			return nil, err
		}
	}
	if err := o.apply(c); err != nil {
		return nil, err
	}
	c.Learning.Initial, c.Reference.File, c.Safety.DryRun = "", "", true
	reading := experiment.Reading(c)
	var x *experiment.Experiment
	if c.Robot.URDF != "" {
		description, err := urdf.Load(c.Robot.URDF)
		if err != nil {
			return nil, err
		}
		robot.Mend(description, c.Robot.Locked)
		x, err = experiment.New(c, description, nil)
		if err != nil {
			return nil, err
		}
		reading = x.Reading()
	}
	reading.Columns = columns
	if result.IsRun(path) {
		reading.Origin, _ = result.Origin(path) // Inspect reports what is wrong with the bag
	}
	found, err := recording.Inspect(path, reading)
	if err != nil {
		return nil, err
	}
	i := &inspection{Inspection: found}
	if found.Data != nil && found.Data.Samples > 0 {
		i.measure(x)
	}
	i.Usable = i.Quality != nil && len(i.Missing) == 0 && len(i.Findings) == 0
	return i, nil
}

func (i *inspection) measure(x *experiment.Experiment) {
	q := &quality{Samples: i.Data.Samples, Timing: i.Data.Timing(), Joints: i.JointNames}
	if delay, known := i.Data.Delay(q.Period); known {
		q.Delay = &delay
	}
	q.PositionNoise, q.VelocityNoise = i.Data.Noise()
	i.Quality = q
	tooShort := learner.Enough(i.Data)
	if tooShort != nil {
		i.Missing = append(i.Missing, tooShort.Error())
	}
	if x == nil {
		return
	}
	q.Determined = new(int)
	*q.Determined, q.Parameters = x.Learner().Excitation(i.Data)
	i.Findings = checkLog(x, i.Data)
	if *q.Determined == 0 && tooShort == nil && len(i.Findings) == 0 {
		i.Missing = append(i.Missing, "the motion determines none of the model's parameters; "+
			"record larger and quicker motions")
	}
}

func (i *inspection) printTopics(out io.Writer) {
	rows := []string{"\ntopic\ttype\tmessages\tread for"}
	for _, topic := range urdf.Names(i.Topics) {
		role := map[string]string{i.StateTopic: "states", i.CommandTopic: "commands"}[topic]
		rows = append(rows, fmt.Sprintf("%s\t%s\t%d\t%s", topic, i.Types[topic], i.Topics[topic], role))
	}
	printTable(out, rows)
}

func (i *inspection) printJoints(out io.Writer) {
	rows := []string{"\njoint\tsamples\tposition, rad or m\tposition noise\tvelocity noise, per s"}
	for _, name := range urdf.Names(i.Joints) {
		joint := i.Joints[name]
		row := fmt.Sprintf("%s\t%d\t%.4g to %.4g", name, joint.Samples, joint.PositionRange[0], joint.PositionRange[1])
		if j := slices.Index(i.JointNames, name); i.Quality != nil && j >= 0 {
			row += fmt.Sprintf("\t%.2g\t%.2g", i.Quality.PositionNoise[j], i.Quality.VelocityNoise[j])
		} else {
			row += "\t–\t–"
		}
		rows = append(rows, row)
	}
	printTable(out, rows)
}

func (q *quality) print(out io.Writer) {
	say(out, "gaps: %d; the longest step is %.3g ms", q.Gaps, 1e3*q.Longest)
	if q.Delay != nil {
		say(out, "delay from command to motion: about %.2g ms", 1e3**q.Delay)
	} else {
		say(out, "delay from command to motion: unknown; that takes steps of torque whose effect stands out of the noise")
	}
	if q.Determined != nil {
		say(out, "excitation: the motion determines %d of the model's %d parameters", *q.Determined, q.Parameters)
	} else {
		say(out, "excitation: give --urdf to see how much of the model this motion determines")
	}
}

func (i *inspection) print(out io.Writer) {
	say(out, "%s, %.4g s", i.Storage, i.Duration)
	if len(i.Topics) > 0 {
		i.printTopics(out)
	} else if len(i.Columns) > 0 {
		say(out, "columns: %s", strings.Join(i.Columns, ", "))
	}
	if len(i.Joints) > 0 {
		i.printJoints(out)
	}
	say(out, "")
	if i.StateRate > 0 {
		say(out, "rate: %.4g Hz", i.StateRate)
	}
	if i.Quality != nil {
		i.Quality.print(out)
	}
	for _, note := range i.Notes {
		say(out, "note: %s", note)
	}
	for _, missing := range i.Missing {
		say(out, "missing for learning: %s", missing)
	}
	for _, finding := range i.Findings {
		say(out, "does not fit the URDF: %s", finding)
	}
	switch {
	case !i.Usable:
	case i.Quality.Determined == nil:
		say(out, "complete for pss learn and pss certify; give --urdf to check its units, signs and mounting")
	default:
		say(out, "usable for pss learn and pss certify")
	}
}
