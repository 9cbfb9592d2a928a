package learner

import "golang.org/x/sys/cpu"

// The AVX2 kernels serve three inputs and one output: the paper's networks on one joint.
var hasVectorKernel = cpu.X86.HasAVX2 && cpu.X86.HasFMA

//go:noescape
func forward3x1(weights *float64, hidden int, x *float64, batch int, y *float64)

//go:noescape
func backward3x1(weights *float64, hidden int, x *float64, batch int, dy, gradient *float64)
