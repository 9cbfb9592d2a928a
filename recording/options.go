package recording

import (
	"fmt"
	"math"

	"pss_control/config"
	"pss_control/trace"
)

// Options says which data to take from a recording.
type Options struct {
	Joints     []string
	Continuous []bool // by joint; may be empty
	// An empty topic is found; a choice between several is an error.
	StateTopic, CommandTopic string
	CommandOrder             []string // of a Float64MultiArray; empty means Joints
	Columns                  string   // maps a CSV header, as in joint1.position=pos1,time=t
	Log                      config.Log
	// Origin is that of our own samples where they do not say, as in a version 1 result. Empty means a log.
	Origin trace.Origin
	// Adjust, if set, edits each sample before it is stored, unless its torque was measured.
	Adjust func(position, effort []float64)
}

// Sink takes samples.
type Sink = trace.Sink

type notes []string

func (n *notes) addIf(condition bool, format string, args ...any) {
	if condition {
		*n = append(*n, fmt.Sprintf(format, args...))
	}
}

func isFinite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

func allFinite(values []float64) bool {
	for _, v := range values {
		if !isFinite(v) {
			return false
		}
	}
	return true
}

func forget(values []float64) {
	for i := range values {
		values[i] = math.NaN()
	}
}

func seconds(ns int64) float64 { return float64(ns) / 1e9 }
