//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func shiftBytesAVX2(dst, src *byte, length int, shift uint)
//
// There is no shift of bytes, so words are shifted and the bits that cross from one byte to the next masked away.
TEXT ·shiftBytesAVX2(SB), NOSPLIT, $0-32
	MOVQ         dst+0(FP), DI
	MOVQ         src+8(FP), SI
	MOVQ         length+16(FP), DX
	MOVQ         shift+24(FP), CX
	VMOVQ        CX, X4
	MOVL         $8, AX
	SUBL         CX, AX
	VMOVQ        AX, X5
	MOVL         $0xff, AX
	SHLL         CX, AX
	VMOVQ        AX, X6
	VPBROADCASTB X6, Y6        // the bits that a byte keeps of its own
	SUBQ         $32, DX       // the last step overlaps the one before
	XORL         AX, AX

loop:
	CMPQ    AX, DX
	CMOVQGT DX, AX
	VMOVDQU (SI)(AX*1), Y0
	VMOVDQU 1(SI)(AX*1), Y1
	VPSLLW  X4, Y0, Y0
	VPSRLW  X5, Y1, Y1
	VPAND   Y0, Y6, Y0
	VPANDN  Y1, Y6, Y1
	VPOR    Y0, Y1, Y0
	VMOVDQU Y0, (DI)(AX*1)
	LEAQ    32(AX), AX
	JLT     loop
	VZEROUPPER
	RET

// PREPARE_GROUPS sets up LOAD_GROUP from the field size in DX and the layout in AX.
#define PREPARE_GROUPS \
	VMOVDQU      groupLayout_shuffle(AX), Y8 \
	VMOVDQU      groupLayout_shift(AX), Y9   \
	MOVL         $32, AX                     \
	SUBL         DX, AX                      \
	VMOVD        AX, X10                     \
	VPBROADCASTD X10, Y10                    \
	MOVQ         DX, BX                      \
	SHRQ         $1, BX

// LOAD_GROUP puts the eight fields at SI into the 32-bit lanes of Y0 and moves SI past them.
#define LOAD_GROUP \
	VMOVDQU     (SI), X0               \
	VINSERTI128 $1, (SI)(BX*1), Y0, Y0 \
	VPSHUFB     Y8, Y0, Y0             \
	VPSLLVD     Y9, Y0, Y0             \
	VPSRLVD     Y10, Y0, Y0            \
	ADDQ        DX, SI

// SUM_HALVES turns each half of Y0 into the running sum of its four lanes.
#define SUM_HALVES \
	VPSLLDQ $4, Y0, Y1 \
	VPADDD  Y1, Y0, Y0 \
	VPSLLDQ $8, Y0, Y1 \
	VPADDD  Y1, Y0, Y0

// RAMP sets Y5 to one, two, three and four times the step in AX, and Y6 to four times it in every lane.
#define RAMP \
	VMOVQ        AX, X5         \
	VPBROADCASTQ X5, Y5         \
	VPSLLQ       $2, Y5, Y6     \
	VPSLLDQ      $8, Y5, Y1     \
	VPADDQ       Y1, Y5, Y5     \
	VPERMQ       $0x55, Y5, Y1  \
	VPADDQ       Y1, Y5, Y1     \
	VPBLENDD     $0xf0, Y1, Y5, Y5

// func unpackAVX2(out *int64, src *byte, groups int, size uint, layout *groupLayout)
TEXT ·unpackAVX2(SB), NOSPLIT, $0-40
	MOVQ out+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ groups+16(FP), CX
	MOVQ size+24(FP), DX
	MOVQ layout+32(FP), AX
	PREPARE_GROUPS

loop:
	LOAD_GROUP
	VEXTRACTI128 $1, Y0, X1
	VPMOVZXDQ    X0, Y0
	VPMOVZXDQ    X1, Y1
	VMOVDQU      Y0, (DI)
	VMOVDQU      Y1, 32(DI)
	ADDQ         $64, DI
	DECQ         CX
	JNZ          loop
	VZEROUPPER
	RET

// func unpackDeltasAVX2(out *int64, src *byte, groups int, size uint, layout *groupLayout, previous, step int64, w width)
TEXT ·unpackDeltasAVX2(SB), NOSPLIT, $0-64
	MOVQ out+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ groups+16(FP), CX
	MOVQ size+24(FP), DX
	MOVQ layout+32(FP), AX
	PREPARE_GROUPS
	MOVQ step+48(FP), AX
	MOVQ previous+40(FP), R8
	CMPQ w+56(FP), $32
	JEQ  narrow

	// Four fields add up within 32 bits. The step and the previous value, in Y7, join them after widening.
	RAMP
	VMOVQ        R8, X7
	VPBROADCASTQ X7, Y7

