package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	// quietTime is how long a command works before it says on what.
	quietTime = time.Second
	// A terminal's last line is drawn every redrawPeriod. Anything else gets a line every reminderPeriod at most.
	redrawPeriod, reminderPeriod = 100 * time.Millisecond, 10 * time.Second
)

// console shows on standard error what a command is working on. The methods of a nil console do nothing.
type console struct {
	errors   *os.File
	terminal bool

	mutex         sync.Mutex
	phase, detail string
	began         time.Time // the phase
	printed       time.Time // the latest output of any kind
	drawn         bool      // the terminal's last line is ours
	told          bool      // the phase has had its line

	// orderly is held while ending at once would leave a robot unbraked, or a file half written.
	orderly sync.Mutex
}

type consoleKey struct{}

func newConsole(errors *os.File) *console {
	return &console{errors: errors, terminal: term.IsTerminal(int(errors.Fd())), printed: time.Now()}
}

func consoleOf(ctx context.Context) *console {
	c, _ := ctx.Value(consoleKey{}).(*console)
	return c
}

// doing names the work under way, or none. Only a terminal shows the detail.
func (c *console) doing(phase, detail string) {
	if c == nil {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if phase != c.phase {
		c.began, c.told = time.Now(), false
	}
	c.phase, c.detail = phase, detail
}

// protect keeps a signal from ending the program until the returned function is called.
func (c *console) protect() (release func()) {
	if c == nil {
		return func() {}
	}
	c.orderly.Lock()
	return c.orderly.Unlock
}

func (c *console) draw(now time.Time) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	silence, lasted := now.Sub(c.printed), now.Sub(c.began).Truncate(time.Second)
	switch {
	case c.phase == "" || silence < quietTime:
		c.erase()
	case c.terminal:
		_, _ = fmt.Fprintf(c.errors, "\r\x1b[K%s%s (%v)\r", c.phase, c.detail, lasted)
		c.drawn = true
	case !c.told:
		say(c.errors, "%s ...", c.phase)
		c.printed, c.told = now, true
	case silence >= reminderPeriod:
		say(c.errors, "%s (%v) ...", c.phase, lasted)
		c.printed = now
	}
}

func (c *console) erase() {
	if c.drawn {
		_, _ = io.WriteString(c.errors, "\x1b[K")
		c.drawn = false
	}
}

// consoleWriter is an output that makes the console's line give way.
type consoleWriter struct {
	console *console
	file    *os.File
}

func (w consoleWriter) Write(text []byte) (int, error) {
	w.console.mutex.Lock()
	defer w.console.mutex.Unlock()
	w.console.erase()
	w.console.printed = time.Now()
	return w.file.Write(text)
}

// attend runs a command, and returns its exit status. Once the context ends it waits only for protected work.
func (c *console) attend(ctx context.Context, command func(context.Context) int) int {
	const grace = 100 * time.Millisecond // for the command to say what became of its work
	ended, abandoned := make(chan int, 1), make(chan struct{})
	go func() { ended <- command(context.WithValue(ctx, consoleKey{}, c)) }()
	context.AfterFunc(ctx, func() {
		c.orderly.Lock() // for good, so that nothing more is begun
		time.Sleep(grace)
		close(abandoned)
	})
	redraw := time.NewTicker(redrawPeriod)
	defer redraw.Stop()
	for {
		select {
		case now := <-redraw.C:
			c.draw(now)
		case <-abandoned:
			say(consoleWriter{c, c.errors}, "pss: interrupted")
			return exitFailed
		case status := <-ended:
			c.doing("", "")
			c.draw(time.Now())
			return status
		}
	}
}
