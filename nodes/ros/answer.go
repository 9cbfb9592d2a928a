package ros

import (
	"errors"
	"slices"

	"github.com/tiiuae/rclgo/pkg/rclgo"
	"github.com/tiiuae/rclgo/pkg/rclgo/types"

	"pss_control/nodes/bus"
	"pss_control/nodes/ros/internal/rcl"
)

// Knows implements bus.Bus.
func (b *rosBus) Knows(typeName string) bool {
	_, err := rcl.MessageType(typeName)
	return err == nil
}

// Answer implements bus.Bus. Each response leaves on a goroutine of its own,
// since the middleware may block it until it has found the client.
func (b *rosBus) Answer(name, typeName string, handle func(request []byte, respond func([]byte))) {
	kind, err := rcl.ServiceType(typeName)
	warn := func(err error) {
		if err != nil {
			b.Log(bus.Warn, name+": "+err.Error())
		}
	}
	receive := func(_ *rclgo.ServiceInfo, in types.Message, sender rclgo.ServiceResponseSender) {
		request := in.(*rcl.Bytes)
		warn(request.Err)
		respond := func(data []byte) {
			out := kind.Response().New().(*rcl.Bytes)
			out.Data = slices.Clone(data)
			b.responses.Go(func() {
				err := sender.SendResponse(out)
				warn(errors.Join(err, out.Err))
			})
		}
		b.call(func() { handle(request.Data, respond) })
	}
	var service *rclgo.Service
	if err == nil {
		service, err = b.node.NewService(name, kind, nil, receive)
	}
	if err != nil {
		b.refuse("cannot offer the service "+name, err)
		return
	}
	b.services = append(b.services, service)
}
