package split_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/cat"
	"tsload/internal/compression"
	"tsload/internal/dataset"
	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/inspect"
	"tsload/internal/shape"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/verify"
)

// A shortPipe takes a megabyte, since a small valid file can hold billions of points.
type shortPipe struct{ written int }

var errPipeFull = errors.New("enough")

func (p *shortPipe) Write(data []byte) (int, error) {
	if p.written += len(data); p.written > 1<<20 {
		return 0, errPipeFull
	}
	return len(data), nil
}

func requireClear(t require.TestingT, problems fault.List) {
	for _, e := range problems {
		if e.Code.Class() != fault.Data || e.File == "" {
			require.Fail(t, "not reported as a fault in a file", "%v", e)
		}
	}
}

// exercise gives any bytes to every command, and reports whether verify finds them sound.
func exercise(t require.TestingT, dir string, data []byte) (sound bool) {
	ctx := context.Background()
	name := tt.WriteFile(t, filepath.Join(dir, "in.tsfile"), data)
	c := newCommand(filepath.Join(dir, "out"), 1000, name)
	c.MaxPartitions = 20

	verified, err := verify.Run(ctx, c.paths, verify.Options{Pool: c.Pool})
	require.NoError(t, err)
	_, inspected, err := inspect.Describe(ctx, name, dataset.List(c.paths), 0, inspect.Options{Settings: c.Settings, Series: true, Layout: true})
	require.NoError(t, err)
	printed, err := cat.Run(ctx, new(shortPipe), dataset.List(c.paths), cat.Options{Format: cat.CSV{}, Selection: shape.Selection{Times: timerange.All}, Nulls: true})
	require.True(t, err == nil || errors.Is(err, errPipeFull), err)
	requireClear(t, slices.Concat(verified.Problems, inspected.Problems, printed.Problems))
	if sound = len(verified.Problems) == 0; sound {
		require.Empty(t, slices.Concat(inspected.Problems, printed.Problems))
	}

	c.Salvage = true
	report := c.try(ctx)
	requireClear(t, report.Problems)
	switch {
	case len(report.Problems) > 0:
		require.True(t, !sound || report.Problems[0].Code == fault.Limit, "verify accepts what split refuses: %v", report.Problems)
	case sound:
		require.Nil(t, report.Sources[0].Salvage)
		require.Zero(t, len(c.verify(t).Problems), "%v", c.verify(t).Problems)
	case !slices.Contains(codesOf(verified.Problems), fault.Damaged):
		// A fault in a page that was copied is passed on, but the points may never differ.
		if problems := c.verify(t).Problems; slices.Contains(codesOf(problems), fault.Different) {
			require.Fail(t, "the outputs differ from the source", "%v", problems)
		}
	}
	require.NoError(t, os.RemoveAll(c.Out))
	return sound
}

func samples() []tt.File {
	pages := tt.SeriesChunk("s", []int64{1, 2}, []int64{998, 1003})
	pages.Type, pages.Encoding = tsfile.Float, encoding.TS2Diff
	text := tt.ValueChunk("a", tsfile.String, nil, []any{"x", nil, "y"})
	text.Encoding, text.Compression = encoding.Dictionary, compression.LZ4
	return []tt.File{
		{Version: tsfile.V3, Groups: []tt.Group{{Device: tt.Device("root.d"), Chunks: []tt.Chunk{pages}}}},
		{
			Groups: []tt.Group{{Device: tt.Device("t", "x"), Chunks: []tt.Chunk{tt.TimeChunk([]int64{1}, []int64{2, 3, 1001}), text}}},
			Metadata: tsfile.Metadata{
				Schemas:    []tsfile.TableSchema{{Name: "t", Columns: []tsfile.ColumnSchema{{Name: "k", Type: tsfile.String}, {Name: "a", Type: tsfile.String, Category: tsfile.Field}}}},
				Properties: []tsfile.Property{{Key: "k"}},
			},
		},
	}
}

func TestEveryCutAndEveryFlippedByteIsHandled(t *testing.T) {
	dir, masks := t.TempDir(), []byte{0x01, 0x80, 0xFF}
	for _, f := range samples() {
		data := f.Bytes()
		require.True(t, exercise(t, dir, data))
		for at := range data {
			if testing.Short() && at%5 > 0 {
				continue
			}
			allocated := tt.Allocated(func() {
				require.False(t, exercise(t, dir, data[:at]), "cut at %d", at)
				for _, mask := range masks {
					data[at] ^= mask
					exercise(t, dir, data)
					data[at] ^= mask
				}
			})
			require.Less(t, allocated, 32<<20, "offset %d", at)
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, sample := range samples() {
		f.Add(sample.Bytes())
	}
	for _, name := range []string{
		"v3-all-null-rows", "v3-encoding-regular", "v3-time-plain-nonaligned", "v4-late-column-ragged", "v4-one-partition",
		"v4-sparse-3-decoded-empty-page", "v4-time-plain-aligned", "v4-unsealed", "faulty/py-2.3.0-float-ts2diff",
	} {
		f.Add(tt.ReadFile(f, tt.Corpus(name)))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) { exercise(t, dir, data) })
}
