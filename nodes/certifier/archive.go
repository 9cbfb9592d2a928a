package certifier

import (
	"slices"

	"pss_control/control"
	"pss_control/msgs"
)

// A cell's cycle has a few dozen motions. The size of their references bounds the memory that their claims take.
const mostArchived, mostArchivedBytes = 64, 4 << 20

// archive keeps the claims of a deployment's latest motions, so that one which is asked for again costs nothing.
// Within a run, a claim depends on nothing but the reference and the load.
type archive struct {
	entries []archived // the least recently used first
	bytes   int
}

type archived struct {
	question
	claim claim
}

type question struct {
	hash        string // of the reference
	bytes       int
	least, most float64
}

func questionOf(m *msgs.MotionRequest) question {
	return question{control.Hash(m.Reference), len(m.Reference), m.LeastLoad, m.MostLoad}
}

// take removes a claim from the archive, and reports whether it was there.
func (a *archive) take(q question) (claim, bool) {
	i := slices.IndexFunc(a.entries, func(entry archived) bool { return entry.question == q })
	if i < 0 {
		return claim{}, false
	}
	found := a.entries[i].claim
	a.remove(i)
	return found, true
}

func (a *archive) put(q question, c claim) {
	a.entries, a.bytes = append(a.entries, archived{q, c}), a.bytes+q.bytes
	for len(a.entries) > mostArchived || a.bytes > mostArchivedBytes {
		a.remove(0)
	}
}

func (a *archive) remove(i int) {
	a.bytes -= a.entries[i].bytes
	a.entries = slices.Delete(a.entries, i, i+1)
}
