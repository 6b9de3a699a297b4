package recovery

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/sink"
	"tsload/internal/tsfile"
)

// A fileWriter writes the files one after another to the result's scratch, from their batches in order.
type fileWriter struct {
	*recovery
	// current is the file that is being written from the offset start on, or nil.
	current   *output
	start     int64
	out       *bufio.Writer
	file      *tsfile.Writer
	hasChunks bool
	tables    tableSchemas
	spilled   []byte
}

func (w *fileWriter) add(ctx context.Context, b *batch) error {
	if b.output != w.current {
		if err := w.seal(ctx); err != nil {
			return err
		}
		w.begin(b.output, b.size)
	}
	out := w.current
	out.AssumedPrecision = out.AssumedPrecision || b.assumedPrecision
	if b.conflict != nil && out.Salvaged == nil {
		out.Salvaged = b.conflict
		w.warnOfSalvage(b.conflict, "the points of the later type are lost")
	}
	if b.fault != nil {
		out.fail(b.fault)
	}
	if conflict := w.tables.merge(b.tables, out); conflict != nil {
		out.fail(conflict)
	}
	if out.hasFailed() {
		return nil
	}
	return w.settle(w.writeBatch(ctx, b))
}

// settle keeps an error that concerns only the current file as its fault.
func (w *fileWriter) settle(err error) error {
	e, isFault := errors.AsType[*fault.Error](err)
	if !isFault || e.Code.Class() != fault.Data {
		return err
	}
	if e.File == "" {
		e.File = w.current.path()
	}
	w.current.fail(e)
	return nil
}

func (w *fileWriter) begin(out *output, firstBatch int64) {
	size := int(min(firstBatch, writeSize))
	if w.out == nil || w.out.Size() < size {
		w.out = bufio.NewWriterSize(w.result.outputs, size)
	}
	w.current = out
	w.start = w.result.outputs.Reserve(0).At
	w.file = tsfile.NewWriter(w.out, out.version)
	w.hasChunks = false
	w.tables = nil
}

func (w *fileWriter) writeBatch(ctx context.Context, b *batch) error {
	for _, s := range b.spilled {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		w.spilled = slices.Grow(w.spilled[:0], int(s.Size))[:s.Size]
		if _, err := w.spills.ReadAt(w.spilled, s.At); err != nil {
			return err
		}
		s.Discard()
		rest := w.spilled
		for i, size := range s.sizes {
			s.chunks[i].Bytes, rest = rest[:size], rest[size:]
		}
		if err := w.writeChunks(s.chunks); err != nil {
			return err
		}
	}
	return w.writeChunks(b.buffer.Chunks)
}

func (w *fileWriter) writeChunks(chunks []sink.Chunk) error {
	for i := range chunks {
		w.hasChunks = true
		if err := w.file.WriteChunk(chunks[i].Device, &chunks[i].EncodedChunk); err != nil {
			return err
		}
	}
	if int64(w.file.LogSize()) < w.Memory/16 {
		return nil
	}
	return w.file.SpillLog(w.spills.Save)
}

// seal ends the current file, if there is one.
func (w *fileWriter) seal(ctx context.Context) error {
	out := w.current
	if out == nil || !w.hasChunks {
		return nil
	}
	if !out.hasFailed() {
		schemas, err := w.tables.finish(out)
		if err == nil {
			err = w.file.Seal(ctx, tsfile.Metadata{Schemas: schemas})
		}
		if err := w.settle(err); err != nil {
			return err
		}
	}
	if err := w.out.Flush(); err != nil {
		return err
	}
	if !out.hasFailed() {
		out.Data = io.NewSectionReader(w.result.outputs, w.start, w.result.outputs.Reserve(0).At-w.start)
	}
	return nil
}
