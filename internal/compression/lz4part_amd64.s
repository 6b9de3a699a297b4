//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func takeShortAVX2(r *shortRun)
TEXT ·takeShortAVX2(SB), NOSPLIT, $0-8
	MOVQ r+0(FP), R15
	MOVQ shortRun_compressed(R15), SI
	MOVQ shortRun_lastToken(R15), R8
	ADDQ SI, R8
	ADDQ shortRun_token(R15), SI       // the next token
	MOVQ shortRun_part(R15), R9
	MOVQ shortRun_dst(R15), DI
	ADDQ shortRun_size(R15), DI        // the end of the output
	MOVQ shortRun_at(R15), R10
	MOVQ shortRun_written(R15), R11

loop:
	CMPQ SI, R8
	JGT  done
	CMPQ R10, shortRun_lastAt(R15)
	JGT  done

	// AX counts the literals, and BX is the length field of the match.
	MOVBLZX (SI), BX
	MOVL    BX, AX
	SHRL    $4, AX
	ANDL    $15, BX
	CMPL    AX, $15
	JEQ     done
	CMPL    BX, $15
	JEQ     done

	// The match starts at R12, and DX is its distance. R13 counts the bytes before it that are not yet written.
	MOVWLZX 1(SI)(AX*1), DX
	LEAQ    (R10)(AX*1), R12
	MOVQ    R12, R13
	SUBQ    R11, R13
	LEAQ    4(R12)(BX*1), R14
	CMPQ    R13, $const_quickLiterals
	JHI     far
	LEAQ    3(SI)(AX*1), SI
	MOVQ    R14, R10

	// The token, and a byte that extends its count, which the literals overwrite if it is not needed.
	MOVL    $15, AX
	CMPL    R13, AX
	CMOVLCS R13, AX
	LEAQ    2(DI), CX
	SBBQ    $0, CX
	SHLL    $4, AX
	ORL     BX, AX
	MOVB    AX, (DI)
	LEAL    -15(R13), AX
	MOVB    AX, 1(DI)
	VMOVDQU (R9)(R11*1), Y0
	VMOVDQU 32(R9)(R11*1), Y1
	VMOVDQU Y0, (CX)
	VMOVDQU Y1, 32(CX)
	MOVW    DX, (CX)(R13*1)
	LEAQ    2(CX)(R13*1), CX

	// It is kept if it refers to the copy.
	SUBQ    DX, R12
	CMPQ    R12, shortRun_from(R15)
	CMOVQGE CX, DI
	CMOVQGE R14, R11
	JMP     loop

far:
	// Very many bytes wait to be written, or the sequence lies before the copy. Only a lost match can be passed here.
	SUBQ DX, R12
	CMPQ R12, shortRun_from(R15)
	JGE  done
	LEAQ 3(SI)(AX*1), SI
	MOVQ R14, R10
	JMP  loop

done:
	SUBQ shortRun_compressed(R15), SI
	MOVQ SI, shortRun_token(R15)
	SUBQ shortRun_dst(R15), DI
	MOVQ DI, shortRun_size(R15)
	MOVQ R10, shortRun_at(R15)
	MOVQ R11, shortRun_written(R15)
	VZEROUPPER
	RET
