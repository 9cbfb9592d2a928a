package rows

import "golang.org/x/sys/cpu"

var vectorised = cpu.X86.HasAVX2 && cpu.X86.HasFMA

//go:noescape
func dots(out, matrix *float64, index *int, count int, x *float64, width int)

//go:noescape
func subtractOuter(matrix, scale *float64, count int, x *float64, width int)
