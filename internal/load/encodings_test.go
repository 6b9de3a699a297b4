package load

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

func TestAColumnThatCompactionWouldDamageIsWarnedOf(t *testing.T) {
	var time int64
	write := func(device tsfile.DeviceID, chunks ...tsfiletest.Chunk) string {
		f := tsfiletest.File{Groups: []tsfiletest.Group{{Device: device, Chunks: chunks}}}
		if device.Table() == "t" {
			field := tsfile.ColumnSchema{Name: "s", Type: chunks[1].Type, Category: tsfile.Field}
			f.Schemas = []tsfile.TableSchema{{Name: "t", Columns: []tsfile.ColumnSchema{field}}}
		}
		return f.Write(t, filepath.Join(t.TempDir(), fmt.Sprint(time, ".tsfile")))
	}
	tree, table := tsfiletest.Device("root.db", "d"), tsfiletest.Device("t")
	column := func(device tsfile.DeviceID, dataType tsfile.DataType, e encoding.Encoding, value any) string {
		time++
		values := tsfiletest.ValueChunk("s", dataType, []any{value})
		values.Encoding = e
		return write(device, tsfiletest.TimeChunk([]int64{time}), values)
	}
	notAligned := func(e encoding.Encoding) string {
		time++
		chunk := tsfiletest.SeriesChunk("s", []int64{time})
		chunk.Encoding = e
		return write(tree, chunk)
	}
	plain := func() string { return column(tree, tsfile.Double, encoding.Plain, 1.5) }
	gorilla := func() string { return column(tree, tsfile.Double, encoding.Gorilla, 1.5) }

	const beta = "2.0.1-beta"
	for name, c := range map[string]struct {
		version       string
		earlier, sent []string
		warnsOf       string
	}{
		"one encoding":         {beta, []string{plain()}, []string{plain(), plain()}, ""},
		"two in one load":      {beta, nil, []string{plain(), gorilla(), gorilla()}, "root.db.d.s"},
		"not the server's":     {beta, []string{gorilla()}, []string{plain()}, "root.db.d.s"},
		"not aligned":          {beta, nil, []string{notAligned(encoding.Plain), notAligned(encoding.Gorilla)}, ""},
		"a table's default":    {beta, nil, []string{column(table, tsfile.Boolean, encoding.RLE, true)}, ""},
		"another in a table":   {beta, nil, []string{column(table, tsfile.Double, encoding.Plain, 1.5)}, "t.s"},
		"before the fault":     {"1.3.7", nil, []string{plain(), gorilla()}, ""},
		"after the correction": {"2.0.4", nil, []string{plain(), gorilla()}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			fake := iotdbtest.NewFake(t, iotdbtest.Options{Version: c.version})
			if c.earlier != nil {
				load(t, options(t, fake), c.earlier...)
			}
			for _, dryRun := range []bool{true, false} {
				o := options(t, fake)
				o.DryRun = dryRun
				o.Destinations[0].URL.Database = "db"
				report := load(t, o, c.sent...)
				require.Empty(t, report.Problems)
				warnings := withCode(report.Warnings, fault.Incompatible)
				if c.warnsOf == "" {
					require.Empty(t, warnings)
					continue
				}
				require.Len(t, warnings, 1)
				require.Equal(t, c.warnsOf, warnings[0].Series)
			}
		})
	}
}
