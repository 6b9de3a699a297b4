package recovery

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/pipeline"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
	"tsload/internal/wal"
	"tsload/internal/wal/waltest"
)

// A plainMemtable does each insert and deletion as it comes.
type plainMemtable map[tsfiletest.Series]map[int64]tsfiletest.Point

func (m plainMemtable) put(s tsfiletest.Series, p tsfiletest.Point) {
	if m[s] == nil {
		m[s] = map[int64]tsfiletest.Point{}
	}
	m[s][p.Time] = p
}

func (m plainMemtable) insert(in waltest.Insert) {
	for _, row := range in.Rows {
		segments := []string{in.Target}
		for i, c := range in.Columns {
			if c.Tag {
				tag, ok := row.Values[i].(string)
				segments = append(segments, map[bool]string{true: tag, false: `\N`}[ok])
			}
		}
		id := tsfiletest.Device(segments...)
		if in.Target == "t" {
			m.put(tsfiletest.SeriesOf(id, "", tsfile.Vector), tsfiletest.Point{Time: row.Time})
		}
		for i, c := range in.Columns {
			if row.Values[i] == nil || c.Tag || c.Attribute {
				continue
			}
			p := tsfiletest.Point{Time: row.Time}
			switch v := row.Values[i].(type) {
			case string:
				p.Text = v
			case waltest.Bits:
				p.Bits = int64(v)
			}
			m.put(tsfiletest.SeriesOf(id, c.Name, c.Type), p)
		}
	}
}

func (m plainMemtable) delete(times timerange.Range, matches func(tsfiletest.Series) bool) {
	for s, points := range m {
		if matches(s) {
			maps.DeleteFunc(points, func(t int64, _ tsfiletest.Point) bool { return times.Contains(t) })
		}
	}
}

// model gives an aligned tree device a row for each time that has a point.
func (m plainMemtable) model(aligned map[string]bool) tsfiletest.Model {
	all := maps.Clone(m)
	for s, points := range m {
		for t := range points {
			if aligned[s.Device] {
				all.put(tsfiletest.Series{Device: s.Device, Type: tsfile.Vector}, tsfiletest.Point{Time: t})
			}
		}
	}
	model := tsfiletest.Model{}
	for s, points := range all {
		for _, t := range slices.Sorted(maps.Keys(points)) {
			model[s] = append(model[s], points[t])
		}
	}
	return model
}

// A history is a server that is given random requests.
type history struct {
	*rapid.T
	node      *waltest.Node
	memtables [3]plainMemtable // of treeFile, otherFile and tableFile
	columns   map[string]waltest.Column
	aligned   map[string]bool
	tags      int
}

var (
	historyFiles   = []string{treeFile, otherFile, tableFile}
	historyDevices = []string{"root.db.a", "root.db.a.b.c", "root.db.b", "root.db.`x.y`"}
	historyFields  = []string{"p", "q", "r"}
	historyTags    = []any{nil, "", "x", "y"}
	historyTypes   = []tsfile.DataType{tsfile.Boolean, tsfile.Int32, tsfile.Int64, tsfile.Float, tsfile.Double, tsfile.Text, tsfile.Timestamp, tsfile.Date, tsfile.Blob, tsfile.String}
)

func pick[T any](h *history, from []T) T { return rapid.SampledFrom(from).Draw(h.T, "one") }

func (h *history) upTo(n int) int { return rapid.IntRange(0, n).Draw(h.T, "number") }

func (h *history) times() timerange.Range {
	start := int64(h.upTo(70) - 10)
	return timerange.Of(start, start+int64(h.upTo(30)))
}

func (h *history) column(target, name string) waltest.Column {
	key := target + "." + name
	if _, made := h.columns[key]; !made {
		c := waltest.Column{Name: name, Type: pick(h, historyTypes), Compression: pick(h, []compression.Method{compression.Uncompressed, compression.LZ4, compression.Snappy})}
		c.Encoding = pick(h, []encoding.Encoding{encoding.Plain, c.Type.CommonEncoding()})
		h.columns[key] = c
	}
	return h.columns[key]
}

func (h *history) value(c waltest.Column) any {
	n := h.upTo(40)
	switch kind := c.Type.Kind(); {
	case c.Tag:
		return pick(h, historyTags)
	case n%5 == 4:
		return nil
	case kind == encoding.Bytes:
		return strings.Repeat("ab", n%7) + fmt.Sprint(n)[1:]
	case kind == encoding.Bool:
		return waltest.Bits(n % 2)
	default:
		return waltest.Bits(n - 20<<24)
	}
}

func (h *history) insertInto(target string) waltest.Insert {
	if _, made := h.aligned[target]; !made && target != "t" {
		h.aligned[target] = h.upTo(1) == 1
	}
	in := waltest.Insert{Target: target, Aligned: h.aligned[target]}
	for i := 0; i < h.tags && target == "t"; i++ {
		in.Columns = append(in.Columns, waltest.Tag(fmt.Sprint("k", i)))
	}
	if target == "t" && h.upTo(3) == 0 {
		in.Columns = append(in.Columns, waltest.Column{Name: "note", Type: tsfile.String, Attribute: true})
	}
	for _, name := range rapid.Permutation(historyFields).Draw(h.T, "fields")[h.upTo(2):] {
		in.Columns = append(in.Columns, h.column(target, name))
	}
	for range 1 + h.upTo(20) {
		row := waltest.Row{Time: int64(h.upTo(60) - 5)}
		for i, c := range in.Columns {
			if c.Tag && len(in.Rows) > 0 && h.upTo(3) > 0 {
				row.Values = append(row.Values, in.Rows[len(in.Rows)-1].Values[i])
			} else {
				row.Values = append(row.Values, h.value(c))
			}
		}
		in.Rows = append(in.Rows, row)
	}
	return in
}

