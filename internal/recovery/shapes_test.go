package recovery

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"tsload/internal/compression"
	"tsload/internal/tsfile"
	"tsload/internal/wal"
	"tsload/internal/wal/waltest"
)

// A shape is a kind of large log. Its devices take turns, and are spread over its memtables.
type shape struct {
	name                       string
	memtables, devices, series int
	// An insert has that many rows, and the next so many of the series. One of a single row is no tablet.
	rows, columns  int
	aligned, table bool
	// text makes the first column of each insert a long string. shuffled has times in any order, and repeated.
	text, shuffled bool
}

var shapes = []shape{
	{name: "tablets", memtables: 1, devices: 100, series: 10, rows: 500, columns: 10},
	{name: "aligned tablets", memtables: 1, devices: 100, series: 10, rows: 500, columns: 10, aligned: true},
	{name: "table tablets", memtables: 1, devices: 100, series: 10, rows: 500, columns: 10, table: true},
	{name: "rows", memtables: 1, devices: 1000, series: 10, rows: 1, columns: 10},
	{name: "aligned rows", memtables: 1, devices: 1000, series: 10, rows: 1, columns: 10, aligned: true},
	{name: "table rows", memtables: 1, devices: 1000, series: 10, rows: 1, columns: 10, table: true},
	{name: "many devices", memtables: 1, devices: 200_000, series: 2, rows: 1, columns: 2},
	{name: "many memtables", memtables: 3000, devices: 3000, series: 5, rows: 20, columns: 5},
	{name: "one series", memtables: 1, devices: 1, series: 1, rows: 1000, columns: 1},
	{name: "one shuffled device", memtables: 1, devices: 1, series: 4, rows: 1000, columns: 2, aligned: true, shuffled: true},
	{name: "long text", memtables: 1, devices: 2, series: 4, rows: 100, columns: 2, aligned: true, text: true, shuffled: true},
	{name: "one wide device", memtables: 1, devices: 1, series: 20_000, rows: 4, columns: 1000, aligned: true},
}

// write makes a log of about that many plain bytes, and returns its files and how many cells it has.
func (s shape) write(t testing.TB, size int) (n *waltest.Node, files []Unsealed, cells int) {
	n = newNode(t, waltest.Options{Compress: true})
	database := map[bool]string{false: "root.db", true: "db"}[s.table]
	for i := range s.memtables {
		files = append(files, Unsealed{Name: fmt.Sprintf("sequence/%s/1/%d/1-1-0-0.tsfile", database, i), Version: tsfile.V4})
		n.Memtable(files[i].Name)
	}
	random := rand.New(rand.NewPCG(1, 2))
	segment := min(size/16, 10<<20)
	for i, segments := 0, 0; segments*segment < size; segments++ {
		var entries []waltest.Entry
		for written := 0; written < segment; i++ {
			in := s.insert(i, random)
			memtable := int64(i % s.devices % s.memtables)
			e := waltest.Tablet(memtable, in)
			if s.rows == 1 {
				e = waltest.Rows(memtable, in)
			}
			entries = append(entries, e)
			written += 19 + len(e.Body)
			cells += s.rows * s.columns
		}
		n.Write(entries...)
		if segments%3 == 2 {
			n.Roll()
		}
	}
	return n, files, cells
}

func (s shape) insert(i int, random *rand.Rand) waltest.Insert {
	device, turn, slices := i%s.devices, i/s.devices, s.series/s.columns
	in := waltest.Insert{Target: fmt.Sprintf("root.db.line%d.d%d", device%7, device), Aligned: s.aligned}
	for k := range s.columns {
		c := waltest.Column{Name: fmt.Sprint("s", turn%slices*s.columns+k), Compression: compression.LZ4}
		c.Type = []tsfile.DataType{tsfile.Double, tsfile.Int64, tsfile.Float, tsfile.Int32}[k%4]
		if s.text && k == 0 {
			c.Type = tsfile.String
		}
		c.Encoding = c.Type.CommonEncoding()
		in.Columns = append(in.Columns, c)
	}
	for r := range s.rows {
		row := waltest.Row{Time: int64(turn/slices*s.rows+r) * 1000}
		if s.shuffled {
			row.Time = random.Int64N(1 << 22)
		}
		for _, c := range in.Columns {
			switch v := random.IntN(1000); {
			case wal.Width(c.Type) == 0:
				row.Values = append(row.Values, strings.Repeat(fmt.Sprint(v), v))
			case c.Type.IsFloat():
				row.Values = append(row.Values, float64(v)/8)
			default:
				row.Values = append(row.Values, v)
			}
		}
		if s.table {
			row.Values = append(row.Values, fmt.Sprint("d", device))
		}
		in.Rows = append(in.Rows, row)
	}
	if s.table {
		in.Target, in.Columns = "t", append(in.Columns, waltest.Tag("k"))
	}
	return in
}
