package tsfile

import (
	"tsload/internal/compression"
	"tsload/internal/encoding"
)

// MayBeFromLibrary012 reports whether a program could have written the file with Apache's Java library 0.12.
// No file names its writer, so this rules out those that show a server or a later release. It works until Shed.
func (f *File) MayBeFromLibrary012() bool {
	if f.Version != V3 || f.flushed {
		return false
	}
	series := map[uint64]struct{}{}
	for i := range f.scanned {
		if !f.scanned[i].existedIn012() {
			return false
		}
		series[f.scanned[i].series] = struct{}{}
	}
	return !f.hasBloomSizedByChunks(len(f.scanned), len(series)) || f.scannedInPart
}

// hasBloomSizedByChunks shows a later release, since 0.12 sizes the bloom filter by the number of series.
func (f *File) hasBloomSizedByChunks(chunks, series int) bool {
	return f.bloom.size == bloomSize(chunks) && f.bloom.size != bloomSize(series)
}

func (f Format) existedIn012() bool {
	return f.Role == NonAligned && f.Type <= Text && f.Compression <= compression.LZ4 &&
		f.Encoding <= encoding.Gorilla && f.Encoding != encoding.Dictionary
}
