#include "textflag.h"

// func dots(out, matrix *float64, index *int, count int, x *float64, width int)
TEXT ·dots(SB), NOSPLIT, $0-48
	MOVQ out+0(FP), DI
	MOVQ matrix+8(FP), R8
	MOVQ index+16(FP), R9
	MOVQ count+24(FP), CX
	MOVQ x+32(FP), DX
	MOVQ width+40(FP), R10
	SHLQ $3, R10

row:
	MOVQ   (R9), SI
	IMULQ  R10, SI
	ADDQ   R8, SI
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	XORQ   AX, AX

eight:
	VMOVUPD     (SI)(AX*1), Y2
	VMOVUPD     32(SI)(AX*1), Y3
	VFMADD231PD (DX)(AX*1), Y2, Y0
	VFMADD231PD 32(DX)(AX*1), Y3, Y1
	ADDQ        $64, AX
	CMPQ        AX, R10
	JB          eight

	VADDPD       Y1, Y0, Y0
	VEXTRACTF128 $1, Y0, X1
	VADDPD       X1, X0, X0
	VUNPCKHPD    X0, X0, X1
	VADDSD       X1, X0, X0
	VMOVSD       X0, (DI)
	ADDQ         $8, DI
	ADDQ         $8, R9
	DECQ         CX
	JNZ          row
	VZEROUPPER
	RET

// func subtractOuter(matrix, scale *float64, count int, x *float64, width int)
TEXT ·subtractOuter(SB), NOSPLIT, $0-40
	MOVQ matrix+0(FP), SI
	MOVQ scale+8(FP), R9
	MOVQ count+16(FP), CX
	MOVQ x+24(FP), DX
	MOVQ width+32(FP), R10
	SHLQ $3, R10

row:
	VBROADCASTSD (R9), Y0
	XORQ         AX, AX

eight:
	VMOVUPD      (SI)(AX*1), Y2
	VMOVUPD      32(SI)(AX*1), Y3
	VFNMADD231PD (DX)(AX*1), Y0, Y2
	VFNMADD231PD 32(DX)(AX*1), Y0, Y3
	VMOVUPD      Y2, (SI)(AX*1)
	VMOVUPD      Y3, 32(SI)(AX*1)
	ADDQ         $64, AX
	CMPQ         AX, R10
	JB           eight

	ADDQ R10, SI
	ADDQ $8, R9
	DECQ CX
	JNZ  row
	VZEROUPPER
	RET
