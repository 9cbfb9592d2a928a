package fault

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pss_control/internal/testkit/fixture"
)

func TestEveryFaultIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(fixture.Root(), "docs", "safety.md"))
	fixture.Check(t, err)
	for c := range Responses {
		if !strings.Contains(string(manual), "`"+string(c)+"`") {
			t.Errorf("the manual lacks %s", c)
		}
	}
}
