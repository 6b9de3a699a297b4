package tsfile

// Encoded opens a chunk that is in memory and in no file yet, as Column opens a span. The chunk's bytes
// must stay valid for as long as the column is.
func (r *Reader) Encoded(id DeviceID, chunk *EncodedChunk) (*Column, error) {
	c := &r.column
	if chunk.Role == TimeColumn {
		c = &r.time
		defer func() { r.forgetRows(len(r.time.Pages)) }()
	}
	in := cursor{data: chunk.Bytes}
	stored := &Chunk{Stats: chunk.Stats}
	stored.ChunkHeader, _ = in.chunkHeader()
	if in.err != nil {
		return nil, in.err
	}
	series := &Series{Name: chunk.Measurement, Type: chunk.Type, Role: chunk.Role}
	span := Span{Device: &Device{ID: id, file: new(File)}, Series: series, Chunk: stored, Stats: chunk.Stats}
	*c = Column{Span: span, Format: stored.Format, Pages: c.Pages[:0]}
	return c, c.readPages(chunk.Bytes[in.at:])
}
