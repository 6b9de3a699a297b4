//go:build !purego

package compression

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2

// probe stays in bounds by construction: segment has room for a batch at any uint16, and the shift is held to what
// leaves an index of latest.
func (m *lz4Matcher) probe(base uint16, count int, hashShift uint) uint64 {
	if !hasAVX2 {
		return m.probeGo(base, count, hashShift)
	}
	return probeAVX2(m, int(base), min(count, batchSize), max(hashShift, 64-maxHashBits))
}

//go:noescape
func probeAVX2(m *lz4Matcher, base, count int, hashShift uint) uint64
