package backfill

import "tsload/internal/pipeline"

// limits divide the work.
type limits struct {
	// blockSize is the text that a worker takes at a time. It begins another run once it has runSize bytes of records.
	blockSize, runSize int
	// pagesSize is about how much a worker holds of the pages of Parquet.
	pagesSize int64
	// fanIn is how many runs are merged at once, and readAhead how much of each is read at a time.
	fanIn, readAhead int

	// The rest shapes the TsFiles, and so does not depend on memory or workers. A device's chunks end after as many
	// rows as IoTDB's do, or after that many bytes of records. Small devices share a batch of batchSize.
	chunkRows, chunkSize, batchSize int
}

func limitsFor(pool *pipeline.Pool) *limits {
	const readAhead = 32 << 10
	return &limits{
		blockSize: 2 << 20, runSize: 6 << 20, pagesSize: 12 << 20,
		fanIn: int(pool.Memory() / 6 / readAhead), readAhead: readAhead,
		chunkRows: 100_000, chunkSize: 10 << 20, batchSize: 1 << 20,
	}
}

// maxValueSize keeps a page within what readers take.
const maxValueSize = 64 << 20
