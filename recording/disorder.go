package recording

import "slices"

const (
	// With answeredShare of the states followed by exactly one command, the controller answers each state.
	answeredShare = 0.8
	// longestDisorder is over how many states a recorder's backlog is followed.
	longestDisorder = 200
)

// dropDisorder forgets the commands of states whose answers are in doubt, and returns how many there are.
//
// A busy recorder logs two topics out of order. Where each state gets one command,
// that shows as a state with none or several, and every pair is shifted until the count is even again.
func dropDisorder(states []*state) (dropped int) {
	answered := 0
	for _, s := range states {
		if s.answers == 1 {
			answered++
		}
	}
	if float64(answered) < answeredShare*float64(len(states)) {
		return 0
	}
	for from := 0; from < len(states); from++ {
		surplus := 0
		length := 1 + slices.IndexFunc(states[from:min(from+longestDisorder, len(states))], func(s *state) bool {
			surplus += s.answers - 1
			return surplus == 0
		})
		if length > 1 {
			for _, s := range states[from : from+length] {
				forget(s.command)
			}
			dropped, from = dropped+length, from+length-1
		}
	}
	return dropped
}
