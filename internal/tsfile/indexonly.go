package tsfile

import (
	"cmp"
	"context"
)

// IsIndexOnly reports whether the data area has not been scanned, so that no page can be read.
func (f *File) IsIndexOnly() bool {
	if f.base != nil {
		return f.base.indexOnly
	}
	return f.indexOnly
}

// IndexSuffices reports whether a file that has not been scanned tells all of its times and its schema. It does not if the
// Java library 0.12 may have written it, unless it is known to be inOrder, or if a column of a table has its format only in its chunks.
func (f *File) IndexSuffices(ctx context.Context, inOrder bool) (bool, error) {
	if f.Version == V3 {
		if inOrder {
			return true, nil
		}
		return f.indexRulesOut012(ctx)
	}
	for i := range f.DeviceCount() {
		if !f.IsTable(f.DeviceIDAt(i)) {
			continue
		}
		d, err := f.readStoredDevice(i)
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return false, err
		}
		if d.Schema() == nil || !d.Schema().Fits(d) {
			return false, nil
		}
	}
	return true, nil
}

// indexRulesOut012 looks for the signs that MayBeFromLibrary012 does, in the index and at the end of the data area.
func (f *File) indexRulesOut012(ctx context.Context) (bool, error) {
	var series, chunks int
	var last listedPlace
	for d, err := range f.StoredDevices() {
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return false, err
		}
		for _, s := range d.Series {
			if s.Role != NonAligned || s.Type > Text {
				return true, nil
			}
			series++
			chunks += len(s.Chunks)
			offset := s.Chunks[len(s.Chunks)-1].Offset
			if offset > last.offset {
				last = listedPlace{offset, &d.ID}
			}
		}
	}
	if chunks == 0 || f.hasBloomSizedByChunks(chunks, series) {
		return true, nil
	}
	return f.endsInFlush(last), nil
}

// endsInFlush reports whether an operation index range follows a chunk. Damage is left for a scan to find.
func (f *File) endsInFlush(last listedPlace) bool {
	if last.offset < int64(HeadSize) || last.offset >= f.dataEnd {
		return false
	}
	for r, err := range f.RecordsFrom(last.offset, *last.device) {
		if err != nil {
			return false
		}
		if r.Kind == OperationRecord {
			return true
		}
	}
	return false
}
