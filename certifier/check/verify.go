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
	if w.Set != nil {
		found, err = p.Fit(ctx, data, w.Set.Guide())
	} else {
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
func (p Problem) Verify(ctx context.Context, data *trace.Data, stored *Verdict, witnessText string) error {
	hashes := p.Blank(data).Hashes
	hashes.Witness = control.Hash(witnessText)
	if name := difference("", plain(hashes), plain(stored.Hashes)); name != "" {
		return fmt.Errorf("the %s is not the one that the certificate names", hashed[name])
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
	if strings.HasPrefix(stored.Remark, rebuilt.Remark) { // others add remarks, and claim nothing by them
		rebuilt.Remark = stored.Remark
	}
	if name := difference("", plain(rebuilt), plain(stored)); name != "" {
		return fmt.Errorf("the certificate's %s is not the one that follows", name)
	}
	return nil
}

var hashed = map[string]string{
	"model": "model", "reference": "reference", "controller": "controller or estimator", "data": "recording", "witness": "witness",
}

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
		other, _ := b.(map[string]any)
		keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(other))
		for _, key := range slices.Sorted(slices.Values(keys)) {
			if found := difference(strings.TrimPrefix(path+"."+key, "."), a[key], other[key]); found != "" {
				return found
			}
		}
		return ""
	case []any:
		other, _ := b.([]any)
		if slices.EqualFunc(a, other, func(x, y any) bool { return difference(path, x, y) == "" }) {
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
