package receipt

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/sink"
	"tsload/internal/timerange"
	"tsload/internal/vfs/vfstest"
	"tsload/internal/view"
)

// encodedView is a View whose chunks are ready.
type encodedView struct{ sink.Buffer }

func (v *encodedView) Read(_ context.Context, _ view.Selection, out func(view.Space) sink.Sink) error {
	to := out(view.Space{})
	for i := range v.Chunks {
		if err := to.Add(&v.Chunks[i]); err != nil {
			return err
		}
	}
	return nil
}

func BenchmarkReview(b *testing.B) {
	const points = 1 << 20
	m := model{}
	for time := range int64(points) {
		m.set(plainDevice, "a", time, time*time%1000)
	}
	var chunks encodedView
	require.NoError(b, m.encode(plainDevice, &chunks.Buffer))
	for _, name := range []string{"new", "delivered"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				book := &Book{FS: &vfstest.FS{}, Path: filepath.Join(b.TempDir(), "book")}
				if name == "delivered" {
					note, err := book.Note(b.Context(), &chunks)
					require.NoError(b, err)
					require.NoError(b, note.Confirm())
				}
				b.StartTimer()
				_, err := book.Review(b.Context(), &chunks, Options{Changed: timerange.All})
				require.NoError(b, err)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/points, "ns/point")
		})
	}
}