func (h *history) insert() {
	m, target := 2, "t"
	if h.upTo(1) == 0 {
		m, target = h.upTo(1), pick(h, historyDevices)
	}
	in := h.insertInto(target)
	h.memtables[m].insert(in)
	if h.upTo(1) == 0 {
		h.node.Write(waltest.Tablet(int64(m), in))
	} else {
		h.node.Write(waltest.Rows(int64(m), in))
	}
}

// deleteTree deletes from both memtables of the tree database. An empty field stands for all.
func (h *history) deleteTree(device, field string, times timerange.Range) {
	for m := range 2 {
		h.node.Write(waltest.DeleteTree(int64(m), device+"."+cmp.Or(field, "*"), times.Start, times.End))
		h.memtables[m].delete(times, func(s tsfiletest.Series) bool {
			return (s.Device == device || device == "root.**") && (s.Measurement == field || field == "")
		})
	}
}

func (h *history) deleteTable(d waltest.TableDeletion, times timerange.Range) {
	d.Table = "t"
	h.node.Write(waltest.DeleteTable(2, d, times.Start, times.End))
	h.memtables[2].delete(times, func(s tsfiletest.Series) bool {
		first := append(strings.Split(s.Device, "."), `\N`)[1]
		want, filtered := d.Tags[1]
		return (!filtered || want == first || want == nil && first == `\N`) && (d.Columns == nil || d.Columns[0] == s.Measurement)
	})
}

func (h *history) drop() {
	device, field := pick(h, historyDevices), pick(h, historyFields)
	forget := func(target string) {
		for _, name := range historyFields {
			delete(h.columns, target+"."+name)
		}
		delete(h.aligned, target)
	}
	switch h.upTo(3) {
	case 0:
		h.deleteTree(device, field, timerange.All)
		delete(h.columns, device+"."+field)
	case 1:
		h.deleteTree(device, "", timerange.All)
		forget(device)
	case 2:
		h.deleteTable(waltest.TableDeletion{Columns: []string{field}}, timerange.All)
		delete(h.columns, "t."+field)
	default:
		h.deleteTable(waltest.TableDeletion{}, timerange.All)
		forget("t")
		h.tags = h.upTo(2)
	}
}

func (h *history) step() {
	switch h.upTo(19) {
	case 14:
		h.deleteTree(pick(h, append([]string{"root.**"}, historyDevices...)), pick(h, append([]string{""}, historyFields...)), h.times())
	case 15:
		tags := pick(h, []map[int]any{nil, {1: pick(h, historyTags)}})
		h.deleteTable(waltest.TableDeletion{Tags: tags, Columns: pick(h, [][]string{nil, {"p"}})}, h.times())
	case 16:
		h.drop()
	case 17:
		h.tags = min(h.tags+1, 3)
	case 18:
		h.node.Roll()
	case 19:
		// Neither a wrong snapshot nor a memtable that is not wanted may show.
		h.node.WriteAsIs(tablet(0), waltest.Snapshot(0, waltest.SnapshotForm{}, waltest.Points("root.db.a", 1, 1)), tablet(3, 1, 1))
	default:
		h.insert()
	}
}

func TestRandomHistoriesGiveWhatAPlainMemtableHolds(t *testing.T) {
	pool := pipeline.NewPool(3, 1<<30)
	tsfiletest.Check(t, func(r *rapid.T) {
		h := &history{T: r, memtables: [3]plainMemtable{{}, {}, {}}, columns: map[string]waltest.Column{}, aligned: map[string]bool{}, tags: 1}
		h.node = newNode(t, waltest.Options{Format: 1 + h.upTo(2), Consensus: h.upTo(1) == 1, Compress: h.upTo(1) == 1, SegmentSize: 100 + h.upTo(2000)})
		for _, name := range append(historyFiles, "sequence/root.db/1/1/9-1-0-0.tsfile") {
			h.node.Memtable(name)
		}
		follower := wal.Follow(h.node.Dir)
		defer follower.Close()
		pieces := poll(r, follower)
		for range 1 + h.upTo(120) {
			h.step()
			if h.upTo(9) == 0 {
				pieces = append(pieces, poll(r, follower)...)
			}
		}
		pieces = append(pieces, poll(r, follower)...)
		end := map[string]wal.Position{h.node.Dir: pieces[len(pieces)-1].End}
		files := named(historyFiles...)
		files[1].Version = tsfile.V4

		roomy := rebuild(t, h.node, Options{Pool: pool}, files...)
		tight := rebuild(t, h.node, Options{Memory: int64(1 + h.upTo(8000))}, files...)
		h.node.Write(tablet(0, 1, 1))
		until := closing(t)(RebuildUntil(t.Context(), end, files, Options{}))
		replayed := closing(t)(Replay(t.Context(), pieces, func(name string) bool { return slices.Contains(historyFiles, name) }, Options{Pool: pool}))
		for i, f := range roomy.Files {
			want := h.memtables[i].model(h.aligned)
			require.Equal(r, want, modelOf(r, f), f.Name)
			require.Equal(r, len(want) == 0, f.Data == nil)
			require.Equal(r, bytesIn(r, f), bytesIn(r, tight.Files[i]), f.Name)
			require.Equal(r, bytesIn(r, f), bytesIn(r, until.Files[i]), f.Name)
			k := slices.IndexFunc(replayed.Files, func(other *File) bool { return other.Name == f.Name })
			if k >= 0 || len(want) > 0 {
				require.Equal(r, want, modelOf(r, replayed.Files[k]), f.Name)
			}
		}
		tight.Close()
		for _, p := range pieces {
			p.Close()
		}
	})
}
