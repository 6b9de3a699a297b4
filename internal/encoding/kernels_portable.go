//go:build !amd64 || purego

package encoding

func shiftBytes(dst, src []byte, shift uint) { shiftBytesGo(dst, src, shift) }

func unpack(out []int64, src []byte, size uint) { unpackGo(out, src, size) }

func unpackDeltas(out []int64, src []byte, size uint, previous, step int64, w width) {
	unpackDeltasGo(out, src, size, previous, step, w)
}

func fill(out []int64, v int64) { fillGo(out, v) }

func divide(out, integers []int64, divisor float64, w width) { divideGo(out, integers, divisor, w) }

func readXORs(r *xorReader, out []int64, previous int64) int { return readXORsGo(r, out, previous) }
