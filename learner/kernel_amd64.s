#include "textflag.h"

// A hidden unit is five doubles: three input weights, its bias and its output weight.

// func forward3x1(weights *float64, hidden int, x *float64, batch int, y *float64)
TEXT ·forward3x1(SB), NOSPLIT, $0-40
	MOVQ   x+16(FP), SI
	MOVQ   batch+24(FP), CX
	MOVQ   y+32(FP), DI
	LEAQ   (CX*8), R8       // bytes per row
	VXORPD Y14, Y14, Y14

samples: // eight at a time, held in Y0 to Y5, summed in Y6 and Y7
	VMOVUPD (SI), Y0
	VMOVUPD 32(SI), Y1
	VMOVUPD (SI)(R8*1), Y2
	VMOVUPD 32(SI)(R8*1), Y3
	VMOVUPD (SI)(R8*2), Y4
	VMOVUPD 32(SI)(R8*2), Y5
	VXORPD  Y6, Y6, Y6
	VXORPD  Y7, Y7, Y7
	MOVQ    weights+0(FP), AX
	MOVQ    hidden+8(FP), BX

units:
	VBROADCASTSD 24(AX), Y8
	VMOVAPD      Y8, Y9
	VBROADCASTSD (AX), Y10
	VFMADD231PD  Y10, Y0, Y8
	VFMADD231PD  Y10, Y1, Y9
	VBROADCASTSD 8(AX), Y10
	VFMADD231PD  Y10, Y2, Y8
	VFMADD231PD  Y10, Y3, Y9
	VBROADCASTSD 16(AX), Y10
	VFMADD231PD  Y10, Y4, Y8
	VFMADD231PD  Y10, Y5, Y9
	VMAXPD       Y14, Y8, Y8
	VMAXPD       Y14, Y9, Y9
	VBROADCASTSD 32(AX), Y10
	VFMADD231PD  Y10, Y8, Y6
	VFMADD231PD  Y10, Y9, Y7
	ADDQ         $40, AX
	DECQ         BX
	JNZ          units

	VBROADCASTSD (AX), Y10
	VADDPD       Y10, Y6, Y6
	VADDPD       Y10, Y7, Y7
	VMOVUPD      Y6, (DI)
	VMOVUPD      Y7, 32(DI)
	ADDQ         $64, SI
	ADDQ         $64, DI
	SUBQ         $8, CX
	JNZ          samples
	VZEROUPPER
	RET

// Adds four samples' x·dy and dy, where the unit in Y0 to Y3 is on, to four sums.
#define ACCUMULATE(offset, s0, s1, s2, s3) \
	VMOVAPD     Y3, Y12                    \
	VFMADD231PD offset(SI), Y0, Y12        \
	VFMADD231PD offset(SI)(R8*1), Y1, Y12  \
	VFMADD231PD offset(SI)(R8*2), Y2, Y12  \
	VCMPPD      $0x1e, Y14, Y12, Y12       \
	VANDPD      offset(DX), Y12, Y12       \
	VFMADD231PD offset(SI), Y12, s0        \
	VFMADD231PD offset(SI)(R8*1), Y12, s1  \
	VFMADD231PD offset(SI)(R8*2), Y12, s2  \
	VADDPD      Y12, s3, s3

// func backward3x1(weights *float64, hidden int, x *float64, batch int, dy, gradient *float64)
TEXT ·backward3x1(SB), NOSPLIT, $0-48
	MOVQ   weights+0(FP), AX
	MOVQ   hidden+8(FP), BX
	MOVQ   batch+24(FP), R9
	MOVQ   gradient+40(FP), DI
	LEAQ   (R9*8), R8
	VXORPD Y14, Y14, Y14

unit:
	VBROADCASTSD (AX), Y0
	VBROADCASTSD 8(AX), Y1
	VBROADCASTSD 16(AX), Y2
	VBROADCASTSD 24(AX), Y3
	VXORPD       Y4, Y4, Y4
	VXORPD       Y5, Y5, Y5
	VXORPD       Y6, Y6, Y6
	VXORPD       Y7, Y7, Y7
	VXORPD       Y8, Y8, Y8
	VXORPD       Y9, Y9, Y9
	VXORPD       Y10, Y10, Y10
	VXORPD       Y11, Y11, Y11
	MOVQ         x+16(FP), SI
	MOVQ         dy+32(FP), DX
	MOVQ         R9, CX

batch:
	ACCUMULATE(0, Y4, Y5, Y6, Y7)
	ACCUMULATE(32, Y8, Y9, Y10, Y11)
	ADDQ $64, SI
	ADDQ $64, DX
	SUBQ $8, CX
	JNZ  batch

	// Fold the lanes, so that Y4 holds the four sums S.
	VADDPD     Y8, Y4, Y4
	VADDPD     Y9, Y5, Y5
	VADDPD     Y10, Y6, Y6
	VADDPD     Y11, Y7, Y7
	VHADDPD    Y5, Y4, Y4
	VHADDPD    Y7, Y6, Y6
	VPERM2F128 $0x20, Y6, Y4, Y5
	VPERM2F128 $0x31, Y6, Y4, Y7
	VADDPD     Y7, Y5, Y4

	// The input weights and bias get S times the output weight, and that weight gets their product with S.
	VBROADCASTSD 32(AX), Y5
	VMULPD       Y4, Y5, Y5
	VMOVUPD      Y5, (DI)
	VMULPD       (AX), Y4, Y4
	VEXTRACTF128 $1, Y4, X5
	VADDPD       X5, X4, X4
	VHADDPD      X4, X4, X4
	VMOVSD       X4, 32(DI)
	ADDQ         $40, AX
	ADDQ         $40, DI
	DECQ         BX
	JNZ          unit
	VZEROUPPER
	RET
