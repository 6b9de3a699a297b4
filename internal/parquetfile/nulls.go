package parquetfile

import (
	"math/bits"
	"slices"
)

// countOnes returns how many of the first n definition levels are 1, and checks that the others are 0.
func countOnes(levels []byte, n int) (ones int, err error) {
	d := rleDecoder{data: levels, width: 1}
	for n > 0 {
		run, err := d.take(n)
		if err != nil {
			return 0, err
		}
		n -= run.count
		if run.isPacked {
			ones += countBits(run.packed, run.count)
			continue
		}
		if run.value > 1 {
			return 0, damagef("a page has the definition level %d, which a flat column cannot have", run.value)
		}
		ones += run.count * int(run.value)
	}
	return ones, nil
}

// countBits returns how many of the first n bits are set.
func countBits(packed []byte, n int) (ones int) {
	for _, b := range packed[:n/8] {
		ones += bits.OnesCount8(b)
	}
	if n%8 > 0 {
		ones += bits.OnesCount8(packed[n/8] << (8 - n%8))
	}
	return ones
}

// readNulls fills dst from definition levels, and returns the number of nulls.
func readNulls(dst []bool, levels *rleDecoder) (nulls int, err error) {
	for len(dst) > 0 {
		run, err := levels.take(len(dst))
		if err != nil {
			return 0, err
		}
		part := dst[:run.count]
		dst = dst[run.count:]
		if !run.isPacked {
			fill(part, run.value == 0)
			nulls += run.count * int(1-run.value)
			continue
		}
		for i := range part {
			bit := uint(run.first + i)
			level := run.packed[bit/8] >> (bit % 8) & 1
			part[i] = level == 0
			nulls += int(1 - level)
		}
	}
	return nulls, nil
}

// spread moves values to their rows, and leaves zero in the rows that are null.
func spread[T any](values []T, null []bool) []T {
	if null == nil {
		return values
	}
	unplaced := len(values)
	cells := slices.Grow(values, len(null)-len(values))[:len(null)]
	var zero T
	for row := len(null) - 1; row >= unplaced; row-- {
		if null[row] {
			cells[row] = zero
			continue
		}
		unplaced--
		cells[row] = cells[unplaced]
	}
	return cells
}
