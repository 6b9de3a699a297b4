package live

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/tsfile/tsfiletest"
	"tsload/internal/vfs/vfstest"
	"tsload/internal/wal/waltest"
)

const memtableFile = "sequence/root.db/1/0/1700000000000-1-0-0.tsfile"

// runningServer returns the folder of a DataNode that has one memtable.
func runningServer(t *testing.T) (dir string, insert func(time int64)) {
	dir = filepath.Join(t.TempDir(), "datanode")
	log := waltest.NewNode(t, filepath.Join(dir, "wal", "0"), waltest.Options{})
	tsfiletest.WriteFile(t, filepath.Join(dir, "data", memtableFile), nil)
	memtable := log.Memtable(memtableFile)
	return dir, func(time int64) { log.Write(waltest.Rows(memtable, waltest.Points("root.db.d", time, 1))) }
}

func open(t *testing.T, o Options) (*Source, *Cursor) {
	o.State, o.FS, o.Report = t.TempDir(), &vfstest.FS{}, func(found fault.Findings) { t.Error(found) }
	s := NewSource(o)
	t.Cleanup(s.Close)
	c, err := s.Cursor("iotdb://new", false)
	require.NoError(t, err)
	return s, c
}

func TestABacklogThatIsTooLongIsLeftToAReviewAndStillCounts(t *testing.T) {
	dir, insert := runningServer(t)
	s, c := open(t, Options{Paths: []string{dir}})
	s.Look(t.Context())
	for time := range int64(maxWaitingPieces + 10) {
		insert(time)
		s.Look(t.Context())
	}
	require.Less(t, len(c.waiting), 20)
	require.EqualValues(t, maxWaitingPieces+10, c.Figures().Log.Count)

	groups, err := c.Next().Groups(t.Context(), nil)
	require.NoError(t, err)
	require.Empty(t, groups, "rows from after the gap must not go before the review")
	c.EndBatch()
	require.True(t, c.Figures().CaughtUp.IsZero())
	review := c.Next().(*review)
	review.gather(t.Context())
	require.EqualValues(t, maxWaitingPieces+10, review.rebuilt.Files[0].Rows)
}

func TestAReviewReadsTheLogOnlyAsFarAsTheCursor(t *testing.T) {
	dir, insert := runningServer(t)
	insert(1)
	s, c := open(t, Options{Paths: []string{dir}})
	s.Look(t.Context())
	require.False(t, c.Next().IsReview())
	c.EndBatch()
	insert(2)
	s.Look(t.Context())
	review := c.Next().(*review)
	review.gather(t.Context())
	require.EqualValues(t, 1, review.rebuilt.Files[0].Rows)
}

func TestAReviewThatWasKilledIsNotRepeatedWithoutItsMemtable(t *testing.T) {
	dir, insert := runningServer(t)
	insert(1)
	killed, c := open(t, Options{Paths: []string{dir}})
	beginReview := func(s *Source, c *Cursor) *review {
		s.Look(t.Context())
		require.False(t, c.Next().IsReview())
		c.EndBatch()
		return c.Next().(*review)
	}
	r := beginReview(killed, c)
	r.gather(t.Context())
	_, err := r.noteBegun(r.parts[0])
	require.NoError(t, err)

	restarted := NewSource(killed.Options)
	t.Cleanup(restarted.Close)
	c, err = restarted.Cursor("iotdb://new", false)
	require.NoError(t, err)
	require.Nil(t, c.Next(), "the end of the log is not known yet")

	// This is a log that could not be read.
	r = beginReview(restarted, c)
	clear(r.until)
	r.gather(t.Context())
	require.ErrorContains(t, r.parts[0].failure, "the log has no memtable for it")
}

func TestEachRegionIsTakenFromOneReplica(t *testing.T) {
	first, _ := runningServer(t)
	second, _ := runningServer(t)
	for _, prefer := range [][]string{nil, {second}} {
		o := Options{Paths: []string{first, second}}
		o.Dataset.Prefer = prefer
		s, _ := open(t, o)
		require.Empty(t, s.Look(t.Context()).Files)
		chosen, other := first, second
		if prefer != nil {
			chosen, other = second, first
		}
		l := s.latest.Load()
		require.Len(t, l.of(Shelf{"root.db", 0}).unflushed, 1)
		require.Equal(t, filepath.Join(chosen, "data", memtableFile), l.unflushed[memtableFile].Path)
		require.False(t, l.follows(region{"root.db", 1}, filepath.Join(other, "wal", "0")))
	}
}

func TestAFolderWithoutALogIsLeftToTheFeed(t *testing.T) {
	dir, _ := runningServer(t)
	require.NoError(t, os.RemoveAll(filepath.Join(dir, "wal")))
	s, c := open(t, Options{Paths: []string{dir}})
	require.Len(t, s.Look(t.Context()).Files, 1)
	require.Nil(t, c.Next())

	s, c = open(t, Options{Paths: []string{dir}, Mirror: true})
	require.Empty(t, s.Look(t.Context()).Files)
	review := c.Next().(*review)
	review.gather(t.Context())
	require.Equal(t, fault.NoLog, fault.Of(review.parts[0].failure).Code)
	review.parts = nil
}

func TestARecordOfALaterVersionIsRefused(t *testing.T) {
	f := folder{&vfstest.FS{}, filepath.Join(t.TempDir(), "destination")}
	require.NoError(t, f.begin(destinationRecord{Destination: "iotdb://new"}))
	for content, advice := range map[string]string{`{"format_version":2,"sealed":7}`: "newer tsload", `{"format_v`: "another --state"} {
		tsfiletest.WriteFile(t, f.pathOf(Shelf{"root.db", 0}, recordSuffix), []byte(content))
		_, _, err := f.read()
		require.ErrorContains(t, err, advice)
	}
}
