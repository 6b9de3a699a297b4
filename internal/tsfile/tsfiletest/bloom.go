package tsfiletest

import (
	"encoding/binary"
	"math/bits"
)

// BloomHash is the hash of Apache's bloom filter, step by step.
func BloomHash(key string, seed uint64) int32 {
	const c1, c2 = 0x87C37B91114253D5, 0x4CF5AD432745937F
	mixA := func(x uint64) uint64 { return bits.RotateLeft64(x*c1, 31) * c2 }
	mixB := func(y uint64) uint64 { return bits.RotateLeft64(y*c2, 33) * c1 }
	finish := func(z uint64) uint64 {
		z ^= z >> 33
		z *= 0xFF51AFD7ED558CCD
		z ^= z >> 33
		z *= 0xC4CEB9FE1A85EC53
		return z ^ z>>33
	}
	a, b, rest := seed, seed, []byte(key)
	for ; len(rest) >= 16; rest = rest[16:] {
		a = (bits.RotateLeft64(a^mixA(binary.LittleEndian.Uint64(rest)), 27)+b)*5 + 0x52DCE729
		b = (bits.RotateLeft64(b^mixB(binary.LittleEndian.Uint64(rest[8:])), 31)+a)*5 + 0x38495AB5
	}
	var x, y uint64
	for i, c := range rest {
		signed := uint64(int8(c)) << (8 * (i % 8))
		if i < 8 {
			x ^= signed
		} else {
			y ^= signed
		}
	}
	a ^= mixA(x) ^ uint64(len(key))
	b ^= mixB(y) ^ uint64(len(key))
	a += b
	b += a
	a, b = finish(a), finish(b)
	a += b
	b += a
	return int32(a + b)
}
