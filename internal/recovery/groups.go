package recovery

import (
	"context"
	"io"
	"math"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/salvage"
	"tsload/internal/storage"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// foundGroups is the outline of an unsealed file. A chunk group is whole only if something follows it that is no
// chunk: the next group, the mark that ends a flush, or the end of the data.
type foundGroups struct {
	version tsfile.Version
	// ends has where each whole group ends, and flushEnds where each mark of a flush is.
	ends, flushEnds []int64
	// sealing says that the server had begun on the index.
	sealing bool
	// schemas fit the tables' devices, but do not name their tags.
	schemas []tsfile.TableSchema
}

const emptyIt = "in a copy of the folders, empty this file, so that its rows are taken from the log"

// findGroups reads the headers of a file. It returns nil if the file does not get as far as its version.
func findGroups(ctx context.Context, path string, handle storage.File) (*foundGroups, error) {
	info, err := handle.Stat()
	if err != nil {
		return nil, err
	}
	head := make([]byte, tsfile.HeadSize)
	n, _ := handle.ReadAt(head, 0)
	// A power cut can leave zeros for all that was written.
	if n < len(head) || head[len(head)-1] == 0 {
		return nil, nil
	}
	f, _, err := tsfile.OpenUnindexed(path, handle, info.Size())
	if err != nil {
		return nil, err
	}
	found := &foundGroups{version: f.Version}
	at := int64(tsfile.HeadSize)
	inGroup := false
	for r, err := range f.Records() {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil && fault.Of(err).Code.Class() != fault.Data {
			return nil, err
		}
		if err != nil || r.Kind == tsfile.GroupRecord && r.Device.Table() == "" {
			break
		}
		if r.Kind != tsfile.ChunkRecord && inGroup {
			found.ends = append(found.ends, at)
		}
		inGroup = r.Kind == tsfile.ChunkRecord
		if r.Kind == tsfile.OperationRecord {
			found.flushEnds = append(found.flushEnds, at)
		}
		if inGroup && f.IsTable(r.Device) {
			found.fitSchema(r)
		}
		at = r.End()
	}
	var next [2]byte
	n, _ = handle.ReadAt(next[:], at)
	found.sealing = n > 0 && next[0] == tsfile.DataEndMarker
	// The header of the next group, or the mark of the flush, may be cut short. Zeros are neither.
	const flushMarker = 0x04
	if inGroup && (found.sealing || next[0] == flushMarker || next[0] == 0 && next[1] != 0) {
		found.ends = append(found.ends, at)
	}
	return found, nil
}

func (g *foundGroups) fitSchema(r *tsfile.Record) {
	i := slices.IndexFunc(g.schemas, func(s tsfile.TableSchema) bool { return s.Name == r.Device.Table() })
	if i < 0 {
		i = len(g.schemas)
		g.schemas = append(g.schemas, tsfile.TableSchema{Name: r.Device.Table()})
	}
	s := &g.schemas[i]
	if r.Type == tsfile.Vector {
		missing := max(0, len(r.Device.Segments())-1-len(s.Tags()))
		s.Columns = append(s.Columns, slices.Repeat([]tsfile.ColumnSchema{{Category: tsfile.Tag}}, missing)...)
		return
	}
	known := slices.IndexFunc(s.Columns, func(c tsfile.ColumnSchema) bool { return c.Name == string(r.Measurement) })
	if known < 0 {
		s.Columns = append(s.Columns, tsfile.ColumnSchema{Name: string(r.Measurement), Type: r.Type, Category: tsfile.Field})
	} else {
		s.Columns[known].Type = r.Type
	}
}

// prove opens the groups that decode, and forgets the others. It returns nil if there are none.
func (g *foundGroups) prove(ctx context.Context, path string, handle storage.File) (*walk.File, error) {
	for len(g.ends) > 0 {
		size := g.ends[len(g.ends)-1]
		file, report, err := salvage.Scan(ctx, path, &endedFile{handle, size}, size+1, g.schemas)
		switch {
		case err != nil:
			return nil, err
		case report.LostFrom < size:
			isLost := func(end int64) bool { return end > report.LostFrom }
			g.ends, g.flushEnds = slices.DeleteFunc(g.ends, isLost), slices.DeleteFunc(g.flushEnds, isLost)
			g.sealing = false
		case len(report.MissingSchemas) > 0:
			return nil, fault.New(fault.Damaged, path, "its chunk groups do not agree on the columns of table %q", report.MissingSchemas[0]).
				Advise(emptyIt)
		default:
			return file, nil
		}
	}
	return nil, nil
}

// An endedFile is the start of a file, and then the marker that ends the data. The marker shows a scan that the
// zeros with which a chunk may end are its own.
type endedFile struct {
	file io.ReaderAt
	size int64
}

func (f *endedFile) ReadAt(dst []byte, at int64) (int, error) {
	n, err := io.NewSectionReader(f.file, 0, f.size).ReadAt(dst, at)
	if n < len(dst) && at+int64(n) == f.size {
		dst[n] = tsfile.DataEndMarker
		n++
	}
	if n == len(dst) {
		return n, nil
	}
	return n, err
}

// finalFrom returns where the groups of the live memtable begin. It takes how many are live for the file, and how many
// were flushed to it before, which is -1 if that is not known.
func (g *foundGroups) finalFrom(live, flushed int) int64 {
	if live > 1 {
		return math.MaxInt64
	}
	earlier := len(g.flushEnds)
	endsWithMark := earlier > 0 && g.flushEnds[earlier-1] >= g.ends[len(g.ends)-1]
	if endsWithMark && (g.sealing || 0 <= flushed && flushed < earlier) {
		earlier-- // the last mark is that of the live memtable
	}
	if earlier == 0 {
		return 0
	}
	return g.flushEnds[earlier-1]
}
