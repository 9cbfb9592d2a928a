// Command pss-rig is a simulated geared robot that speaks the rig protocol on its standard input and output.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"pss_control/plant"
)

const usage = `usage: pss-rig NAME [--urdf] [--day N] [--set KEY=JSON]... [--truth FILE]

Simulates a geared robot for pss run --rig and pss deploy. NAME is pendulum, two_link,
arm6 or a JSON file, which can name your own URDF. docs/rigs.md lists the keys.
`

type options struct {
	name, truth string
	describe    bool
	day         uint64
	changes     []string
}

func main() { os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

func run(arguments []string, in io.Reader, out, complaints io.Writer) (status int) {
	o, err := parse(arguments, complaints)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	}
	if err != nil {
		return 2
	}
	if err := simulate(o, in, out); err != nil {
		fmt.Fprintln(complaints, "pss-rig:", err)
		return 1
	}
	return 0
}

// parse explains bad usage itself.
func parse(arguments []string, complaints io.Writer) (*options, error) {
	o, flags := &options{}, flag.NewFlagSet("pss-rig", flag.ContinueOnError)
	flags.SetOutput(complaints)
	flags.Usage = func() {
		fmt.Fprint(complaints, usage, "\n")
		flags.PrintDefaults()
	}
	flags.BoolVar(&o.describe, "urdf", false, "print the robot's URDF, and exit")
	flags.Uint64Var(&o.day, "day", 0, "another day has other noise, and a little more or less friction")
	flags.StringVar(&o.truth, "truth", "", "write the true states and the commands to this CSV `file`")
	flags.Func("set", "change one `key=JSON` of the rig", func(change string) error {
		o.changes = append(o.changes, change)
		return nil
	})
	if len(arguments) > 0 && !strings.HasPrefix(arguments[0], "-") {
		o.name, arguments = arguments[0], arguments[1:]
	}
	if err := flags.Parse(arguments); err != nil {
		return nil, err
	}
	if o.name == "" || flags.NArg() > 0 {
		flags.Usage()
		return nil, errors.New("bad usage")
	}
	return o, nil
}

func simulate(o *options, in io.Reader, out io.Writer) error {
	spec, err := plant.ShippedGearbox(o.name)
	if err != nil {
		return err
	}
	for _, change := range o.changes {
		if err := spec.Set(change); err != nil {
			return err
		}
	}
	rig, err := plant.NewGeared(spec, o.day)
	if err != nil {
		return err
	}
	if o.describe {
		_, err := io.WriteString(out, rig.Model.Description.Text)
		return err
	}
	if o.truth == "" {
		return rig.Serve(in, out, nil)
	}
	truth, err := os.Create(o.truth)
	if err != nil {
		return err
	}
	return errors.Join(rig.Serve(in, out, truth), truth.Close())
}
