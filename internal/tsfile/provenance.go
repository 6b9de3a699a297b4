package tsfile

import (
	"slices"

	"tsload/internal/compression"
	"tsload/internal/encoding"
)

// MayBeFromLibrary012 reports whether a program could have written the file with Apache's Java library 0.12.
// No file names its writer, so this rules out those that show a server or a later release. It works until Shed.
func (f *File) MayBeFromLibrary012() bool {
	if f.Version != V3 || f.flushed || f.scanned == nil {
		return false
	}
	var series []uint64
	for i := range f.scanned.Len() {
		chunk := f.scanned.Get(i)
		if !chunk.existedIn012() {
			return false
		}
		series = append(series, chunk.series)
	}
	slices.Sort(series)
	return !f.hasBloomSizedByChunks(f.scanned.Len(), len(slices.Compact(series))) || f.scannedInPart
}

// hasBloomSizedByChunks shows a later release, since 0.12 sizes the bloom filter by the number of series.
func (f *File) hasBloomSizedByChunks(chunks, series int) bool {
	return f.bloom.size == bloomSize(chunks) && f.bloom.size != bloomSize(series)
}

func (f Format) existedIn012() bool {
	return f.Role == NonAligned && f.Type <= Text && f.Compression <= compression.LZ4 &&
		f.Encoding <= encoding.Gorilla && f.Encoding != encoding.Dictionary
}
