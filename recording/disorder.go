package recording

// A busy recorder logs two topics out of order, though each in its own. Where the controller answers every
// state, the count of commands less that of states then leaves its usual level, and comes back to it.

const (
	// With answeredShare of the states followed by exactly one command, the controller answers each state.
	answeredShare = 0.6
	// longestDisorder is over how many states a recorder's backlog is followed.
	longestDisorder = 400
)

// levels returns that count before each state and after the last, or nil unless each state is answered.
func levels(states []*state, usual int64) []int {
	counts, answered := make([]int, 1, len(states)+1), 0
	for k, s := range states {
		due := 1
		if k+1 < len(states) && usual > 0 && s.answers > 1 { // the answers to lost states are no surplus
			steps := (states[k+1].stamp - s.stamp + usual/2) / usual
			due = max(1, min(s.answers, int(steps)))
		}
		if s.answers == due {
			answered++
		}
		counts = append(counts, counts[k]+s.answers-due)
	}
	if float64(answered) < answeredShare*float64(len(states)) {
		return nil
	}
	return counts
}

// usualLevel returns the commonest level near index k.
func usualLevel(counts []int, k int) int {
	seen, commonest := map[int]int{}, counts[k]
	for _, level := range counts[max(k-2*longestDisorder, 0):min(k+2*longestDisorder, len(counts))] {
		seen[level]++
		if seen[level] > seen[commonest] {
			commonest = level
		}
	}
	return commonest
}

// reorder gives each state its own answer where they were logged out of order. It returns how many states
// that concerns.
func reorder(states []*state, usual int64) (reordered int) {
	counts := levels(states, usual)
	if counts != nil || isLossy(states, usual) {
		for _, s := range states {
			s.unanswered = s.answers == 0
		}
	}
	for from := 0; from < len(counts)-1; from++ {
		if counts[from+1] == counts[from] {
			continue
		}
		to := from + 1
		for to < min(from+longestDisorder, len(states)) && counts[to] != counts[from] {
			to++
		}
		if counts[to] == counts[from] && counts[from] == usualLevel(counts, from) {
			deal(states[from:to])
			reordered += to - from
			from = to - 1
		}
	}
	return reordered
}

// isLossy reports whether so many states were lost that commands will have been too.
func isLossy(states []*state, usual int64) bool {
	const share = 0.05
	holes := 0
	for k, s := range states[1:] {
		if float64(s.stamp-states[k].stamp) > holeRatio*float64(usual) {
			holes++
		}
	}
	return float64(holes) > share*float64(len(states))
}

// deal hands the states' commands out one each, or forgets them if states were lost as well.
func deal(states []*state) {
	var commands []float64
	for _, s := range states {
		commands = append(commands, s.answered...)
	}
	n := len(states[0].command)
	for k, s := range states {
		s.answers, s.varied, s.unanswered = 1, false, false
		if len(commands) == n*len(states) {
			copy(s.command, commands[k*n:])
		} else {
			forget(s.command)
		}
	}
}
