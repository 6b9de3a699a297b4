package backfill

import (
	"iter"
	"sync"

	"tsload/internal/sink"
)

// A batch is sorted records that one worker encodes alone: of several small devices, or one chunk's worth of a large one.
type batch struct {
	records []byte
	// longTexts is the size of those texts that are a large part of their page.
	longTexts int

	// The rest is what came of them.
	chunks sink.Buffer
	tally
	// overwritten counts the values that a later row has replaced, and conflicting those of them that differed from it.
	overwritten, conflicting int64
}

var batches = sync.Pool{New: func() any { return new(batch) }}

// Cost makes it a pipeline.Job. The statistics of a page repeat up to four of its texts.
func (b *batch) Cost() int64 { return int64(len(b.records) + 4*b.longTexts) }

func (b *batch) add(r record) {
	const longText = 16 << 10
	b.records = append(b.records, r...)
	if len(r) >= longText {
		b.longTexts += r.textsFrom(longText)
	}
}

func newBatch() *batch {
	b := batches.Get().(*batch)
	*b = batch{records: b.records[:0], chunks: b.chunks}
	return b
}

// batchesOf never parts the records of one device and time.
func batchesOf(m *merger, limits *limits) iter.Seq2[*batch, error] {
	return func(yield func(*batch, error) bool) {
		b := newBatch()
		var last sortKey
		// These are about the device in hand.
		deviceStart, deviceRows := 0, 0
		for {
			r, err := m.next()
			if err != nil {
				yield(nil, err)
				return
			}
			if r == nil {
				yield(b, nil)
				return
			}
			key := r.key()
			isNewDevice, isNewRow := key.device != last.device, key != last
			isChunkFull := deviceRows >= limits.chunkRows || len(b.records)-deviceStart >= limits.chunkSize
			if isNewDevice && len(b.records) >= limits.batchSize || isNewRow && isChunkFull {
				if !yield(b, nil) {
					return
				}
				b = newBatch()
			}
			if isNewDevice || len(b.records) == 0 {
				deviceStart, deviceRows = len(b.records), 0
			}
			if isNewRow || deviceRows == 0 {
				deviceRows++
			}
			b.add(r)
			last = key
		}
	}
}
