package rows

import (
	"sort"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/reduce"
	"tsload/internal/sink"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// A page ends where IoTDB ends one: at this many rows, or once a column has this many bytes of text.
const (
	pageRows  = 10_000
	pageBytes = 64 << 10
)

// A Writer encodes rows into chunks: for each batch, one for each column in each partition. It refuses
// rows that would make a file wrong, as a bug of its caller.
//
// Reset comes first. Then for each device in index order: Begin, Write for each batch in time order, End.
type Writer struct {
	out     *sink.Buffer
	scheme  partition.Scheme
	version tsfile.Version

	device Device
	series map[string]*seriesState
	// batch counts the batches of the device, and lastRow is the time of its last aligned row.
	batch   int
	lastRow timerange.Range
	// batchTimes are those of the batch in hand, and chunks is how they are divided.
	batchTimes []int64
	chunks     []chunkRows

	chunk   tsfile.ChunkWriter
	coder   compression.Coder
	present tsfile.Bitmap
	times   []int64
	values  []int64
}

type seriesState struct {
	format tsfile.Format
	// written is the times of its batches so far, and batch the number of the last.
	written timerange.Range
	batch   int
}

// chunkRows are the rows that go to one partition, page by page.
type chunkRows struct {
	partition timerange.Range
	pages     []encoding.Range
}

// Reset directs the chunks to out, for files of a version.
func (w *Writer) Reset(out *sink.Buffer, scheme partition.Scheme, version tsfile.Version) {
	w.out = out
	w.scheme = scheme
	w.version = version
	w.device = Device{}
	w.chunk.Coder = &w.coder
}

// Begin starts a device.
func (w *Writer) Begin(d Device) error {
	switch {
	case d.ID.Compare(w.device.ID) <= 0:
		return fault.Bug("the rows of device %v come after those of %v", d.ID, w.device.ID)
	case w.version == tsfile.V3 && len(d.ID.Segments()) != 1:
		return fault.Bug("the id of device %v has segments, which V3 does not", d.ID)
	}
	w.device = d
	w.batch = 0
	w.lastRow = timerange.None
	w.batchTimes = nil
	w.chunks = nil
	w.series = make(map[string]*seriesState, len(d.Series))
	for _, s := range d.Series {
		if w.series[s.Name] != nil || s.Name == "" {
			return fault.Bug("device %v has the column %q twice, or with no name", d.ID, s.Name)
		}
		w.series[s.Name] = &seriesState{format: s.Format, written: timerange.None}
	}
	return nil
}

// Write takes a batch of at least one row.
func (w *Writer) Write(r *Rows) error {
	if !r.Continues {
		if err := w.beginBatch(r); err != nil {
			return err
		}
	}
	if !isSameSlice(r.Times, w.batchTimes) {
		return fault.Bug("further columns of device %v do not have the times of their batch", w.device.ID)
	}
	for i := range r.Columns {
		if err := w.checkColumn(&r.Columns[i], r.Times); err != nil {
			return err
		}
		if err := w.writeColumn(&r.Columns[i], r.Times); err != nil {
			return err
		}
	}
	return nil
}

func isSameSlice(a, b []int64) bool { return len(a) == len(b) && len(a) > 0 && &a[0] == &b[0] }

// End finishes the device.
func (w *Writer) End() { w.padBatch() }

func (w *Writer) beginBatch(r *Rows) error {
	if len(r.Times) == 0 || reduce.AscendingPrefix(r.Times) < len(r.Times) {
		return fault.Bug("the times of a batch of device %v do not rise", w.device.ID)
	}
	w.padBatch()
	w.batch++
	w.batchTimes = r.Times
	w.divide(r)
	if w.device.Time == nil {
		return nil
	}
	if !follows(timesOf(r.Times), w.lastRow) {
		return fault.Bug("a batch of device %v starts at time %d, before the last one ends", w.device.ID, r.Times[0])
	}
	w.lastRow = timesOf(r.Times)
	for _, chunk := range w.chunks {
		w.chunk.Reset(*w.device.Time, "")
		for _, page := range chunk.pages {
			if err := w.chunk.EncodePage(r.Times[page.From:page.To], nil, nil, nil); err != nil {
				return err
			}
		}
		w.out.Finish(&w.chunk, w.device.ID, chunk.partition)
	}
	return nil
}

func timesOf(times []int64) timerange.Range { return timerange.Of(times[0], times[len(times)-1]) }

func follows(times, before timerange.Range) bool { return before.IsEmpty() || times.Start > before.End }

// divide cuts the batch into partitions, and those into pages.
func (w *Writer) divide(r *Rows) {
	w.chunks = w.chunks[:0]
	for from := 0; from < len(r.Times); {
		chunk := chunkRows{partition: w.scheme.Of(r.Times[from])}
		end := sort.Search(len(r.Times), func(i int) bool { return r.Times[i] > chunk.partition.End })
		for from < end {
			page := encoding.Range{From: from, To: min(end, from+pageRows)}
			for i := range r.Columns {
				page.To = r.Columns[i].endOfPage(page)
			}
			chunk.pages = append(chunk.pages, page)
			from = page.To
		}
		w.chunks = append(w.chunks, chunk)
	}
}

// endOfPage returns where a page of at most these rows must end for the column's text.
func (c *Column) endOfPage(rows encoding.Range) int {
	if len(c.Data) < pageBytes {
		return rows.To
	}
	size := 0
	for row := rows.From; row < min(rows.To, len(c.Values)); row++ {
		if c.Present.Has(row) {
			size += len(c.At(row).Bytes)
		}
		if size >= pageBytes {
			return row + 1
		}
	}
	return rows.To
}

func (w *Writer) checkColumn(c *Column, times []int64) error {
	s := w.series[c.Name]
	switch {
	case s == nil:
		return fault.Bug("device %v was begun without its column %q", w.device.ID, c.Name)
	case c.Type != s.format.Type:
		return fault.Bug("%v.%s is %v, and is given %v values", w.device.ID, c.Name, s.format.Type, c.Type)
	case len(c.Values) != len(times):
		return fault.Bug("%v.%s does not have one cell for each row", w.device.ID, c.Name)
	case !follows(timesOf(times), s.written):
		return fault.Bug("%v.%s is given time %d after a later one", w.device.ID, c.Name, times[0])
	}
	s.written = timesOf(times)
	s.batch = w.batch
	return nil
}

func (w *Writer) writeColumn(c *Column, times []int64) error {
	aligned := w.device.Time != nil
	for _, chunk := range w.chunks {
		w.chunk.Reset(w.series[c.Name].format, c.Name)
		for _, page := range chunk.pages {
			if err := w.writePage(c, times, page); err != nil {
				return err
			}
		}
		if aligned || len(w.chunk.Pages()) > 0 {
			w.out.Finish(&w.chunk, w.device.ID, chunk.partition)
		}
	}
	return nil
}

func (w *Writer) writePage(c *Column, times []int64, page encoding.Range) error {
	times = times[page.From:page.To]
	values := c.Values[page.From:page.To]
	w.present = w.present[:0].Grown(len(times))
	w.present.Merge(0, c.Present, page.From, page.To)
	if w.present.Count(0, len(times)) < len(times) {
		w.values = w.present.Select(w.values[:0], values)
		values = w.values
	}
	switch {
	case w.device.Time != nil:
		return w.chunk.EncodePage(times, w.present, values, c.Data)
	case len(values) == 0:
		return nil
	case len(values) < len(times):
		// A series that is not aligned has no nulls, only fewer times.
		w.times = w.present.Select(w.times[:0], times)
		times = w.times
	}
	return w.chunk.EncodePage(times, nil, values, c.Data)
}

// padBatch gives the aligned columns that the batch did not bring their chunks of no pages, without
// which a reader would pair the later ones with the wrong times.
func (w *Writer) padBatch() {
	if w.device.Time == nil {
		return
	}
	for _, s := range w.device.Series {
		if w.series[s.Name].batch == w.batch {
			continue
		}
		for _, chunk := range w.chunks {
			w.chunk.Reset(s.Format, s.Name)
			w.out.Finish(&w.chunk, w.device.ID, chunk.partition)
		}
		w.series[s.Name].batch = w.batch
	}
}
