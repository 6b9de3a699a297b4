package salvage

import (
	"bytes"
	"math"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/tsfile"
)

// findZeros finds the zeros that end the file. A power cut leaves them in place of any bytes that had
// not reached the disk, from any offset on.
func (s *scanner) findZeros() error {
	block := make([]byte, min(64<<10, s.file.Size))
	for s.zerosFrom = s.file.Size; s.zerosFrom > 0; {
		tail := block[:min(int64(len(block)), s.zerosFrom)]
		if err := s.file.ReadFull(tail, s.zerosFrom-int64(len(tail))); err != nil {
			return err
		}
		kept := len(bytes.TrimRight(tail, "\x00"))
		s.zerosFrom -= int64(len(tail) - kept)
		if kept > 0 {
			break
		}
	}
	return nil
}

// mayBeZeroed reports whether a chunk that decodes could have held something else before its end was
// zeroed. Zeros often decode, so only a check that they would have failed rules that out.
func (s *scanner) mayBeZeroed(chunk *tsfile.Chunk) (bool, error) {
	switch {
	case s.zerosFrom >= chunk.End():
		return false, nil
	case chunk.Type == tsfile.Boolean && s.zerosFrom < chunk.DataStart():
		// A zeroed header reads as an all-null BOOLEAN chunk, which would supersede the rest of its series.
		return true, nil
	}
	// Empty pages do not count: a zeroed page reads as more of them than the time chunk allows.
	var last tsfile.PageHeader
	for page, err := range s.file.PageHeaders(&chunk.Place) {
		if err != nil {
			return false, err
		}
		if !page.IsEmpty() {
			last = page
			last.Stats = page.Stats.Clone()
		}
	}
	return s.zerosFrom < last.End && !endIsChecked(chunk, last.Stats, last.End-s.zerosFrom), nil
}

// endIsChecked reports whether decoding confirms the zeros that end a chunk's last page, which has these statistics.
func endIsChecked(c *tsfile.Chunk, page tsfile.Statistics, zeros int64) bool {
	switch {
	case c.Compression == compression.Gzip:
		return true // it ends in a checksum
	case c.Stats.Count == 0 || !c.OnePage && page.Count == 0:
		return false // a zeroed bitmap leaves no values to check
	case c.Encoding == encoding.Gorilla || c.Encoding == encoding.Chimp:
		return !mayHoldEndValue(c.Stats.Summary(c.Type)) // it ends in a known value
	case c.OnePage || c.Codec().Lossy() || c.Encoding == encoding.Dictionary:
		return false
	case c.Type == tsfile.Vector || c.Type == tsfile.Boolean:
		return true // zeros would lower the last time, or the count of trues
	}
	// Statistics give the last value, and zeros cannot reach an earlier one without making it zero.
	last := page.Summary(c.Type).Last
	if !last.Equal(tsfile.Value{}) {
		return !math.IsNaN(c.Type.Number(last))
	}
	endsInLiterals := c.Compression == compression.Uncompressed || c.Compression == compression.LZ4
	return c.Encoding == encoding.Plain && endsInLiterals && zeros <= plainZeroSize[c.Type]
}

// mayHoldEndValue matters because in GORILLA and CHIMP zeros repeat an earlier value.
func mayHoldEndValue(m tsfile.Summary) bool {
	return math.IsNaN(m.Sum) || !m.Type.IsFloat() && (m.Min.Bits == math.MinInt32 || m.Min.Bits == math.MinInt64)
}

// plainZeroSize is the bytes that PLAIN takes for a zero, for the types whose statistics have a last value.
var plainZeroSize = map[tsfile.DataType]int64{tsfile.Int32: 1, tsfile.Date: 1, tsfile.Text: 1, tsfile.String: 1, tsfile.Float: 4, tsfile.Int64: 8, tsfile.Timestamp: 8, tsfile.Double: 8}
