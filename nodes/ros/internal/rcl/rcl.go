// Package rcl adds to rclgo what a control loop needs: publishing and taking
// without allocation, waiting without a wait set, and services of types that
// are loaded by name. rclgo still makes and owns every entity.
package rcl

/*
#cgo LDFLAGS: -lrcl -lrmw -lrmw_implementation -lrcutils -ldl -lpthread
#include <stdlib.h>
#include "shim.h"
*/
import "C"

import (
	"errors"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/tiiuae/rclgo/pkg/rclgo"
)

func nodeHandle(node *rclgo.Node) *C.rcl_node_t { return (*C.rcl_node_t)(handle(node)) }

// failure turns the shim's result into an error.
func failure(text *C.char) error {
	if text == nil {
		return nil
	}
	defer C.free(unsafe.Pointer(text))
	return errors.New(C.GoString(text))
}

func bytesOf(message *C.rcl_serialized_message_t) []byte {
	return unsafe.Slice((*byte)(message.buffer), message.buffer_length)
}

// Resolve returns a topic's full name, after remapping.
func Resolve(node *rclgo.Node, topic string) (string, error) {
	name := C.CString(topic)
	defer C.free(unsafe.Pointer(name))
	var resolved *C.char
	err := failure(C.pss_resolve(nodeHandle(node), name, &resolved))
	defer C.free(unsafe.Pointer(resolved))
	return C.GoString(resolved), err
}

// OpenRosout makes sure that the node's log goes to /rosout.
func OpenRosout(node *rclgo.Node) error { return failure(C.pss_rosout(nodeHandle(node), true)) }

// CloseRosout undoes OpenRosout, before the node is closed.
func CloseRosout(node *rclgo.Node) error { return failure(C.pss_rosout(nodeHandle(node), false)) }

// Bell wakes one waiting thread. Ringing takes no lock, so any thread may do it.
type Bell struct{ semaphore *C.sem_t }

// NewBell returns a bell. Its few bytes are never freed, since a job that outlives its node still rings.
func NewBell() Bell {
	semaphore := (*C.sem_t)(C.malloc(C.sizeof_sem_t))
	C.sem_init(semaphore, 0, 0)
	return Bell{semaphore}
}

// Ring ends the current Wait, or else the next.
func (b Bell) Ring() { C.sem_post(b.semaphore) }

// Wait sleeps until the bell rings or the time is over. It may return early.
func (b Bell) Wait(timeout time.Duration) { C.pss_wait(b.semaphore, C.int64_t(max(timeout, 0))) }

// Inbox takes a subscription's messages, and rings a bell when one arrives.
// Unlike a wait set, it costs nothing while its topic is quiet.
type Inbox struct{ c *C.pss_inbox }

// NewInbox starts listening. The inbox must be closed before the subscription.
// With newestOnly, Take skips all that a newer message has overtaken.
func NewInbox(subscription *rclgo.Subscription, bell Bell, newestOnly bool) (Inbox, error) {
	in := Inbox{(*C.pss_inbox)(C.calloc(1, C.sizeof_pss_inbox))}
	in.c.subscription = (*C.rcl_subscription_t)(handle(subscription))
	in.c.bell, in.c.newest_only = bell.semaphore, C.bool(newestOnly)
	if err := failure(C.pss_listen(in.c)); err != nil {
		in.Close()
		return Inbox{}, err
	}
	return in, nil
}

// Take returns the next message, valid until the next call, and its source
// timestamp. The message is empty when there is none.
func (in Inbox) Take() (data []byte, sent int64, err error) {
	ready := (*uint32)(&in.c.ready)
	if atomic.SwapUint32(ready, 0) == 0 {
		return nil, 0, nil
	}
	err = failure(C.pss_take(in.c))
	data = bytesOf(&in.c.message)
	if len(data) > 0 && !in.c.newest_only {
		atomic.StoreUint32(ready, 1) // more may be queued behind it
	}
	return data, int64(in.c.sent), err
}

// Close stops listening.
func (in Inbox) Close() {
	C.pss_unlisten(in.c)
	C.free(unsafe.Pointer(in.c))
}

// Outbox sends a publisher's messages. rclgo's own method allocates for each.
type Outbox struct{ publisher *C.rcl_publisher_t }

// NewOutbox returns an outbox that is valid until the publisher is closed.
func NewOutbox(publisher *rclgo.Publisher) Outbox {
	return Outbox{(*C.rcl_publisher_t)(handle(publisher))}
}

// Send publishes CDR bytes.
func (out Outbox) Send(data []byte) error {
	return failure(C.pss_publish(out.publisher, (*C.uint8_t)(unsafe.SliceData(data)), C.size_t(len(data))))
}

// Flush waits until the reliable subscribers have everything, or the time is over.
func (out Outbox) Flush(timeout time.Duration) {
	C.pss_flush(out.publisher, C.int64_t(max(timeout, 0)))
}
