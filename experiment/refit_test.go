package experiment_test

import (
	"fmt"
	"slices"
	"testing"

	"pss_control/experiment"
	"pss_control/internal/testkit/scenario"
)

// fitted returns the episodes that are followed by a fit.
func fitted(t *testing.T, episodes int, settings ...string) (numbers []int) {
	x := scenario.Experiment(t, scenario.Config(t, append(settings, fmt.Sprint("learning.episodes:=", episodes))...))
	var h experiment.History
	for number := range episodes {
		h.Runs = append(h.Runs, experiment.Run{Number: uint32(number + 1), Kind: experiment.KindEpisode})
	}
	for i := range h.Runs {
		if x.Refits(h, &h.Runs[i]) {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

func TestALongTrainingFitsInProportionToItsLength(t *testing.T) {
	for _, episodes := range []int{1, 5, 6, 17, 100, 1000} {
		work, previous := 0, 0
		for _, number := range fitted(t, episodes, "pendulum") {
			if number > 3*previous/2+1 {
				t.Errorf("of %d episodes, none is fitted between %d and %d", episodes, previous, number)
			}
			work, previous = work+number, number
		}
		if previous != episodes || work > 4*episodes {
			t.Errorf("of %d episodes, the last fit follows %d, and all take the data of %d", episodes, previous, work)
		}
	}
}

func TestThePaperAndATargetFitAfterEveryEpisode(t *testing.T) {
	for _, settings := range [][]string{{"paper"}, {"pendulum", "certificate.target:=0.001"}} {
		if numbers := fitted(t, 20, settings...); len(numbers) != 20 {
			t.Errorf("%v: %v", settings, numbers)
		}
	}
}

func TestEpisodesBetweenFitsGetNoVerdictAndTheEndIsProved(t *testing.T) {
	o := scenario.Run(t, "pendulum", "learning.episodes:=7", "reference.duration:=2")
	o.Proves(t, 0.01)
	var judged []uint32
	for _, episode := range o.Summary.Episodes {
		if episode.Certificate != nil {
			judged = append(judged, episode.Number)
		}
	}
	if len(o.Summary.Episodes) != 7 || !slices.Equal(judged, []uint32{1, 2, 3, 4, 5, 7}) {
		t.Errorf("%d episodes, and verdicts after %v", len(o.Summary.Episodes), judged)
	}
}
