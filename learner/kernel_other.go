//go:build !amd64

package learner

const hasVectorKernel = false

func forward3x1(*float64, int, *float64, int, *float64) { panic("no vector kernel") }

func backward3x1(*float64, int, *float64, int, *float64, *float64) { panic("no vector kernel") }
