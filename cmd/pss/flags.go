package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"pss_control/config"
)

// options are the flags that run, learn and certify share.
type options struct {
	command   *cobra.Command
	files     []string
	overrides []string
	// shorthands maps a flag to the parameter that it sets.
	shorthands [][2]string
}

func newOptions(command *cobra.Command) *options {
	o := newParameterOptions(command)
	o.shorthand("urdf", "robot.urdf", "the robot's URDF `FILE`")
	return o
}

// newParameterOptions adds only --config and -p.
func newParameterOptions(command *cobra.Command) *options {
	o := &options{command: command}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&o.files, "config", nil,
		"a ROS 2 parameter `FILE`, or one of "+strings.Join(config.Scenarios(), ", ")+"; later ones win")
	flags.StringArrayVarP(&o.overrides, "param", "p", nil, "set a parameter, as `name:=value`; see pss parameters")
	return o
}

// withResult adds --out.
func (o *options) withResult() *options {
	o.shorthand("out", "result.directory", "write the result to this new `DIR` (default runs/<time>)")
	return o
}

func (o *options) shorthand(flag, parameter, help string) {
	o.command.Flags().String(flag, "", help)
	o.shorthands = append(o.shorthands, [2]string{flag, parameter})
}

func (o *options) changed(flag string) bool { return o.command.Flags().Changed(flag) }

// apply layers the files, the overrides and the flags over c, in that order.
func (o *options) apply(c *config.Config) error {
	for _, file := range o.files {
		if err := c.Load(file, ""); err != nil {
			return err
		}
	}
	if o.changed("urdf") { // a scenario's true robot belongs to the scenario's model
		c.DropScenario("plant.urdf")
	}
	if o.changed("plant-urdf") {
		c.DropScenario("plant.")
	}
	for _, assignment := range o.overrides {
		if err := c.Override(assignment); err != nil {
			return usage(fmt.Errorf("-p: %w", err))
		}
	}
	for _, pair := range o.shorthands {
		if !o.changed(pair[0]) {
			continue
		}
		text, _ := o.command.Flags().GetString(pair[0])
		p, _ := config.Lookup(pair[1])
		var err error
		if _, isText := p.Default.(string); text == "" {
			err = errors.New("the value is empty")
		} else if isText {
			err = c.Set(p.Name, text)
		} else {
			err = c.Override(p.Name + ":=" + text)
		}
		if err != nil {
			return usage(fmt.Errorf("--%s: %w", pair[0], err))
		}
	}
	return nil
}

// offline returns the defaults of the command line, where no real robot is commanded.
func offline() *config.Config {
	c := config.Default()
	c.Safety.Simulated = true
	return c
}

// completeRobot makes a configuration that names no robot the scenario pendulum.
func (o *options) completeRobot(c *config.Config) error {
	if c.Robot.URDF != "" {
		return nil
	}
	for _, file := range o.files {
		if file == "ur5" {
			return usage(fmt.Errorf("the configuration %s has no model of its own; give one with --urdf", file))
		}
	}
	c.Robot.URDF = "pendulum"
	if c.Plant.URDF == "" {
		c.Plant.URDF = "pendulum_true"
	}
	return nil
}
