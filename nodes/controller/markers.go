package controller

import (
	"math"

	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/robot"
)

// toolDisplay returns the function that shows a motion's bound on the tool.
func toolDisplay(c *Controller) func(*request) {
	publishBound := bus.Publish[*msgs.Float64](c, nodes.ToolBoundTopic)
	publishMarkers := func([]byte) {}
	if kind := new(msgs.MarkerArray).Type(); c.Knows(kind) {
		publishMarkers = c.Publisher(nodes.MarkerTopic, kind)
	}
	return func(r *request) {
		x, tip := c.Experiment, r.certificate.Tip
		if tip == nil { // no joint moves it
			return
		}
		publishBound(&msgs.Float64{Data: 1e3 * tip.MaxError})
		var data []byte
		c.Background(func() {
			data = new(msgs.Codec).Encode(toolMarkers(x, r.Reference, tip.MaxError))
		}, func() { publishMarkers(data) })
	}
}

// toolMarkers draws the tool's path, and the tube of that radius around it, in the root link's frame.
func toolMarkers(x *experiment.Experiment, r *control.Reference, radius float64) *msgs.MarkerArray {
	const (
		spacing, most = 0.01, 1000 // s between points, and their number
		lineWidth     = 0.002      // m
	)
	body, part, _ := x.Model.Find(x.Config.Robot.Tip) // the experiment has checked the name
	dynamics, count := robot.NewDynamics(x.Model), min(math.Ceil(r.Duration()/spacing), most)
	var points [][3]float64
	for k := 0.0; k <= count; k++ {
		dynamics.Pose(r.Point(r.Duration() * k / count).Position)
		points = append(points, dynamics.Frame(body).Point(part.Frame.Origin).Array())
	}
	frame := x.Model.Description.Root.Name
	return &msgs.MarkerArray{Markers: []msgs.Marker{
		{Frame: frame, Name: "reference", Shape: msgs.LineStrip, Width: lineWidth, Colour: [4]float32{0, 0.3, 1, 1}, Points: points},
		{Frame: frame, Name: "tube", Shape: msgs.SphereList, Width: 2 * radius, Colour: [4]float32{0, 0.8, 0.4, 0.1}, Points: points},
	}}
}
