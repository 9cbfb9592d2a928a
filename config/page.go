package config

import (
	"fmt"
	"strings"
)

// ReferencePage is docs/parameters.md.
func ReferencePage() string {
	var page strings.Builder
	page.WriteString(`# Parameters

This page is the output of ` + "`pss parameters`" + `.

One ROS 2 parameter file serves ` + "`pss --config FILE` and `ros2 launch … config:=FILE`" + `. Put the parameters under ` + "`/**`" + ` or under any of the
package's nodes. A file name in it is looked up beside the file first. Later files win over earlier ones, and ` + "`-p name:=value`" + ` over all.
A list of numbers takes one value for all joints, or one per joint. For a prismatic joint, read m for rad and N for N·m.

Parameters belong to the controller unless other nodes are named. It hands them to the others with the experiment, and accepts
` + "`ros2 param set`" + ` until it is first armed.`)
	section := "none"
	for i := range Parameters {
		p := &Parameters[i]
		if name, _, _ := strings.Cut(p.Name, "."); name != section {
			section = name
			fmt.Fprintf(&page, "\n\n## %s\n\n| Name | Default | Unit | Range | Meaning |\n|---|---|---|---|---|", name)
		}
		limits, owners := strings.Join(p.Choices, ", "), ""
		if p.Max > p.Min {
			limits = fmt.Sprintf("%g to %g", p.Min, p.Max)
		}
		if nodes := strings.Join(p.Nodes, ", "); nodes != "controller" {
			owners = " (" + nodes + ")"
		}
		fmt.Fprintf(&page, "\n| `%s` | `%s` | %s | %s | %s%s |", p.Name, Format(p.Default), p.Unit, limits, p.Description, owners)
	}
	return page.String()
}
