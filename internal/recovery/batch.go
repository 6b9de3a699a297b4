package recovery

import (
	"bufio"
	"context"
	"io"
	"iter"
	"sync"

	"tsload/internal/fault"
	"tsload/internal/pipeline"
	"tsload/internal/sink"
	"tsload/internal/spill"
)

const (
	// batchSize is the bytes of records at which a batch takes no further device.
	batchSize = 1 << 20
	// deviceWeight stands for the work of a device, beyond that of its records.
	deviceWeight = 512
)

// A batch is some devices of one file, which one builder does alone.
type batch struct {
	output  *output
	devices []batchDevice
	// parts have the devices' records. Those that are in no scratch are in records.
	parts []spill.Extent
	// records has the parts that the merge had to read anyway.
	records    []byte
	size, cost int64
	// passed is what can be discarded of the runs once this batch and those before it are built.
	passed []spill.Extent

	// The chunks are those of spilled, and then those of buffer.
	spilled []spilledChunks
	buffer  sink.Buffer
	tables  tableSchemas
	// fault ends the file, and conflict is a loss that a salvage accepts.
	fault, conflict  *fault.Error
	assumedPrecision bool
}

type batchDevice struct {
	key sortKey
	// end is where its parts end among the batch's.
	end int
}

// spilledChunks have their bytes in the spills, one after another.
type spilledChunks struct {
	spill.Extent
	chunks []sink.Chunk
	sizes  []int
}

// Cost is that of the loaded records and of the chunks that are not spilled.
func (b *batch) Cost() int64 { return b.cost }

// chunkLimit is how much of a batch's chunks stays in memory.
func (r *recovery) chunkLimit() int64 { return r.share / 10 }

var spareBatches = sync.Pool{New: func() any { return new(batch) }}

func newBatch(out *output) *batch {
	b := spareBatches.Get().(*batch)
	*b = batch{output: out, devices: b.devices[:0], parts: b.parts[:0], records: b.records[:0], buffer: b.buffer}
	b.buffer.Reset(0)
	return b
}

// buildFiles turns the runs into the result's files.
func (r *recovery) buildFiles(ctx context.Context) error {
	// Commits fail files while batches are listed, so this is settled beforehand.
	failed := make([]bool, len(r.outputs))
	for i, out := range r.outputs {
		failed[i] = out.hasFailed()
	}
	builders := newTeam(r.workers, func() *builder { return newBuilder(r) })
	work := func(b *batch) (_ *batch, err error) {
		builders.with(func(w *builder) { err = w.build(ctx, b) })
		return b, err
	}
	r.meter.beginBuilding(r.runs)
	files := fileWriter{recovery: r}
	commit := func(b *batch) error {
		defer spareBatches.Put(b)
		r.meter.built(b.passed)
		discardAll(b.passed)
		return files.add(ctx, b)
	}
	if err := pipeline.Run(ctx, r.Pool, r.batches(failed), work, commit); err != nil {
		return err
	}
	return files.seal(ctx)
}

// batches merges the runs.
func (r *recovery) batches(failed []bool) iter.Seq2[*batch, error] {
	return func(yield func(*batch, error) bool) {
		m, err := newMerger(r.runs)
		for err == nil && m.first() != nil {
			section := m.first()
			if failed[section.key.file()] {
				section.Skip(section.size)
				err = m.advance()
				continue
			}
			b := newBatch(r.outputs[section.key.file()])
			err = b.fill(m)
			b.passed, m.passed = m.passed, nil
			b.cost = 2*min(b.size, 2*batchSize) + min(b.size, r.chunkLimit())
			if err == nil && !yield(b, nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func (b *batch) fill(m *merger) error {
	for section := m.first(); section != nil && section.key.file() == b.output.number; section = m.first() {
		if len(b.devices) == 0 || b.devices[len(b.devices)-1].key != section.key {
			if b.size >= batchSize {
				break
			}
			b.devices = append(b.devices, batchDevice{key: section.key})
			b.size += deviceWeight
		}
		if err := b.addPart(section); err != nil {
			return err
		}
		b.devices[len(b.devices)-1].end = len(b.parts)
		if err := m.advance(); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) addPart(section *runReader) error {
	b.size += section.size
	if section.size > runBuffer/2 || len(b.records) > 2*batchSize {
		b.parts = append(b.parts, section.Skip(section.size))
		return nil
	}
	if err := section.Need(int(section.size)); err != nil {
		return err
	}
	b.parts = append(b.parts, spill.Extent{At: int64(len(b.records)), Size: section.size})
	b.records = append(b.records, section.Rest[:section.size]...)
	section.Skip(section.size)
	return nil
}

// spillChunks frees the buffer if it has grown large, as it does for a large device.
func (b *batch) spillChunks(spills *spill.Scratch, limit int64) error {
	if b.buffer.Size() < limit {
		return nil
	}
	var spilled spilledChunks
	var size int64
	for i := range b.buffer.Chunks {
		size += int64(len(b.buffer.Chunks[i].Bytes))
	}
	spilled.Extent = spills.Reserve(size)
	out := bufio.NewWriterSize(io.NewOffsetWriter(spills, spilled.At), int(min(size, writeSize)))
	for _, c := range b.buffer.Chunks {
		_, _ = out.Write(c.Bytes) // Flush has the error
		spilled.sizes = append(spilled.sizes, len(c.Bytes))
		c.Bytes, c.Stats = nil, c.Stats.Clone()
		spilled.chunks = append(spilled.chunks, c)
	}
	b.spilled = append(b.spilled, spilled)
	b.buffer.Reset(0)
	return out.Flush()
}
