package recording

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
func dropDisorder(states []*state, usual int64) (dropped int) {
	answered := 0
	for _, s := range states {
		if s.answers == 1 {
			answered++
		}
	}
	if float64(answered) < answeredShare*float64(len(states)) {
		return 0
	}
	for _, s := range states {
		s.unanswered = s.answers == 0
	}
	for from := 0; from < len(states); from++ {
		length := disorderAt(states[from:min(from+longestDisorder, len(states))], usual)
		if length > 1 {
			for _, s := range states[from : from+length] {
				forget(s.command)
			}
			dropped, from = dropped+length, from+length-1
		}
	}
	return dropped
}

// disorderAt is after how many states the count of commands is even again, or 0 if it never is.
func disorderAt(states []*state, usual int64) int {
	surplus := 0
	for k, s := range states {
		due := 1
		if k+1 < len(states) && usual > 0 && s.answers > 1 { // the answers to lost states are no surplus
			steps := (states[k+1].stamp - s.stamp + usual/2) / usual
			due = max(1, min(s.answers, int(steps)))
		}
		surplus += s.answers - due
		if surplus == 0 {
			return k + 1
		}
	}
	return 0
}
