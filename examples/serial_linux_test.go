package examples

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"pss_control/internal/testkit/fixture"
)

// The board's constants, as serial_bridge.py states them.
const (
	radiansPerCount      = 2 * math.Pi / (1 << 16)
	torquePerMilliampere = 0.5e-3
)

// port is the board's end of a pseudo-terminal. The bridge opens device.
type port struct {
	*os.File
	device string
	lines  *bufio.Scanner
}

func newPort(t *testing.T) *port {
	t.Helper()
	descriptor, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	fixture.Check(t, err)
	fixture.Check(t, unix.IoctlSetPointerInt(descriptor, unix.TIOCSPTLCK, 0))
	index, err := unix.IoctlGetInt(descriptor, unix.TIOCGPTN)
	fixture.Check(t, err)
	p := &port{File: os.NewFile(uintptr(descriptor), "board"), device: fmt.Sprint("/dev/pts/", index)}
	p.lines = bufio.NewScanner(p)
	t.Cleanup(func() { _ = p.Close() }) // a test may have closed it
	return p
}

// framed adds the checksum to a message.
func framed(text string) string {
	var sum byte
	for _, b := range []byte(text) {
		sum += b
	}
	return fmt.Sprint(text, " ", sum)
}

// awaitBridge waits until the bridge has turned the terminal's echo off, after which it drops nothing more.
func (p *port) awaitBridge() error {
	raw, err := p.SyscallConn()
	for echoes := true; echoes && err == nil; time.Sleep(time.Millisecond) {
		err = raw.Control(func(descriptor uintptr) {
			settings, err := unix.IoctlGetTermios(int(descriptor), unix.TCGETS)
			echoes = err != nil || settings.Lflag&unix.ECHO != 0
		})
	}
	return err
}

// simulateBoard plays a board on a geared pendulum, which waits for each command. What it returns requires that it was braked.
func simulateBoard(t *testing.T, p *port) (finish func()) {
	const period, substeps = 2000, 10 // µs
	last := make(chan string, 1)
	go func() {
		defer close(last)
		clock, position, velocity := uint32(math.MaxUint32-20e6), math.Pi, 0.0 // the clock wraps during the job
		for err := p.awaitBridge(); err == nil; clock += period {
			_, err = fmt.Fprintln(p, framed(fmt.Sprint("S ", clock, " ", math.Round(position/radiansPerCount))))
			p.lines.Scan()
			var current float64
			if _, other := fmt.Sscanf(p.lines.Text(), "C %g", &current); other != nil {
				last <- p.lines.Text()
				return
			}
			for range substeps {
				torque := torquePerMilliampere*current + 1.1*math.Sin(position) - 0.03*velocity - 0.08*math.Tanh(velocity/0.003)
				velocity += torque / 0.14 * period / substeps / 1e6
				position += velocity * period / substeps / 1e6
			}
		}
	}()
	return func() {
		select {
		case message := <-last:
			if message != framed("B") {
				t.Errorf("the board's last message is %q", message)
			}
		case <-time.After(10 * time.Second):
			t.Error("the board was never braked")
		}
	}
}

// bridge is serial_bridge.py between a test's board and a test's pss.
type bridge struct {
	*testing.T
	*exec.Cmd
	board      *port
	answers    io.WriteCloser
	rows       *bufio.Scanner
	complaints bytes.Buffer
}

func startBridge(t *testing.T) *bridge {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("SKIPPED: the example needs python3")
	}
	b := &bridge{T: t, board: newPort(t)}
	b.Cmd = exec.CommandContext(t.Context(), "python3", "serial_bridge.py", b.board.device)
	b.Stderr = &b.complaints
	var err error
	b.answers, err = b.StdinPipe()
	fixture.Check(t, err)
	rows, err := b.StdoutPipe()
	fixture.Check(t, err)
	b.rows = bufio.NewScanner(rows)
	fixture.Check(t, b.Start())
	b.expect(b.rows, "time,hinge.position")
	return b
}

func (b *bridge) write(to io.Writer, text string) {
	b.Helper()
	_, err := io.WriteString(to, text)
	fixture.Check(b.T, err)
}

func (b *bridge) expect(from *bufio.Scanner, line string) {
	b.Helper()
	if !from.Scan() || from.Text() != line {
		b.Fatalf("got %q, want %q", from.Text(), line)
	}
}

func (b *bridge) expectState(seconds, position float64) {
	b.Helper()
	b.rows.Scan()
	first, second, _ := strings.Cut(b.rows.Text(), ",")
	stamp, err := strconv.ParseFloat(first, 64)
	fixture.Check(b.T, err)
	angle, err := strconv.ParseFloat(second, 64)
	fixture.Check(b.T, err)
	if math.Abs(stamp-seconds) > 1e-12 || math.Abs(angle-position) > 1e-12 {
		b.Fatalf("got %q, want %g,%g", b.rows.Text(), seconds, position)
	}
}

func TestTheBridgeConvertsUnitsAndDropsDamagedLines(t *testing.T) {
	b := startBridge(t)
	b.write(b.board, "296 12\n"+framed("S 4294966296 16384")+"\r\n") // it joins in the middle of a line
	b.expectState(0, math.Pi/2)
	b.write(b.answers, "-1.25\n")
	b.expect(b.board.lines, framed("C -2500"))

	flipped := strings.Replace(framed("S 1000 16384"), "16384", "96384", 1)
	b.write(b.board, flipped+"\n\xff\x00\n\n"+framed("S 1000")+"\n"+framed("S 1000 1x")+"\n")
	for _, piece := range []byte(framed("S 3000 -32768") + "\n") { // its clock has wrapped, and the line comes in pieces
		b.write(b.board, string(piece))
	}
	b.expectState(0.004, -math.Pi)
	fixture.Check(t, b.answers.Close())
	b.expect(b.board.lines, framed("B"))
	fixture.Check(t, b.Wait())
}

func TestTheBridgeBrakesHoweverItEnds(t *testing.T) {
	for name, end := range map[string]func(b *bridge){
		"SIGINT":     func(b *bridge) { fixture.Check(b.T, b.Process.Signal(syscall.SIGINT)) },
		"SIGTERM":    func(b *bridge) { fixture.Check(b.T, b.Process.Signal(syscall.SIGTERM)) },
		"SIGHUP":     func(b *bridge) { fixture.Check(b.T, b.Process.Signal(syscall.SIGHUP)) },
		"bad answer": func(b *bridge) { b.write(b.answers, "nan\n") },
	} {
		t.Run(name, func(t *testing.T) {
			b := startBridge(t)
			end(b)
			b.expect(b.board.lines, framed("B"))
			if b.Wait() == nil {
				t.Error("it reported success")
			}
		})
	}
}

func TestTheBridgeFailsWhenTheCableIsOut(t *testing.T) {
	b := startBridge(t)
	fixture.Check(t, b.board.Close())
	if b.Wait() == nil || strings.Contains(b.complaints.String(), "Traceback") {
		t.Errorf("it ended with %v: %s", b.ProcessState, &b.complaints)
	}
}
