package diagnosis

import (
	"fmt"

	"pss_control/certifier/timing"
	"pss_control/config"
	"pss_control/control"
	"pss_control/trace"
)

// CheckTiming holds the data's steps and delay against the assumptions. It returns assumptions that fit them.
func CheckTiming(data *trace.Data, a config.Assume, assumed timing.Timing) (config.Assume, []Fault) {
	const (
		lateHeadroom = 1.5 // chance makes lost states vary more than anything else
		// More lateness than this is no longer rare, and calls for a longer period.
		mostLoss, longestGap = 0.25, 0.1
	)
	var faults []Fault
	if err := assumed.Check(data); err != nil {
		faults = append(faults, Fault{Timing, err.Error()})
		regular := timing.Regular(data)
		if assumed.Lateness(regular.Period) > 0 {
			a.Period = control.RoundUp(regular.Period, 2)
		}
		late := timing.Timing{Shortest: assumed.Shortest, Period: a.Period}.WithLateness(data, lateHeadroom, 0)
		a.Loss, a.Gap = max(a.Loss, control.RoundUp(late.Late.Rate, 2)), max(a.Gap, control.RoundUp(late.Late.Burst, 2))
		if a.Loss > mostLoss || a.Gap > longestGap {
			a.Period, a.Loss, a.Gap = control.RoundUp(data.Timing().Longest, 2), 0, 0
		}
	}
	if data.Samples == 0 {
		return a, faults
	}
	period := data.Timing().Period
	delay, known := data.Delay(period)
	if known && delay > a.Delay+period/2 { // the estimate is good to half a period
		text := fmt.Sprintf("commands act about %.2g ms late, and assume.delay allows %.2g ms", 1e3*delay, 1e3*a.Delay)
		faults = append(faults, Fault{Timing, text})
		a.Delay = control.RoundUp(control.Round(delay+period/4, 6), 2)
	}
	return a, faults
}
