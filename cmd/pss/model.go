package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"pss_control/config"
	"pss_control/robot"
)

func modelCommand() *cobra.Command {
	command := &cobra.Command{Use: "model URDF", Short: "Show what was understood of a URDF", Args: cobra.ExactArgs(1)}
	flags := command.Flags()
	position := flags.Float64Slice("position", nil, "joint positions `a,b,..` (default zero)")
	velocity := flags.Float64Slice("velocity", nil, "joint velocities `a,b,..` (default zero)")
	locked := flags.StringSlice("locked", nil, "lock these `joints`")
	asJSON := flags.Bool("json", false, "print JSON")
	command.RunE = func(command *cobra.Command, args []string) error {
		m, err := robot.Load(args[0], *locked)
		if err != nil {
			return err
		}
		for _, note := range m.Notes() {
			say(command.ErrOrStderr(), "note: %s", note)
		}
		n, out := len(m.Joints), command.OutOrStdout()
		for flag, values := range map[string]*[]float64{"position": position, "velocity": velocity} {
			if !flags.Changed(flag) {
				*values = make([]float64, n)
			}
			if len(*values) != n || slices.ContainsFunc(*values, func(x float64) bool { return !(math.Abs(x) < 1e100) }) {
				return usage(fmt.Errorf("--%s needs %d finite values, for %s", flag, n, strings.Join(m.Names(), ", ")))
			}
		}
		d, mass, bias := robot.NewDynamics(m), make([]float64, n*n), make([]float64, n)
		d.Pose(*position)
		d.Mass(m.Nominal, mass)
		d.Inverse(m.Nominal, *velocity, nil, bias)
		matrix := slices.Collect(slices.Chunk(mass, n))
		if *asJSON {
			return printJSON(out, map[string]any{"joints": m.Names(), "mass_matrix": matrix, "bias": bias})
		}
		say(out, "%s: %d controlled joints, %d parameters that motion can show\n", args[0], n, len(robot.NewBase(m).Columns))
		printTable(out, describeJoints(m))
		printTable(out, describeDrives(m))
		say(out, "\nAt position %g and velocity %g, the mass matrix (kg·m² between joints that turn) and the bias:", *position, *velocity)
		printTable(out, describeDynamics(m, matrix, bias))
		return nil
	}
	return command
}

func describeDynamics(m *robot.Model, mass [][]float64, bias []float64) []string {
	rows := []string{"\njoint\t" + strings.Join(m.Names(), "\t") + "\tgravity and Coriolis"}
	for j, joint := range m.Joints {
		row := joint.Name
		for _, entry := range mass[j] {
			row += fmt.Sprintf("\t%.6g", entry)
		}
		rows = append(rows, fmt.Sprintf("%s\t%.6g %s", row, bias[j], joint.Unit("N·m")))
	}
	return rows
}

func describeJoints(m *robot.Model) []string {
	rows := []string{"joint\ttype\trange\teffort limit\tspeed limit\tdamping\tfriction\tmass\tlinks"}
	for b, body := range m.Bodies {
		joint := m.Description.Joints[body.Name]
		kind, own := joint.Type, robot.Joint{Prismatic: joint.Type == "prismatic"}
		stated := func(unit string, values ...float64) string {
			if math.IsInf(values[0], 0) {
				return "not stated"
			}
			return strings.ReplaceAll(strings.Trim(fmt.Sprintf("%.4g", values), "[]"), " ", " to ") + " " + own.Unit(unit)
		}
		if joint.Mimic != "" {
			kind += ", follows " + joint.Mimic
		}
		var links []string
		for _, part := range body.Parts {
			links = append(links, part.Link.Name)
		}
		rows = append(rows, strings.Join([]string{
			joint.Name, kind, stated("rad", joint.SoftLower, joint.SoftUpper), stated("N·m", joint.Effort), stated("rad/s", joint.Speed),
			stated("N·m·s/rad", joint.Damping), stated("N·m", joint.Friction), stated("kg", m.Nominal.Body(b).Mass()),
			strings.Join(links, ", "),
		}, "\t"))
	}
	return rows
}

// describeDrives lists the rotor inertias and joint terms that the URDF states.
func describeDrives(m *robot.Model) (rows []string) {
	for j, name := range m.Names() {
		for _, q := range m.Quantities(m.Stated(), j) {
			rows = append(rows, fmt.Sprintf("%s\t%s\t%.4g\t%s", name, q.Name, q.Value, q.Unit))
		}
	}
	if rows == nil {
		return nil
	}
	return append([]string{"\njoint\tterm\tvalue\tunit"}, rows...)
}

func parametersCommand() *cobra.Command {
	return &cobra.Command{
		Use: "parameters", Short: "Print the reference of all parameters", Args: cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) { say(command.OutOrStdout(), "%s", config.ReferencePage()) },
	}
}
