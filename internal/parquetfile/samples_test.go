package parquetfile_test

import (
	"bytes"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/parquetfile"
	"tsload/internal/parquetfile/parquetfiletest"
)

const samplesDir = "../../testdata/parquet"

func samplePaths(t testing.TB) []string {
	paths, err := filepath.Glob(filepath.Join(samplesDir, "*.parquet"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	return paths
}

func sample(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join(samplesDir, filepath.Base(name)))
	require.NoError(t, err)
	return data
}

func open(t testing.TB, data []byte) *parquetfile.File {
	f, err := parquetfile.Open("in.parquet", bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	return f
}

func TestSamplesHaveTheValuesThatTheirWritersWereGiven(t *testing.T) {
	for _, path := range samplePaths(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			parquetfiletest.RequireColumns(t, parquetfiletest.Expected(t, path), path)
		})
	}
}

func TestTypesAreDescribed(t *testing.T) {
	var described []string
	for _, column := range open(t, sample(t, "pyarrow.parquet")).Columns {
		described = append(described, column.Described)
	}
	require.Equal(t, []string{
		"boolean", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16", "float", "double", "date",
		"timestamp[ms, UTC]", "timestamp[us, UTC]", "timestamp[ns, UTC]", "timestamp[us]", "timestamp[ns]",
		"decimal(4,4)", "decimal(9,0)", "decimal(18,3)", "decimal(38,10)", "decimal(76,40)",
		"string", "json", "uuid", "binary", "binary(3)", "null",
	}, described)
}

func TestGroupsAndMetadata(t *testing.T) {
	f := open(t, sample(t, "odd.parquet"))
	require.Equal(t, []parquetfile.Group{{FirstRow: 0, Rows: 2}, {FirstRow: 2, Rows: 0}, {FirstRow: 2, Rows: 1}}, f.Groups)
	for key, want := range map[string]string{"plant": "north", "empty": ""} {
		value, ok := f.Lookup(key)
		require.True(t, ok)
		require.Equal(t, want, value)
	}
	_, ok := f.Lookup("absent")
	require.False(t, ok)
}

func TestColumnsComeInTheOrderAskedFor(t *testing.T) {
	f := open(t, sample(t, "odd.parquet"))
	texts := parquetfile.Cells{Null: []bool{false, true}, Texts: [][]byte{{}, nil}}
	numbers := parquetfile.Cells{Null: []bool{false, true}, Numbers: []uint64{1, 0}}
	require.Equal(t, &parquetfile.Batch{Rows: 2, Columns: []parquetfile.Cells{texts, numbers, texts}}, firstBatch(t, f, 0, 3, 1, 3))
	require.Equal(t, &parquetfile.Batch{FirstRow: 2, Rows: 1, Columns: []parquetfile.Cells{{Numbers: []uint64{3}}}}, firstBatch(t, f, 2, 1))
	require.Equal(t, 2, firstBatch(t, f, 0).Rows)
}

func firstBatch(t *testing.T, f *parquetfile.File, group int, columns ...int) *parquetfile.Batch {
	for batch, err := range f.Read(group, columns) {
		require.NoError(t, err)
		return batch
	}
	require.FailNow(t, "no batch")
	return nil
}

func TestNestedColumnsAndTimesOfDayAreRefused(t *testing.T) {
	f := open(t, sample(t, "odd.parquet"))
	refusals := map[string]string{}
	for _, column := range f.Columns {
		if column.Kind == parquetfile.Refused {
			refusals[column.Described] = column.Refusal
		}
	}
	require.Equal(t, map[string]string{
		"list":   "is a list, and IoTDB has no nested types",
		"struct": "is a struct, and IoTDB has no nested types",
		"map":    "is a map, and IoTDB has no nested types",
		"time":   "is a time of day, and IoTDB has no such type",
	}, refusals)

	_, err := countRows(f, 0, []int{1, 0})
	require.Equal(t, fault.BadRows, fault.Of(err).Code)
	require.ErrorContains(t, err, `in.parquet: column "list" is a list`)
}

func countRows(f *parquetfile.File, group int, columns []int) (rows int, err error) {
	for batch, err := range f.Read(group, columns) {
		if err != nil {
			return rows, err
		}
		rows += batch.Rows
	}
	return rows, nil
}

func TestReadsMayRunSideBySide(t *testing.T) {
	f := open(t, sample(t, "encodings.zstd.parquet"))
	want := firstBatch(t, f, 0, 2, 3)
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() {
			for batch, err := range f.Read(0, []int{2, 3}) {
				assert.NoError(t, err)
				assert.Equal(t, want, batch)
			}
		})
	}
	readers.Wait()
}

func TestHasMagic(t *testing.T) {
	for head, want := range map[string]bool{"PAR1\x15": true, "PARE": true, "PAR": false, "": false, "PART,Time": false} {
		require.Equal(t, want, parquetfile.HasMagic([]byte(head)), head)
	}
}
