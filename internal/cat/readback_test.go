package cat

import (
	"bytes"
	"context"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/dataset"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/source"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

func TestPropertyWhatIsPrintedIsAnInputAgain(t *testing.T) {
	dir, ctx := t.TempDir(), context.Background()
	tt.Check(t, func(t *rapid.T) {
		file := tt.Files(tt.Shape{Base: -5000, Step: 3}).Draw(t, "file")
		o := all(rapid.SampledFrom([]Format{CSV{}, NDJSON{}}).Draw(t, "format"))
		o.Nulls = rapid.Bool().Draw(t, "nulls")
		var out bytes.Buffer
		_, err := Run(ctx, &out, dataset.List([]string{file.Write(t, filepath.Join(dir, "in.tsfile"))}), o)
		require.NoError(t, err)
		if out.Len() == 0 {
			return
		}

		data := dataset.List([]string{tt.WriteFile(t, filepath.Join(dir, "printed"), out.Bytes())})
		defer data.Close()
		require.NoError(t, data.Convert(ctx, dataset.ConvertOptions{Precision: partition.Millisecond, Pool: pipeline.NewPool(2, 256<<20)}))
		require.Empty(t, data.Problems)
		src, err := source.Read(ctx, data.Files[0].Input)
		require.NoError(t, err)
		defer src.Close()
		got := tt.Model{}
		require.NoError(t, got.AddFile(src.File.File))

		// Rows that have only nulls are printed only with --nulls.
		isPrinted := func(s tt.Series, _ tt.Point) bool { return o.Nulls || s.Type != tsfile.Vector }
		require.Equal(t, file.Model().Merged().Filter(isPrinted).Digest(), got.Merged().Filter(isPrinted).Digest())
	})
}
