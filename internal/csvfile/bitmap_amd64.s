//go:build !purego

#include "textflag.h"

DATA quoteAndLineEnds<>+0(SB)/4, $"\"\r\n\x00"
GLOBL quoteAndLineEnds<>(SB), RODATA|NOPTR, $4

// Sets a bit in the register for each byte of Y0 and Y1 that equals the one at the address.
#define MATCH(address, register) \
	VPBROADCASTB address, Y2 \
	VPCMPEQB     Y2, Y0, Y3 \
	VPCMPEQB     Y2, Y1, Y4 \
	VPMOVMSKB    Y3, register \
	VPMOVMSKB    Y4, DI \
	SHLQ         $32, DI \
	ORQ          DI, register

// func bitmapsByVectors(window *[64]byte, delimiter byte) (delimiters, quotes, lineEnds uint64)
TEXT ·bitmapsByVectors(SB), NOSPLIT, $0-40
	MOVQ    window+0(FP), SI
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	LEAQ    delimiter+8(FP), SI
	MATCH((SI), AX)
	LEAQ    quoteAndLineEnds<>(SB), SI
	MATCH((SI), BX)
	MATCH(1(SI), CX)
	MATCH(2(SI), DX)
	ORQ     DX, CX
	MOVQ    AX, delimiters+16(FP)
	MOVQ    BX, quotes+24(FP)
	MOVQ    CX, lineEnds+32(FP)
	VZEROUPPER
	RET
