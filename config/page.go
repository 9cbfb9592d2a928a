package config

import (
	_ "embed" // for the introduction
	"fmt"
	"strings"
)

//go:embed page.md
var introduction string

// ReferencePage is docs/parameters.md.
func ReferencePage() string {
	var page strings.Builder
	page.WriteString(strings.TrimSpace(introduction))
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
