// Command latency measures the round trip from a joint state to its command.
// In one run, it takes turns between an empty rclcpp responder, an empty rclpy
// one, an empty one on this package's bus, and any given as name=command:
//
//	latency 'controller=ros2 run pss_control controller --ros-args -p robot.urdf:=pendulum'
//
// It publishes joint states and its responders publish commands, so never run it on a robot's network.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"pss_control/config"
	"pss_control/nodes/bus"
	"pss_control/nodes/ros"
)

func main() {
	var (
		joints   = flag.String("joints", "hinge", "joint names in the states, separated by commas")
		period   = flag.Duration("period", time.Millisecond, "time between two states")
		turn     = flag.Duration("turn", 3*time.Second, "how long a responder is measured in each round")
		rounds   = flag.Int("rounds", 3, "number of rounds")
		realTime = flag.Bool("realtime-peers", false, "run the rclcpp and rclpy responders under SCHED_FIFO too")
		respond  = flag.Bool("respond", false, "be the empty responder")
	)
	flag.Parse()
	if *respond {
		os.Exit(ros.Main("responder", nil, startResponder))
	}
	all, err := responders(flag.Args(), *realTime)
	if *rounds < 1 || *turn < *period {
		err = errors.New("there must be a round, and a turn must last at least a period")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "latency:", err)
		os.Exit(1)
	}
	p := &probe{joints: strings.Split(*joints, ","), period: *period, turn: *turn, turns: slices.Repeat(all, *rounds)}
	status := ros.Main("latency", nil, func(_ string, b bus.Bus, c *config.Config) (ros.Node, error) {
		p.start(b, c)
		return p, nil
	})
	if status == 0 && len(p.turns) == 0 {
		if err := report(all); err != nil {
			status = 1
		}
	}
	os.Exit(status)
}

// report prints one row for each responder. The first two are the peers.
func report(all []*responder) error {
	quantile := func(r *responder, q float64) float64 {
		slices.Sort(r.trips)
		return float64(r.trips[int(q*float64(len(r.trips)-1))]) / float64(time.Microsecond)
	}
	rows := "responder\ttrips\tlost\tmedian µs\t99% µs\tworst µs\t× rclcpp (median, 99%)\t× rclpy (median, 99%)\n"
	for _, r := range all {
		median, tail := quantile(r, 0.5), quantile(r, 0.99)
		rows += fmt.Sprintf("%s\t%d\t%d\t%.0f\t%.0f\t%.0f", r.name, len(r.trips), r.lost, median, tail, quantile(r, 1))
		for _, peer := range all[:2] {
			rows += fmt.Sprintf("\t%.2f, %.2f", median/quantile(peer, 0.5), tail/quantile(peer, 0.99))
		}
		rows += "\n"
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, err := table.Write([]byte(rows))
	return errors.Join(err, table.Flush())
}
