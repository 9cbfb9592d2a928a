//go:build !amd64

package rows

var vectorised = false

func dots(_, _ *float64, _ *int, _ int, _ *float64, _ int) { panic("no vector kernel") }

func subtractOuter(_, _ *float64, _ int, _ *float64, _ int) { panic("no vector kernel") }
