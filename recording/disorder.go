package recording

import (
	"cmp"
	"math"
	"slices"
)

// A busy recorder logs two topics out of order, though each in its own, and loses messages of either. An array of
// commands has no stamp, and "command, its state, command, its state" looks just like "state, its command". So where
// the controller answers every state, pairs are counted off between the states at which the recorder had no backlog.

const (
	// With answeredShare of the states followed by exactly one command, the controller answers each state.
	answeredShare = 0.6
	// fewestJudged states it takes to show that, unless there are no more.
	fewestJudged = 100
	// longestDisorder is the longest backlog of a recorder that is followed, in states.
	longestDisorder = 400
	// Unless the recorder is idle after idleShare of the commands, the controller takes most of a period to answer.
	idleShare = 0.02
	// mostDrift periods may stamps and log times run apart in a block of states, if they are on one clock.
	mostDrift = 20
	// A state that was logged fullQueue periods late came out of a queue, which may have overflowed. ROS 2's default holds ten.
	fullQueue = 4
	// With as many commands as states, give or take countTolerance, the controller answers each state too.
	countTolerance = 0.2
)

// ledger counts the commands of consecutive states.
type ledger struct {
	states []*state
	usual  int64
	// level is the number of commands less that of states, before each state.
	level []int
	// calm states have one command, and were logged with no backlog on either topic.
	calm []bool
}

// newLedger returns nil unless the controller answers each state.
func newLedger(states []*state, usual int64) *ledger {
	l := &ledger{states: states, usual: usual, level: make([]int, len(states)), calm: make([]bool, len(states))}
	if !l.answersEach() {
		return nil
	}
	for k, s := range states[:len(states)-1] {
		l.level[k+1] = l.level[k] + s.answers - 1
	}
	l.findCalm()
	return l
}

// holeAfter reports whether states are missing after that one, or the clock went back.
func (l *ledger) holeAfter(k int) bool {
	if k+1 == len(l.states) || l.usual <= 0 {
		return false
	}
	step := l.states[k+1].stamp - l.states[k].stamp
	return step < 0 || float64(step) > holeRatio*float64(l.usual)
}

// answersEach judges by the states from the first command to the last, since the controller may start late.
func (l *ledger) answersEach() bool {
	first, last, answered, commands := -1, -1, 0, 0
	for k, s := range l.states {
		if s.answers == 0 {
			continue
		}
		if first < 0 {
			first = k
		}
		last, commands = k, commands+s.answers
		if s.answers == 1 || l.holeAfter(k) { // the answers to lost states are no surplus
			answered++
		}
	}
	judged := float64(max(last-first+1, min(len(l.states), fewestJudged)))
	evenCounts := judged >= fewestJudged && math.Abs(float64(commands)-judged) <= countTolerance*judged
	return evenCounts || float64(answered) >= answeredShare*judged
}

// findCalm marks the states whose one command was logged before the next state was even due, and left the recorder idle.
func (l *ledger) findCalm() {
	last := len(l.states) - 1
	idle := 0
	for k, s := range l.states {
		l.calm[k] = s.answers == 1 && (k == last || l.states[k+1].logTime-s.answeredAt >= l.usual/4)
		if l.calm[k] {
			idle++
		}
	}
	if float64(idle) < idleShare*float64(len(l.states)) {
		for k, s := range l.states {
			l.calm[k] = s.answers == 1
		}
	}
	for k, s := range l.states {
		l.calm[k] = l.calm[k] && s.backlog+s.answeredAt-s.logTime < l.usual
	}
}

// measureBacklogs finds how much later after its stamp each state was logged than the promptest.
// It leaves them zero where the stamps run at another pace, as a simulator's may.
func measureBacklogs(states []*state, usual int64) {
	least := func(states []*state) int64 {
		return slices.MinFunc(states, func(a, b *state) int { return cmp.Compare(a.lag(), b.lag()) }).lag()
	}
	third := (len(states) + 2) / 3
	drift, promptest := least(states[:third])-least(states[len(states)-third:]), least(states)
	for _, s := range states {
		s.backlog = 0
		if max(drift, -drift) <= mostDrift*usual {
			s.backlog = s.lag() - promptest
		}
	}
}