wideLoop:
	LOAD_GROUP
	SUM_HALVES
	VEXTRACTI128 $1, Y0, X1
	VPMOVZXDQ    X0, Y0
	VPMOVZXDQ    X1, Y1
	VPADDQ       Y5, Y0, Y0
	VPADDQ       Y5, Y1, Y1
	VPERMQ       $0xff, Y0, Y2
	VPERMQ       $0xff, Y1, Y3
	VPADDQ       Y7, Y0, Y0
	VPADDQ       Y2, Y7, Y7
	VPADDQ       Y7, Y1, Y1
	VPADDQ       Y3, Y7, Y7
	VMOVDQU      Y0, (DI)
	VMOVDQU      Y1, 32(DI)
	ADDQ         $64, DI
	DECQ         CX
	JNZ          wideLoop
	VZEROUPPER
	RET

narrow:
	// Everything wraps at 32 bits, so widening comes last.
	VMOVD        AX, X5
	VPBROADCASTD X5, Y5
	VMOVD        R8, X7
	VPBROADCASTD X7, X7

narrowLoop:
	LOAD_GROUP
	VPADDD       Y5, Y0, Y0
	SUM_HALVES
	VEXTRACTI128 $1, Y0, X1
	VPSHUFD      $0xff, X0, X2
	VPSHUFD      $0xff, X1, X3
	VPADDD       X7, X0, X0
	VPADDD       X2, X7, X7
	VPADDD       X7, X1, X1
	VPADDD       X3, X7, X7
	VPMOVSXDQ    X0, Y0
	VPMOVSXDQ    X1, Y1
	VMOVDQU      Y0, (DI)
	VMOVDQU      Y1, 32(DI)
	ADDQ         $64, DI
	DECQ         CX
	JNZ          narrowLoop
	VZEROUPPER
	RET

// func progressionAVX2(out *int64, groups int, previous, step int64)
TEXT ·progressionAVX2(SB), NOSPLIT, $0-32
	MOVQ         out+0(FP), DI
	MOVQ         groups+8(FP), CX
	MOVQ         step+24(FP), AX
	RAMP
	VPBROADCASTQ previous+16(FP), Y0
	VPADDQ       Y5, Y0, Y0

loop:
	VMOVDQU Y0, (DI)
	VPADDQ  Y6, Y0, Y0
	VMOVDQU Y0, 32(DI)
	VPADDQ  Y6, Y0, Y0
	ADDQ    $64, DI
	DECQ    CX
	JNZ     loop
	VZEROUPPER
	RET

// func divideAVX2(out, integers *int64, count int, divisor float64, w width) int
//
// AVX2 cannot convert 64-bit integers. But adding a small one to the bits of 1.5 * 2^52 adds it to that float, exactly.
TEXT ·divideAVX2(SB), NOSPLIT, $0-48
	MOVQ         out+0(FP), DI
	MOVQ         integers+8(FP), SI
	MOVQ         count+16(FP), CX
	VBROADCASTSD divisor+24(FP), Y4
	MOVQ         w+32(FP), DX
	MOVQ         $0x4338000000000000, AX
	VMOVQ        AX, X5
	VPBROADCASTQ X5, Y5
	VPCMPEQQ     Y6, Y6, Y6
	VPSLLQ       $52, Y6, Y6             // sign and exponent
	XORL         AX, AX

loop:
	VPADDQ     (SI)(AX*8), Y5, Y0
	VPXOR      Y5, Y0, Y1
	VPTEST     Y6, Y1
	JNZ        done
	VSUBPD     Y5, Y0, Y0
	VDIVPD     Y4, Y0, Y0
	CMPQ       DX, $32
	JNE        store
	VCVTPD2PSY Y0, X0
	VPMOVSXDQ  X0, Y0

store:
	VMOVDQU Y0, (DI)(AX*8)
	ADDQ    $4, AX
	CMPQ    AX, CX
	JLT     loop

done:
	MOVQ AX, ret+40(FP)
	VZEROUPPER
	RET

#define BYTES  SI
#define POS    BX  // in bits
#define OUT    DI
#define HEAD   AX  // the bits at POS, at least 50 of them
#define ZEROS  CX  // the 0 codes at POS
#define CODE   DX  // the bits after those
#define VALUE  R8  // in the high W bits
#define LEAD   R9
#define STRIDE R10 // the length of a 10 code
#define MASK   R11 // as many high bits as the window has
#define SPARE  R12 // 64 - W
#define TRAP   R13 // the bit of CODE that needs a new window: the second, or while there is none, the first

// LOAD_BITS sets dst to at least 57 bits from bit pos on. It overwrites R15.
#define LOAD_BITS(pos, dst) \
	MOVQ   pos, R15            \
	SHRQ   $3, R15             \
	MOVBEQ (BYTES)(R15*1), dst \
	MOVL   pos, R15            \
	ANDL   $7, R15             \
	SHLXQ  R15, dst, dst

// STORE_EIGHT writes VALUE, sign-extended, eight times from OUT on.
#define STORE_EIGHT \
	SARXQ        SPARE, VALUE, R15 \
	VMOVQ        R15, X0           \
	VPBROADCASTQ X0, Y0            \
	VMOVDQU      Y0, (OUT)         \
	VMOVDQU      Y0, 32(OUT)

