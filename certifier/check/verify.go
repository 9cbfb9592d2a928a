package check

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"pss_control/certifier/funnel"
	"pss_control/certifier/witness"
	"pss_control/control"
	"pss_control/trace"
)

// sameNumber is the relative distance within which two machines' results count as the same.
const sameNumber = 1e-9

// Rebuild returns the verdict that follows from a witness.
func (p Problem) Rebuild(ctx context.Context, data *trace.Data, w *witness.Witness) (*Verdict, error) {
	verdict := p.Blank(data)
	var found *Set
	var err error
	switch {
	case w.Set != nil:
		found, err = p.Fit(ctx, data, w.Set.Guide())
	case p.Relies(data):
		err = fmt.Errorf("%w: it sets the stated assumptions aside", witness.ErrWrong)
	default:
		found, err = p.Measure(data)
	}
	if err != nil {
		return nil, err
	}
	err = p.Bound(ctx, found, w.Funnel.Guide(), &verdict)
	if failure, failed := errors.AsType[*funnel.Failure](err); failed {
		err = fmt.Errorf("%w: its tube fails at %.2f s, at joint %q", witness.ErrWrong, failure.Time, verdict.Joints[failure.Joint])
	}
	return &verdict, err
}

// Verify returns nil only if the stored verdict is the one that follows from the problem, the data and the text of its witness.
// Amend sees the rebuilt verdict first, to add the remarks that the stored one got.
func (p Problem) Verify(ctx context.Context, data *trace.Data, stored *Verdict, witnessText string, amend func(*Verdict)) error {
	hashes := p.Blank(data).Hashes
	hashes.Witness = control.Hash(witnessText)
	if name := FirstDifference(hashes, stored.Hashes); name != "" {
		return fmt.Errorf("the %s is not the one that the certificate names", cmp.Or(hashed[name], name))
	}
	w, err := witness.Parse(witnessText)
	if err != nil {
		return err
	}
	rebuilt, err := p.Rebuild(ctx, data, w)
	if err != nil {
		return err
	}
	rebuilt.Hashes = hashes
	amend(rebuilt)
	if !Bounded(rebuilt.Status) {
		return errors.New(rebuilt.Reason)
	}
	if name := FirstDifference(rebuilt, stored); name != "" {
		return fmt.Errorf("the certificate's %s is not the one that follows", name)
	}
	return nil
}

// FirstDifference returns the path of the first place where the JSON of two values differs, or "".
func FirstDifference(a, b any) string { return difference("", plain(a), plain(b)) }

var hashed = map[string]string{"controller": "controller or estimator", "data": "recording"}

// plain returns a value as JSON has it: maps, lists, numbers and text. One that JSON cannot hold is unlike any other.
func plain(value any) (tree any) {
	text, err := json.Marshal(value)
	if err != nil || json.Unmarshal(text, &tree) != nil {
		return math.NaN()
	}
	return tree
}

// difference returns the path of the first place where two such values differ, or "".
func difference(path string, a, b any) string {
	switch a := a.(type) {
	case map[string]any:
		other, isMap := b.(map[string]any)
		keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(other))
		for _, key := range slices.Sorted(slices.Values(keys)) {
			inner := strings.TrimPrefix(path+"."+key, ".")
			ours, inOurs := a[key]
			theirs, inTheirs := other[key]
			if found := difference(inner, ours, theirs); found != "" || inOurs != inTheirs {
				return cmp.Or(found, inner, "content")
			}
		}
		if isMap {
			return ""
		}
	case []any:
		other, isList := b.([]any)
		if isList && slices.EqualFunc(a, other, func(x, y any) bool { return difference(path, x, y) == "" }) {
			return ""
		}
	case float64:
		if other, isNumber := b.(float64); isNumber && math.Abs(a-other) <= sameNumber*math.Abs(a) {
			return ""
		}
	default:
		if a == b {
			return ""
		}
	}
	return cmp.Or(path, "content")
}
