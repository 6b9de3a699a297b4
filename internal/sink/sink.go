// Package sink is what the makers of chunks and the writers of files agree on. The sinks themselves are
// in the packages below it: a folder of TsFiles, and uploads in memory.
package sink

import (
	"tsload/internal/compression"
	"tsload/internal/fault"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// A Chunk is on its way to the file of a partition.
type Chunk struct {
	tsfile.EncodedChunk
	Device    tsfile.DeviceID
	Partition timerange.Range
}

// A Sink takes chunks. Those of one partition come device by device, and each time chunk is followed
// by its value chunks. A chunk's bytes are valid only during the call.
type Sink interface {
	Add(*Chunk) error
}

// StartsSegment reports whether the chunk has its own times, so that a new file can begin with it.
func (c *Chunk) StartsSegment() bool { return c.Role != tsfile.ValueColumn }

// CheckPartition fails if the chunk has a time outside its partition.
func (c *Chunk) CheckPartition() error {
	if !c.Partition.Covers(c.Stats.Times()) {
		return fault.Bug("a chunk from %d to %d was routed to %s", c.Stats.Start, c.Stats.End, c.Partition.Describe())
	}
	return nil
}

// A Buffer holds the chunks that one worker has made, until it is their turn for the sink.
type Buffer struct {
	Chunks []Chunk
	data   []byte
}

// Reset empties the buffer, and makes room for about that many bytes.
func (b *Buffer) Reset(size int64) {
	b.Chunks = b.Chunks[:0]
	b.data = b.data[:0]
	if int64(cap(b.data)) < size {
		// With room to spare, as the next use is likely to need a little more.
		b.data = make([]byte, 0, size*5/4)
	}
}

// Finish ends the writer's chunk, and appends it.
func (b *Buffer) Finish(w *tsfile.ChunkWriter, device tsfile.DeviceID, partition timerange.Range) {
	chunk := Chunk{Device: device, Partition: partition}
	chunk.EncodedChunk, b.data = w.Finish(b.data)
	b.Chunks = append(b.Chunks, chunk)
}

// Size returns the bytes of the chunks.
func (b *Buffer) Size() int64 { return int64(len(b.data)) }

// A Target says what the reader of a sink's files can read.
type Target struct {
	// Name is for messages, and "" for a server.
	Name  string
	Reads func(tsfile.Format) bool
	// ReadsOnlyV3 has tree devices written in that version, whichever they are stored in.
	ReadsOnlyV3 bool
	// ReadsFloatOverflow is about scaled floats; see repair.HasFloatOverflow.
	ReadsFloatOverflow bool
	// Adapt returns a table file's metadata as the reader takes it, and what that changed.
	Adapt func(tsfile.Metadata) (tsfile.Metadata, []string)
}

// Common returns the format to use instead of one that the target cannot read.
func (t *Target) Common(f tsfile.Format) tsfile.Format {
	f.Encoding = f.Type.CommonEncoding()
	if !t.Reads(f) {
		f.Compression = compression.LZ4
	}
	return f
}
