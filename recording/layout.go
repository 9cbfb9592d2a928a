package recording

import (
	"fmt"
	"slices"
	"strings"

	"pss_control/internal/table"
)

// findLayout takes each column from the mapping, or else by a name that has no rival. It passes over
// the slots that are filled from elsewhere. When some are missing, it returns the rest along with the error.
func findLayout(t *table.Reader, o *Options, elsewhere func(slot int) bool) (*layout, error) {
	keys := []string{"time"}
	for _, joint := range o.Joints {
		for _, quantity := range quantities {
			keys = append(keys, joint+"."+quantity)
		}
	}
	mapped, err := resolveMapping(t, keys, o)
	if err != nil {
		return nil, err
	}
	l, f := &layout{}, finder{t, o, findShortNames(t.Header)}
	var choices choices
	for i, key := range keys {
		column, explicit := mapped[key]
		switch {
		case explicit && elsewhere(i):
			return nil, fmt.Errorf("%s maps %s, which log.rate or another file gives as well; remove one", mappingName, key)
		case explicit && column >= 0:
			choices.example = append(choices.example, key+"="+t.Header[column])
		case elsewhere(i):
			column = -1
		default:
			var rivals []guess
			if !explicit { // else the mapping leaves the slot empty on purpose
				rivals = f.guesses(i)
			}
			optional := i > 0 && (i-1)%len(quantities) == velocity
			column = choices.choose(key, rivals, t.Header, optional)
		}
		l.columns = append(l.columns, column)
	}
	l.notes = choices.notes
	if len(choices.missing) > 0 {
		return l, l.lack(t, choices.missing, choices.example)
	}
	for i, column := range l.columns {
		first := slices.Index(l.columns, column)
		if column >= 0 && first != i {
			return nil, fmt.Errorf("the column %q cannot be both %s and %s; correct %s", t.Header[column], keys[first],
				keys[i], mappingName)
		}
	}
	l.notes.addIf(len(choices.numbered) > 0, "matched numbered columns to the joints in order: %s", strings.Join(choices.numbered, ","))
	return l, nil
}

// guesses returns the columns whose names suit a slot.
func (f *finder) guesses(slot int) []guess {
	if slot == 0 {
		return f.times()
	}
	return f.candidates((slot-1)/len(quantities), (slot-1)%len(quantities))
}

// choices collects what the user must be told about the columns that were taken, and those that were not.
type choices struct {
	missing  []string
	example  []string // a mapping that would serve
	numbered []string // the columns that were matched by a number alone
	notes    notes
}

// choose returns the column for a key if only one can be meant, and otherwise −1.
func (c *choices) choose(key string, rivals []guess, header []string, optional bool) int {
	var names []string
	for _, g := range rivals {
		names = append(names, header[g.column])
	}
	switch {
	case len(rivals) == 1 && rivals[0].measured:
		if rivals[0].number >= 0 {
			c.numbered = append(c.numbered, key+"="+names[0])
		}
		return rivals[0].column
	case optional && len(rivals) == 0:
	case optional:
		c.example = append(c.example, key+"="+names[0])
		c.notes.addIf(true, "did not use %s for %s; map one with --columns", strings.Join(names, " or "), key)
	case len(rivals) == 0:
		c.example = append(c.example, key+"=COLUMN")
		c.missing = append(c.missing, key)
	default:
		c.example = append(c.example, key+"="+names[0])
		c.missing = append(c.missing, key+" (is it "+strings.Join(names, " or ")+"?)")
	}
	return -1
}

func (l *layout) lack(t *table.Reader, missing, example []string) error {
	header := "The header is: " + strings.Join(t.Header, ", ")
	if t.Headerless {
		header = fmt.Sprintf("The file has no header, so its columns are called 1 to %d", len(t.Header))
	}
	others := ""
	if missing[0] == "time" {
		others += ". For a file without time, set log.rate"
	}
	if l.columns[slot(0, effort)] < 0 {
		others += ". For torques in another file, set log.effort_file"
	}
	return fmt.Errorf("no column for %s. %s. Map the columns with log.columns, or for example with --columns '%s'%s",
		strings.Join(missing, ", "), header, strings.Join(example, ","), others)
}
