//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// These shuffle 16 bytes into the four that start at each of the first eight positions.
DATA windows<>+0(SB)/8, $0x0403020103020100
DATA windows<>+8(SB)/8, $0x0605040305040302
DATA windows<>+16(SB)/8, $0x0807060507060504
DATA windows<>+24(SB)/8, $0x0a09080709080706
GLOBL windows<>(SB), RODATA|NOPTR, $32

// RECORD swaps position SI+i into the table, and leaves the position that it replaces in DX.
#define RECORD(i) \
	MOVQ    i(R8)(SI*1), AX                  \
	IMULQ   R9, AX                           \
	SHRQ    CX, AX                           \
	MOVWLZX (R10)(AX*2), DX                  \
	LEAL    i(SI), BX                        \
	MOVW    BX, (R10)(AX*2)                  \
	MOVW    DX, (lz4Matcher_earlier+2*i)(DI)

// func probeAVX2(m *lz4Matcher, base, count int, hashShift uint) uint64
TEXT ·probeAVX2(SB), NOSPLIT, $0-40
	MOVQ    m+0(FP), DI
	MOVQ    base+8(FP), SI
	MOVQ    count+16(FP), R11
	MOVQ    hashShift+24(FP), CX
	LEAQ    lz4Matcher_segment(DI), R8
	LEAQ    lz4Matcher_latest(DI), R10
	MOVQ    $const_hashMultiplier, R9
	VMOVDQU windows<>(SB), Y3
	ADDQ    SI, R11
	XORL    R12, R12

loop:
	// Y0 gathers the four bytes at each earlier position.
	RECORD(0)
	VMOVD          (R8)(DX*1), X0
	RECORD(1)
	VPINSRD        $1, (R8)(DX*1), X0, X0
	RECORD(2)
	VPINSRD        $2, (R8)(DX*1), X0, X0
	RECORD(3)
	VPINSRD        $3, (R8)(DX*1), X0, X0
	RECORD(4)
	VMOVD          (R8)(DX*1), X1
	RECORD(5)
	VPINSRD        $1, (R8)(DX*1), X1, X1
	RECORD(6)
	VPINSRD        $2, (R8)(DX*1), X1, X1
	RECORD(7)
	VPINSRD        $3, (R8)(DX*1), X1, X1
	VINSERTI128    $1, X1, Y0, Y0
	VBROADCASTI128 (R8)(SI*1), Y1
	VPSHUFB        Y3, Y1, Y1
	VPCMPEQD       Y0, Y1, Y0
	VMOVMSKPS      Y0, AX
	ORQ            AX, R12
	RORQ           $8, R12
	ADDQ           $16, DI
	ADDQ           $8, SI
	CMPQ           SI, R11
	JLT            loop

	MOVQ count+16(FP), CX
	ROLQ CX, R12
	MOVQ R12, ret+32(FP)
	VZEROUPPER
	RET
