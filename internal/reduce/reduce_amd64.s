//go:build !purego

#include "textflag.h"

// In each reduction DI is the lanes, SI the next row and CX the values left.
// Y0 and Y1 are least, Y2 and Y3 most, and Y4 and Y5 the sums.

#define STORE_LANES \
	VMOVDQU Y0, (DI)    \
	VMOVDQU Y1, 32(DI)  \
	VMOVDQU Y2, 64(DI)  \
	VMOVDQU Y3, 96(DI)  \
	VMOVDQU Y4, 128(DI) \
	VMOVDQU Y5, 160(DI) \
	VZEROUPPER

#define SEED_LANES \
	VPBROADCASTQ (SI), Y0 \
	VMOVDQA Y0, Y1        \
	VMOVDQA Y0, Y2        \
	VMOVDQA Y0, Y3        \
	VPXOR   Y4, Y4, Y4    \
	VPXOR   Y5, Y5, Y5

// func reduceInt32Rows(l *lanes[int64, int64], rows []int64)
TEXT ·reduceInt32Rows(SB), NOSPLIT, $0-32
	MOVQ l+0(FP), DI
	MOVQ rows_base+8(FP), SI
	MOVQ rows_len+16(FP), CX
	SEED_LANES

row:
	VMOVDQU (SI), Y6
	VMOVDQU 32(SI), Y7
	VPMINSD Y6, Y0, Y0
	VPMINSD Y7, Y1, Y1
	VPMAXSD Y6, Y2, Y2
	VPMAXSD Y7, Y3, Y3
	VPADDQ  Y6, Y4, Y4
	VPADDQ  Y7, Y5, Y5
	ADDQ    $64, SI
	SUBQ    $8, CX
	JG      row
	STORE_LANES
	RET

// Y14 holds the sign bit and Y15 the mask of the low half.
#define INT64_HALF(x, least, most) \
	VPCMPGTQ  x, least, Y8        \
	VPCMPGTQ  most, x, Y9         \
	VBLENDVPD Y8, x, least, least \
	VBLENDVPD Y9, x, most, most   \
	VPXOR     Y14, x, Y8          \
	VPSRLQ    $32, Y8, Y8         \
	VPAND     Y15, x, Y9          \
	VPADDQ    Y8, Y4, Y4          \
	VPADDQ    Y9, Y5, Y5

// func reduceInt64Rows(l *lanes[int64, int64], rows []int64)
TEXT ·reduceInt64Rows(SB), NOSPLIT, $0-32
	MOVQ l+0(FP), DI
	MOVQ rows_base+8(FP), SI
	MOVQ rows_len+16(FP), CX
	SEED_LANES
	VPCMPEQQ Y15, Y15, Y15
	VPSLLQ   $63, Y15, Y14
	VPSRLQ   $32, Y15, Y15

row:
	VMOVDQU (SI), Y6
	VMOVDQU 32(SI), Y7
	INT64_HALF(Y6, Y0, Y2)
	INT64_HALF(Y7, Y1, Y3)
	ADDQ    $64, SI
	SUBQ    $8, CX
	JG      row
	STORE_LANES
	RET

// VMINPS and its kin return the operand written first when the two are equal or one is NaN. That is
// the lane's own value, which so gives way only to one strictly beyond it.

// func reduceFloatRows(l *lanes[float32, float64], rows []int64)
TEXT ·reduceFloatRows(SB), NOSPLIT, $0-32
	MOVQ    l+0(FP), DI
	MOVQ    rows_base+8(FP), SI
	MOVQ    rows_len+16(FP), CX
	VMOVUPS (DI), Y0
	VMOVUPS 32(DI), Y2
	VPXOR   Y4, Y4, Y4
	VPXOR   Y5, Y5, Y5

row:
	// Pack the low halves of eight values, in order.
	VMOVUPS      (SI), Y6
	VSHUFPS      $0x88, 32(SI), Y6, Y6
	VPERMPD      $0xD8, Y6, Y6
	VMINPS       Y0, Y6, Y0
	VMAXPS       Y2, Y6, Y2
	VEXTRACTF128 $1, Y6, X7
	VCVTPS2PD    X6, Y6
	VCVTPS2PD    X7, Y7
	VADDPD       Y6, Y4, Y4
	VADDPD       Y7, Y5, Y5
	ADDQ         $64, SI
	SUBQ         $8, CX
	JG           row
	VMOVUPS      Y0, (DI)
	VMOVUPS      Y2, 32(DI)
	VMOVUPD      Y4, 64(DI)
	VMOVUPD      Y5, 96(DI)
	VZEROUPPER
	RET

// func reduceDoubleRows(l *lanes[float64, float64], rows []int64)
TEXT ·reduceDoubleRows(SB), NOSPLIT, $0-32
	MOVQ l+0(FP), DI
	MOVQ rows_base+8(FP), SI
	MOVQ rows_len+16(FP), CX
	SEED_LANES

row:
	VMOVUPD (SI), Y6
	VMOVUPD 32(SI), Y7
	VMINPD  Y0, Y6, Y0
	VMINPD  Y1, Y7, Y1
	VMAXPD  Y2, Y6, Y2
	VMAXPD  Y3, Y7, Y3
	VADDPD  Y6, Y4, Y4
	VADDPD  Y7, Y5, Y5
	ADDQ    $64, SI
	SUBQ    $8, CX
	JG      row
	STORE_LANES
	RET

// func ascendingRows(values []int64) int
TEXT ·ascendingRows(SB), NOSPLIT, $0-32
	MOVQ values_base+0(FP), SI
	MOVQ values_len+8(FP), CX
	DECQ CX
	XORQ AX, AX

row:
	VMOVDQU   8(SI)(AX*8), Y0
	VMOVDQU   40(SI)(AX*8), Y1
	VPCMPGTQ  (SI)(AX*8), Y0, Y0
	VPCMPGTQ  32(SI)(AX*8), Y1, Y1
	VPAND     Y1, Y0, Y0
	VMOVMSKPD Y0, DX
	CMPL      DX, $15
	JNE       done
	ADDQ      $8, AX
	CMPQ      AX, CX
	JL        row

done:
	VZEROUPPER
	MOVQ AX, ret+24(FP)
	RET
