package load

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/journal"
	"tsload/internal/partition"
	"tsload/internal/storage"
	"tsload/internal/tsfile/tsfiletest"
)

// The journals in testdata are as the first release wrote them, in a load of this folder at daily partitions.
var plant = tsfiletest.Testdata("corpus/server/1.3-tree")

const (
	releasedFolder  = "/tmp/fx/plant"
	releasedAddress = "127.0.0.1:36667"
	releasedCluster = "10e4fc12-5950-4eef-a183-7867943cad20"
)

// releasedState copies a state folder, as if it were of a load of dir into the fake.
func releasedState(t *testing.T, name string, fake *iotdbtest.Fake, dir string) string {
	dir, err := storage.RealPath(dir)
	require.NoError(t, err)
	var text []byte
	for line := range bytes.Lines(tsfiletest.ReadFile(t, filepath.Join("testdata", name, journal.FileName))) {
		_, record, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" "))
		record = bytes.ReplaceAll(record, []byte(releasedAddress), []byte(fake.Config().URL.Hosts[0]))
		record = bytes.ReplaceAll(record, []byte(releasedFolder), []byte(filepath.ToSlash(dir)))
		text = fmt.Appendf(text, "%08x %s\n", crc32.Checksum(record, crc32.MakeTable(crc32.Castagnoli)), record)
	}
	return filepath.Dir(tsfiletest.WriteFile(t, filepath.Join(t.TempDir(), journal.FileName), text))
}

func TestStateOfTheFirstReleaseResumes(t *testing.T) {
	daily := partition.Settings{IntervalMS: 86400_000, Precision: partition.Millisecond}
	// The interrupted load had sent the first file, and the first four of the second's seven days.
	const firstUnsent = 1693785600000
	for name, want := range map[string]struct{ skipped, uploads int }{"v1-finished": {5, 0}, "v1-interrupted": {1, 8}} {
		t.Run(name, func(t *testing.T) {
			// The count needs the server to have what the journal says that it has.
			fake := iotdbtest.NewFake(t, iotdbtest.Options{Settings: daily, ClusterID: releasedCluster})
			o := options(t, fake)
			load(t, o, plant)
			if want.uploads > 0 {
				fake.Delete(func(_, _, _ string, time int64) bool { return time >= firstUnsent })
			}
			before := len(fake.Uploads())

			o.State = releasedState(t, name, fake, plant)
			report := load(t, o, plant)
			require.Empty(t, report.Problems)
			require.Equal(t, want.skipped, report.Destinations[0].FilesSkipped)
			require.EqualValues(t, 3852, report.Destinations[0].PointsCounted)
			require.Len(t, fake.Uploads(), before+want.uploads)
			require.Equal(t, string(tsfiletest.ReadFile(t, plant+"/expect.tsv")), received(t, fake, daily).Merged().Digest())

			require.Equal(t, 5, load(t, o, plant).Destinations[0].FilesSkipped)
			require.Len(t, fake.Uploads(), before+want.uploads)
		})
	}
}

func TestServiceOfTheFirstReleaseSendsNothingAgain(t *testing.T) {
	daily := partition.Settings{IntervalMS: 86400_000, Precision: partition.Millisecond}
	fake := iotdbtest.NewFake(t, iotdbtest.Options{Settings: daily, ClusterID: releasedCluster})
	dir, o := t.TempDir(), options(t, fake)
	require.NoError(t, os.CopyFS(dir, os.DirFS(plant)))
	o.State = releasedState(t, "v1-finished", fake, dir)
	stop := following(t, o, dir)
	oneSeries(t, dir+"/new.tsfile", "d", 1, 1)
	waitFor(t, o, 6, 0)
	stop()
	require.Len(t, fake.Uploads(), 1)
}
