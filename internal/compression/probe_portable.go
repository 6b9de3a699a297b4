//go:build !amd64 || purego

package compression

func (m *lz4Matcher) probe(base uint16, count int, hashShift uint) uint64 {
	return m.probeGo(base, count, hashShift)
}
