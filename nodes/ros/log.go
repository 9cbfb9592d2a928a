package ros

import (
	"fmt"
	"os"
	"sync/atomic"

	"github.com/tiiuae/rclgo/pkg/rclgo"

	"pss_control/nodes/bus"
)

const logBacklog = 1024

var severities = map[bus.Level]rclgo.LogSeverity{
	bus.Info: rclgo.LogSeverityInfo, bus.Warn: rclgo.LogSeverityWarn, bus.Error: rclgo.LogSeverityError,
}

type logLine struct {
	level bus.Level
	text  string
}

// logger writes on a goroutine of its own, since a full pipe or a slow disk must not hold up a control step.
type logger struct {
	lines    chan *logLine // nil ends the writer
	dropped  atomic.Int64
	finished chan struct{}
}

func newLogger(out *rclgo.Logger) *logger {
	l := &logger{lines: make(chan *logLine, logBacklog), finished: make(chan struct{})}
	write := func(level bus.Level, text string) {
		if out.Log(severities[level], text) != nil {
			fmt.Fprintln(os.Stderr, text)
		}
	}
	go func() {
		defer close(l.finished)
		for line := <-l.lines; line != nil; line = <-l.lines {
			write(line.level, line.text)
			if n := l.dropped.Swap(0); n > 0 {
				write(bus.Warn, fmt.Sprintf("%d log lines were dropped, since the log could not keep up", n))
			}
		}
	}()
	return l
}

// Log implements bus.Bus. Any goroutine may call it.
func (l *logger) Log(level bus.Level, text string) {
	select {
	case l.lines <- &logLine{level, text}:
	default:
		l.dropped.Add(1)
	}
}

// finish writes the backlog and then the node's error, which is never dropped.
func (l *logger) finish(err error) {
	if err != nil {
		l.lines <- &logLine{bus.Error, err.Error()}
	}
	l.lines <- nil
	<-l.finished
}
