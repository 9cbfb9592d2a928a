package ros

import (
	"context"
	"errors"
	"fmt"

	"github.com/tiiuae/rclgo/pkg/rclgo"
	"github.com/tiiuae/rclgo/pkg/rclgo/types"

	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/nodes/ros/internal/params"
	"pss_control/nodes/ros/internal/rcl"
)

// fields visits a request or a response, in the order of its definition.
type fields func(*msgs.Codec)

// Type implements msgs.Message. The service has the name that counts.
func (fields) Type() string { return "" }

// Fields implements msgs.Message.
func (f fields) Fields(c *msgs.Codec) { f(c) }

// serve offers a service. Requests are decoded and answered away from the loop,
// since the middleware may block a response until it has found the client.
// respond returns nil if the node stopped before it could answer.
func (b *rosBus) serve(name, typeName string, request fields, respond func() fields) {
	var codec msgs.Codec
	kind, err := rcl.ServiceType(typeName)
	answer := func(in *rcl.Bytes, sender rclgo.ServiceResponseSender) error {
		if err := errors.Join(in.Err, codec.Decode(in.Data, request)); err != nil {
			return err
		}
		response := respond()
		if response == nil {
			return nil
		}
		out := kind.Response().New().(*rcl.Bytes)
		out.Data = codec.Encode(response)
		err := sender.SendResponse(out)
		return errors.Join(err, out.Err)
	}
	var service *rclgo.Service
	if err == nil {
		service, err = b.node.NewService(name, kind, nil, func(_ *rclgo.ServiceInfo, in types.Message, sender rclgo.ServiceResponseSender) {
			if err := answer(in.(*rcl.Bytes), sender); err != nil {
				b.Log(bus.Warn, name+": "+err.Error())
			}
		})
	}
	if err != nil {
		b.refuse("cannot offer the service "+name, err)
		return
	}
	b.services = append(b.services, service)
}

// Serve implements bus.Bus.
func (b *rosBus) Serve(name string, handle func() (string, error)) {
	var placeholder uint8 // what ROS sends for a message without fields
	b.serve(name, "std_srvs/srv/Trigger", func(c *msgs.Codec) { c.Uint8(&placeholder) }, func() fields {
		var message string
		var err error
		if !b.call(func() { message, err = handle() }) {
			return nil
		}
		result := params.ResultOf(err) // the same two fields as a Trigger's response
		if err == nil {
			result.Reason = message
		}
		return result.Fields
	})
}

// answerRequests runs the services. The function it returns waits for the last response.
func (b *rosBus) answerRequests() (wait func()) {
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		defer b.stopOnPanic()
		set, err := b.node.Context().NewWaitSet()
		if err == nil {
			set.AddServices(b.services...)
			err = set.Run(b.life)
		}
		if !errors.Is(err, context.Canceled) {
			b.Stop(fmt.Errorf("cannot wait for service requests: %w", err))
		}
	}()
	return func() { <-finished }
}
