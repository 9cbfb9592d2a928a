package system_test

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/controller"
)

// tap stands between the controller and its bus.
type tap struct {
	bus.Bus
	// lenient makes the controller hear each bound a thousand times too large, so that only the certifier notices a fault.
	lenient bool
	// allocations, unless nil, counts those of the callbacks, by their topic or period.
	allocations map[string]uint64
	measuring   bool
	buffer      []byte
	withheld    []withheld
}

// withheld is a message that waits for the end of a measured callback, since the bus itself allocates.
type withheld struct {
	send func([]byte)
	data []byte
}

func (t *tap) Publisher(topic bus.Topic, typeName string) func([]byte) {
	send := t.Bus.Publisher(topic, typeName)
	return func(data []byte) {
		if !t.measuring {
			send(data)
			return
		}
		t.buffer = append(t.buffer, data...)
		t.withheld = append(t.withheld, withheld{send, t.buffer[len(t.buffer)-len(data):]})
	}
}

func (t *tap) Subscribe(topic bus.Topic, typeName string, receive func([]byte, int64)) {
	t.Bus.Subscribe(topic, typeName, func(data []byte, sent int64) {
		if t.lenient && topic == nodes.BoundTopic {
			data = loosened(data)
		}
		t.measure(topic.Name, func() { receive(data, sent) })
	})
}

func (t *tap) Every(period time.Duration, tick func()) {
	name := period.String()
	t.Bus.Every(period, func() { t.measure(name, tick) })
}

func loosened(data []byte) []byte {
	var m msgs.Bound
	var codec msgs.Codec
	_ = codec.Decode(data, &m) // the certifier has encoded it
	certificate, err := certifier.Parse(m.Certificate)
	if err != nil {
		return data
	}
	floats.Scale(1000, certificate.MaxError)
	m.Certificate, _ = certificate.JSON() // it was read from JSON
	return codec.Encode(&m)
}

func (t *tap) measure(name string, callback func()) {
	if t.allocations == nil {
		callback()
		return
	}
	var before, after runtime.MemStats
	t.measuring = true
	runtime.ReadMemStats(&before)
	callback()
	runtime.ReadMemStats(&after)
	t.measuring = false
	t.allocations[name] += after.Mallocs - before.Mallocs
	for _, message := range t.withheld {
		message.send(message.data)
	}
	t.buffer, t.withheld = t.buffer[:0], t.withheld[:0]
}

func TestTheControlLoopAndItsFeedbackDoNotAllocate(t *testing.T) {
	c, _ := underWay(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // no other goroutine may run in between
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	c.tap.buffer, c.tap.withheld = make([]byte, 0, 1<<20), make([]withheld, 0, 100)
	c.tap.allocations = map[string]uint64{}
	c.wait(500 * time.Millisecond)
	c.expect(controller.Running, "")
	for _, name := range []string{c.config.Rig.StateTopic, "5ms", "20ms"} {
		if count, ran := c.tap.allocations[name]; count > 0 || !ran {
			t.Errorf("the callbacks of %s ran: %t, and allocated %d times", name, ran, count)
		}
	}
}
