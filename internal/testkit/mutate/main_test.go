package main

import (
	"testing"

	"pss_control/internal/testkit/fixture"
)

func TestEveryMutantStillApplies(t *testing.T) {
	all, err := mutants()
	fixture.Check(t, err)
	if len(all) < 40 {
		t.Errorf("only %d mutants", len(all))
	}
	for _, m := range all {
		if _, err := m.apply(fixture.Root()); err != nil {
			t.Errorf("%s: %v", m.name, err)
		}
	}
}
