package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pss_control/internal/testkit/fixture"
)

func consoleOnFile(t *testing.T) (c *console, written func() string) {
	file, err := os.Create(filepath.Join(t.TempDir(), "errors"))
	fixture.Check(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return newConsole(file), func() string {
		text, err := os.ReadFile(file.Name())
		fixture.Check(t, err)
		return string(text)
	}
}

func TestOnlyWorkOfOverASecondIsAnnounced(t *testing.T) {
	c, written := consoleOnFile(t)
	c.doing("learning", "")
	for passed := time.Duration(0); passed < 15*time.Second; passed += redrawPeriod {
		c.draw(c.began.Add(passed))
		if passed < quietTime/2 && written() != "" {
			t.Fatalf("after %v: %q", passed, written())
		}
	}
	if text := written(); !strings.HasPrefix(text, "learning ...\nlearning (1") || strings.Count(text, "\n") != 2 {
		t.Errorf("in 15 s: %q", text)
	}
}

func TestASignalAbandonsWorkUnlessItIsProtected(t *testing.T) {
	c, written := consoleOnFile(t)
	ctx, interrupt := context.WithCancel(t.Context())
	var braked atomic.Bool
	status := c.attend(ctx, func(ctx context.Context) int {
		release := consoleOf(ctx).protect()
		interrupt()
		time.Sleep(300 * time.Millisecond)
		braked.Store(true)
		release()
		<-t.Context().Done() // work that never looks at the signal
		return 0
	})
	if status != exitFailed || !braked.Load() || written() != "pss: interrupted\n" {
		t.Errorf("status %d, braked: %t, and %q", status, braked.Load(), written())
	}
}