func (s *state) lag() int64 { return s.logTime - s.stamp }

// settled reports whether a state is calm, at the commonest level of the calm states near it with no hole between.
func (l *ledger) settled(k int) bool {
	if !l.calm[k] {
		return false
	}
	from, to := k, k
	for from > max(k-2*longestDisorder, 0) && !l.holeAfter(from-1) {
		from--
	}
	for to < min(k+2*longestDisorder, len(l.states)-1) && !l.holeAfter(to) {
		to++
	}
	seen := map[int]int{}
	for i := from; i <= to; i++ {
		if l.calm[i] {
			seen[l.level[i]]++
		}
	}
	for _, count := range seen {
		if count > seen[l.level[k]] {
			return false
		}
	}
	return true
}

// mayCut reports whether the states before that one can be paired without it and the later ones.
func (l *ledger) mayCut(k int) bool { return l.calm[k-1] && l.settled(k) }

// nextCalm returns the first calm state after k, or else the first after a hole, or else the number of states.
// It reports whether a hole came first.
func (l *ledger) nextCalm(k int) (next int, hole bool) {
	for ; k+1 < len(l.states); k++ {
		if l.holeAfter(k) {
			return k + 1, true
		}
		if l.calm[k+1] {
			break
		}
	}
	return k + 1, false
}

// backInStep returns the first calm state after k that has its level again, unless a hole comes first.
func (l *ledger) backInStep(k int) (to int, found bool) {
	for to = k; ; {
		var hole bool
		to, hole = l.nextCalm(to)
		if hole || to == len(l.states) {
			return 0, false
		}
		if l.level[to] == l.level[k] {
			return to, true
		}
	}
}

// reorder gives each state its own answer where they were logged out of order, and marks those whose answer is
// unsure. It returns how many states it has paired anew.
func reorder(states []*state, usual int64) (reordered int) {
	if inOrder(states) {
		return 0
	}
	l := newLedger(states, usual)
	if l != nil || isLossy(states, usual) {
		for _, s := range states {
			s.unsure = s.answers == 0
		}
	}
	for from := 0; l != nil && from < len(states); {
		to, hole := l.nextCalm(from)
		afterHole := from > 0 && l.holeAfter(from-1) && !l.calm[from]
		if !hole && !afterHole && inOrder(states[from:to]) {
			from = to
			continue
		}
		back, found := l.backInStep(from)
		if found && l.settled(from) {
			to = back
			reordered += deal(states[from:to])
		} else {
			l.doubt(from, to)
		}
		from = to
	}
	return reordered
}

// doubt marks the states of a range that are not calm.
func (l *ledger) doubt(from, to int) {
	for k := from; k < to; k++ {
		l.states[k].unsure = !l.calm[k]
	}
}

// inOrder reports whether one command follows each state.
func inOrder(states []*state) bool {
	return !slices.ContainsFunc(states, func(s *state) bool { return s.answers != 1 })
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

// deal hands the states' commands out one each, and returns how many states got another than the first after them.
func deal(states []*state) (changed int) {
	var commands []float64
	for _, s := range states {
		commands = append(commands, s.answered...)
	}
	n, level := len(states[0].command), 0
	for k, s := range states {
		if level != 0 || s.answers != 1 {
			changed++
		}
		level += s.answers - 1
		s.answers, s.varied, s.unsure = 1, false, false
		if len(commands) == n*len(states) {
			copy(s.command, commands[k*n:])
		} else {
			forget(s.command)
		}
	}
	return changed
}

// usualStep is the median interval of the states' stamps.
func usualStep(states []*state) int64 {
	steps := make([]int64, len(states)-1)
	for k := range steps {
		steps[k] = states[k+1].stamp - states[k].stamp
	}
	slices.Sort(steps)
	return steps[len(steps)/2]
}