// SET_WINDOW derives STRIDE and MASK from the length in R14.
#define SET_WINDOW \
	LEAQ  2(R14), STRIDE \
	NEGQ  R14            \
	MOVQ  $-1, MASK      \
	SHLXQ R14, MASK, MASK

// func readXORsAVX2(r *xorReader, out *int64, count int, previous int64, limit uint) int
//
// One step takes up to seven 0 codes and the 10 code after them, so that no branch depends on whether a value repeats.
// Every value is stored eight times, which is all that the 0 codes after it need.
TEXT ·readXORsAVX2(SB), NOSPLIT, $8-48
	MOVQ  r+0(FP), AX
	MOVQ  (xorReader_bitReader+bitReader_data)(AX), BYTES
	MOVQ  (xorReader_bitReader+bitReader_pos)(AX), POS
	MOVQ  (xorReader_window+xorWindow_lead)(AX), LEAD
	MOVQ  (xorReader_window+xorWindow_length)(AX), R14
	MOVQ  $64, SPARE
	SUBQ  xorReader_width(AX), SPARE
	MOVQ  $(1<<62), TRAP
	LEAQ  (TRAP)(TRAP*1), DX
	TESTQ R14, R14
	CMOVQEQ DX, TRAP
	SET_WINDOW
	MOVQ  out+8(FP), OUT
	MOVQ  count+16(FP), DX
	LEAQ  (OUT)(DX*8), DX
	MOVQ  DX, end-8(SP)
	SHLXQ SPARE, previous+24(FP), VALUE

reload:
	CMPQ POS, limit+32(FP)
	JAE  done
	LOAD_BITS(POS, HEAD)
	STORE_EIGHT

	PCALIGN $32

step:
	LZCNTQ HEAD, ZEROS
	CMPL   ZEROS, $7
	JA     manyZeros
	LEAQ   (OUT)(ZEROS*8), R14
	CMPQ   R14, end-8(SP)
	JAE    onlyZeros
	MOVQ   R14, OUT
	SHLXQ  ZEROS, HEAD, CODE
	TESTQ  TRAP, CODE
	JNZ    newWindow

field:
	// The next load does not wait for ZEROS: it starts that many bits early, and is shifted afterwards.
	ADDQ  STRIDE, POS
	LOAD_BITS(POS, HEAD)
	SHLXQ ZEROS, HEAD, HEAD
	ADDQ  ZEROS, POS
	SHLQ  $2, CODE
	CMPL  STRIDE, $43
	JBE   apply

	// CODE may lack the end of a longer field.
	LEAQ 34(POS), R14
	SUBQ STRIDE, R14
	LOAD_BITS(R14, CX)
	SHRQ $32, CX
	ORQ  CX, CODE

apply:
	ANDQ  MASK, CODE
	SHRXQ LEAD, CODE, CODE
	XORQ  CODE, VALUE
	STORE_EIGHT
	ADDQ  $8, OUT
	CMPQ  POS, limit+32(FP)
	JB    step

done:
	MOVQ r+0(FP), AX
	MOVQ POS, (xorReader_bitReader+bitReader_pos)(AX)
	MOVQ LEAD, (xorReader_window+xorWindow_lead)(AX)
	SUBQ $2, STRIDE
	MOVQ STRIDE, (xorReader_window+xorWindow_length)(AX)
	SUBQ out+8(FP), OUT
	SHRQ $3, OUT
	MOVQ OUT, ret+40(FP)
	VZEROUPPER
	RET

manyZeros:
	LEAQ 56(OUT), R14
	CMPQ R14, end-8(SP)
	JAE  onlyZeros
	MOVQ R14, OUT
	ADDQ $7, POS
	JMP  reload

onlyZeros:
	MOVQ end-8(SP), R14
	SUBQ OUT, R14
	ADDQ R14, OUT
	SHRQ $3, R14
	ADDQ R14, POS
	JMP  done

newWindow:
	ADDQ  ZEROS, POS
	SHLQ  $2, CODE
	JCC   done             // a 10 code before any window
	MOVQ  SPARE, CX
	SHRL  $5, CX
	ADDL  $58, CX          // 64 less the size of a field
	MOVL  $64, R15
	SUBL  CX, R15          // the size of a field
	SHRXQ CX, CODE, AX     // lead
	SHLXQ R15, CODE, CODE
	SHRXQ CX, CODE, R14
	INCL  R14              // length
	LEAQ  (AX)(R14*1), CX
	ADDQ  SPARE, CX
	CMPL  CX, $64
	JA    done
	MOVQ  AX, LEAD
	SET_WINDOW
	MOVQ  $(1<<62), TRAP

	// What remains looks like a 10 code that starts two bits before the field.
	LEAQ (POS)(R15*2), POS
	LOAD_BITS(POS, CODE)
	XORL ZEROS, ZEROS
	JMP  field
