package compat

import (
	"bytes"
	"context"
	"hash/maphash"
	"sync"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/tsfile"
)

// An EncodingWatch is for the first releases of 2.0, whose compaction decodes all chunks of an aligned column
// as the newest file has it encoded. That fails, or changes the older values without a word.
//
// It holds uploads against the encodings in which the server writes, since the server's own files take part too.
// It looks at the uploads and not at their sources, because repairs and merges can change an encoding.
type EncodingWatch struct {
	version string
	seed    maphash.Seed

	mutex sync.Mutex
	// written has the server's encoding for each tree column, by a hash of its path.
	written   map[uint64]string
	hasWarned bool
}

// WatchEncodings returns nil if the server does not have the fault.
func (p Profile) WatchEncodings() *EncodingWatch {
	if !p.mixesUpEncodings {
		return nil
	}
	return &EncodingWatch{version: p.version, seed: maphash.MakeSeed(), written: map[uint64]string{}}
}

// Check takes an upload once the server has it, and so has its series. It returns a warning for the first that
// is at risk, and nil for all others.
func (w *EncodingWatch) Check(ctx context.Context, conn *iotdb.Conn, upload []byte) (*fault.Error, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.hasWarned {
		return nil, nil
	}
	file, err := tsfile.Open(ctx, "an upload", bytes.NewReader(upload), int64(len(upload)))
	if err != nil {
		return nil, err
	}
	if err := w.askAboutNewColumns(ctx, conn, file); err != nil {
		return nil, err
	}
	for d, err := range file.Devices() {
		if err != nil {
			return nil, err
		}
		if warning := w.checkDevice(d); warning != nil {
			w.hasWarned = true
			return warning, nil
		}
	}
	return nil, nil
}

func (w *EncodingWatch) keyOf(path string) uint64 { return maphash.String(w.seed, path) }

func (w *EncodingWatch) askAboutNewColumns(ctx context.Context, conn *iotdb.Conn, file *tsfile.File) error {
	devices := map[string]bool{}
	for d, err := range file.Devices() {
		if err != nil {
			return err
		}
		if d.Table || !d.Aligned() {
			continue
		}
		for _, s := range d.Columns() {
			if w.written[w.keyOf(d.NameOf(&s))] == "" {
				devices[d.ID.String()] = true
			}
		}
	}
	for _, pattern := range patterns(devices) {
		err := conn.EachRow(ctx, iotdb.Tree, "show timeseries "+pattern+".*", []string{"Timeseries", "Encoding"}, func(row []string) error {
			w.written[w.keyOf(row[0])] = row[1]
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

const performerAdvice = "upgrade the server to 2.0.4 or later, or restart it with inner_seq_performer=fast; then run verify --server"

func (w *EncodingWatch) checkDevice(d *tsfile.Device) *fault.Error {
	if !d.Aligned() {
		return nil
	}
	for _, s := range d.Columns() {
		written := w.encodingOf(d, &s)
		for _, chunk := range s.Chunks {
			if chunk.Stats.Count > 0 && chunk.Encoding.String() != written {
				return fault.New(fault.Incompatible, "", "the column is sent as %v and the server has it as %s, and a compaction of IoTDB %s can change the values of such a column",
					chunk.Encoding, written, w.version).In(d.NameOf(&s)).Advise(performerAdvice)
			}
		}
	}
	return nil
}

// encodingOf returns that in which the server writes a column.
func (w *EncodingWatch) encodingOf(d *tsfile.Device, s *tsfile.Series) string {
	if d.Table {
		return defaultEncoding(s.Type).String()
	}
	key := w.keyOf(d.NameOf(s))
	// A dry run creates no series, which would take after its first chunk.
	if w.written[key] == "" {
		w.written[key] = s.Chunks[0].Encoding.String()
	}
	return w.written[key]
}

// defaultEncoding is what a server gives every field of a table, whatever the file says. SQL does not show it.
func defaultEncoding(t tsfile.DataType) encoding.Encoding {
	if t == tsfile.Boolean {
		return encoding.RLE
	}
	return t.CommonEncoding()
}
