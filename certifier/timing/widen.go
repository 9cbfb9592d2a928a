package timing

import (
	"fmt"

	"pss_control/config"
	"pss_control/control"
	"pss_control/trace"
)

// Widen holds the data's steps and delay against the assumptions. It returns assumptions that fit them, and why they had to change.
func Widen(data *trace.Data, a config.Assume, assumed Timing) (config.Assume, []string) {
	const (
		lateHeadroom = 1.5 // chance makes lost states vary more than anything else
		// More lateness than this is no longer rare, and calls for a longer period.
		mostLoss, longestGap = 0.25, 0.1
	)
	var faults []string
	if err := assumed.Check(data); err != nil {
		faults = append(faults, err.Error())
		regular := Regular(data)
		if assumed.Lateness(regular.Period) > 0 {
			a.Period = control.RoundUp(regular.Period, 2)
		}
		late := Timing{Shortest: assumed.Shortest, Period: a.Period}.WithLateness(data, lateHeadroom, 0)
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
		faults = append(faults, text)
		a.Delay = control.RoundUp(control.Round(delay+period/4, 6), 2)
	}
	return a, faults
}
