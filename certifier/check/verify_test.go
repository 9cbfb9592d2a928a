package check_test

import (
	"encoding/json"
	"testing"

	"pss_control/certifier/check"
)

func TestAnyEntryMoreOrLessIsADifference(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a": {"b": 1}}`, `{"a": {"b": 1.0000000001}}`, ""},
		{`{"a": {"b": 1}}`, `{"a": {"b": 1.00001}}`, "a.b"},
		{`{"a": {"b": 1}}`, `{"a": {"b": 1, "c": null}}`, "a.c"},
		{`{"a": {"b": null}}`, `{"a": {}}`, "a.b"},
		{`{"a": {}}`, `{"a": 3}`, "a"},
		{`{"a": 1}`, `{"": null, "a": 2}`, "content"},
		{`{"a": []}`, `{"a": 3}`, "a"},
		{`{"a": [1, 2]}`, `{"a": [1]}`, "a"},
	} {
		if found := check.FirstDifference(json.RawMessage(c[0]), json.RawMessage(c[1])); found != c[2] {
			t.Errorf("%s and %s differ at %q", c[0], c[1], found)
		}
	}
}
