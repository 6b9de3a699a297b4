package journal

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/vfs/vfstest"
)

func open(t *testing.T, dir string) *Journal {
	t.Helper()
	j, err := Open(&vfstest.FS{}, Load{Dir: dir})
	require.NoError(t, err)
	t.Cleanup(j.Close)
	return j
}

func entry(n int) Entry {
	return Entry{Path: Path(fmt.Sprint("/nowhere/", n)), Content: source.Content{Size: 10, Checksum: Key(fmt.Sprint("key", n))}}
}

var week = Unit{Model: "tree", Database: "root.db", Partition: timerange.Of(0, 604_799_999)}

func appendRange(t *testing.T, j *Journal, from, to int) {
	t.Helper()
	for n := from; n <= to; n++ {
		require.NoError(t, j.Append(entry(n)))
	}
}

func keys(tickets []Ticket) (all []Key) {
	for _, t := range tickets {
		all = append(all, t.Key())
	}
	return all
}

func TestAcknowledgementsOutliveTheProcess(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	a, b := j.Cursor("a", true), j.Cursor("b", true)
	appendRange(t, j, 1, 3)
	tickets := a.Peek()
	require.NoError(t, a.Settle([]Ticket{tickets[0]}, Delivered, ""))
	require.NoError(t, a.AckUnit(week, []Key{"key2"}))
	require.NoError(t, a.Settle([]Ticket{tickets[2]}, Failed, "because"))
	require.EqualValues(t, 1, a.LagEntries.Load())
	require.EqualValues(t, 30, b.LagBytes.Load())
	j.Close()

	j = open(t, dir)
	a, b = j.Cursor("a", true), j.Cursor("b", true)
	tickets = a.Peek()
	require.Equal(t, []Key{"key2"}, keys(tickets))
	require.Equal(t, []Layer{{Key: "key2"}}, a.Layers(week))
	require.Equal(t, []Key{"key1", "key2", "key3"}, keys(b.Peek()))
	require.Empty(t, b.Layers(week))
	require.Empty(t, j.Cursor("b", false).Peek(), "a single load sees only its own entries")

	summaries, err := Summarize(dir, false)
	require.NoError(t, err)
	require.Equal(t, Summary{
		Destination: "a", Cursor: 2, Delivered: Total{1, 10}, Pending: Total{1, 10}, Failed: Total{1, 10},
		Files: []FileSummary{{2, "/nowhere/2", Pending, 1, ""}, {3, "/nowhere/3", Failed, 0, "because"}},
	}, summaries[0])
}

func TestCursorThatFellBehindReplaysWithoutGapOrRepeat(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	j.Cursor("a", true)
	appendRange(t, j, 1, 1500) // enough to be compacted on the way
	j.Close()

	j = open(t, dir)
	c := j.Cursor("a", true)
	appendRange(t, j, 1501, 1600)
	tickets := c.Peek()
	require.Len(t, tickets, 1600)
	for i, ticket := range tickets {
		require.EqualValues(t, i+1, ticket.Seq)
	}
	c.Advance(tickets[len(tickets)-1])
	require.Empty(t, c.Peek())
	require.EqualValues(t, 100, c.FromMemory.Load())
	require.EqualValues(t, 1500, c.FromJournal.Load())
}

func TestFileOfferedAgainMovesToTheEnd(t *testing.T) {
	j := open(t, t.TempDir())
	c := j.Cursor("a", true)
	appendRange(t, j, 1, 2)
	old := c.Peek()[:1]
	require.NoError(t, j.Append(entry(1)))
	require.NoError(t, c.Settle(old, Failed, "stale"))
	require.Equal(t, []Key{"key2", "key1"}, keys(c.Peek()))
	require.EqualValues(t, 2, c.LagEntries.Load())
}

func TestUnitRemembersWhatLiesOnTopOfWhat(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	c := j.Cursor("a", true)
	appendRange(t, j, 1, 3)
	reopen := func() {
		j.Close()
		open(t, dir).Close() // this compacts, so that the next reads a snapshot
		j = open(t, dir)
		c = j.Cursor("a", true)
	}
	isAcknowledged := func(keys []Key, upload checksum.Sum) bool {
		acknowledged, err := c.BeginUpload(week, keys, upload)
		require.NoError(t, err)
		return acknowledged
	}
	require.NoError(t, c.AckUnit(week, []Key{"key1", "key2", "key1"}))
	require.Equal(t, []Layer{{Key: "key2"}, {Key: "key1"}}, c.Layers(week))

	again := []Key{"key2", "key3"}
	require.False(t, isAcknowledged(again, "first"))
	require.NoError(t, c.AckUpload(week, again, "first"))
	reopen()
	require.Equal(t, []Layer{{Key: "key1"}, {Key: "key2", Partial: true}, {Key: "key3", Partial: true}}, c.Layers(week))
	require.True(t, isAcknowledged(again, "first"))
	require.False(t, isAcknowledged(again, "second"))

	require.False(t, isAcknowledged([]Key{"key1"}, "first"))
	require.False(t, isAcknowledged(again, "first"), "another sending has come between")
	require.NoError(t, c.AckUnit(week, again))
	reopen()
	require.Equal(t, []Layer{{Key: "key1", Partial: true}, {Key: "key2"}, {Key: "key3"}}, c.Layers(week))
}

func TestWorkBegunBeforeAReplayCannotAdvanceTheCursor(t *testing.T) {
	j := open(t, t.TempDir())
	c := j.Cursor("a", true)
	appendRange(t, j, 1, 3)
	before := c.Peek()
	require.NoError(t, c.Settle([]Ticket{before[0]}, Delivered, ""))
	require.NoError(t, c.Settle([]Ticket{before[1]}, Delivered, ""))
	require.NoError(t, c.AckUnit(week, []Key{"key1", "key2"}))
	require.NoError(t, c.Replay(2))

	require.NoError(t, c.Settle([]Ticket{before[2]}, Delivered, ""))
	c.Advance(before[2])
	after := c.Peek()
	require.Equal(t, []Key{"key2", "key3"}, keys(after))
	require.Equal(t, []Layer{{Key: "key1"}, {Key: ""}}, c.Layers(week), "what is to be sent again still hides what is below it")
	require.EqualValues(t, 2, c.Position.Load())
}

func TestAnotherClusterAtTheSameAddressHasNothing(t *testing.T) {
	j := open(t, t.TempDir())
	c := j.Cursor("a", true)
	appendRange(t, j, 1, 1)
	require.NoError(t, c.Settle([]Ticket{c.Peek()[0]}, Delivered, ""))
	for _, step := range []struct {
		cluster  string
		replaced bool
	}{{"one", false}, {"one", false}, {"", false}, {"two", true}} {
		replaced, err := c.Identify(step.cluster)
		require.NoError(t, err)
		require.Equal(t, step.replaced, replaced)
		require.Equal(t, step.replaced, len(c.Peek()) == 1)
	}
}

func TestOnlyTheLastRecordMayBeTorn(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, FileName)
	j := open(t, dir)
	j.Cursor("a", true)
	appendRange(t, j, 1, 3)
	j.Close()
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	last := bytes.LastIndexByte(whole[:len(whole)-1], '\n') + 1

	for end := last; end < len(whole); end++ {
		require.NoError(t, os.WriteFile(path, append(bytes.Clone(whole[:end]), make([]byte, end%3)...), 0o666))
		j := open(t, dir)
		c := j.Cursor("a", true)
		appendRange(t, j, 4, 4)
		require.Equal(t, []Key{"key1", "key2", "key4"}, keys(c.Peek()), "cut at %d", end)
		j.Close()
	}
	for at := range last - 1 {
		damaged := bytes.Clone(whole)
		damaged[at] ^= 0x01
		require.NoError(t, os.WriteFile(path, damaged, 0o666))
		_, err := Open(&vfstest.FS{}, Load{Dir: dir})
		require.Error(t, err, "flip at %d", at)
		require.Equal(t, fault.State, fault.Of(err).Code)
	}
}

func TestEveryFailedChangeLeavesWhatWasAcknowledged(t *testing.T) {
	for failAt := 1; ; failAt++ {
		dir := t.TempDir()
		first := open(t, dir)
		first.Cursor("a", true)
		appendRange(t, first, 1, 4)
		first.Close()

		ops, settled := 0, 0
		j, err := Open(&vfstest.FS{Before: func(vfstest.Op) error {
			if ops++; ops == failAt {
				return errors.New("injected")
			}
			return nil
		}}, Load{Dir: dir})
		if err == nil {
			j.compactAt = j.size + 100
			c := j.Cursor("a", true)
			for _, ticket := range c.Peek() {
				if c.Settle([]Ticket{ticket}, Delivered, "") == nil {
					settled++
				}
			}
			j.Close()
		}
		left := len(open(t, dir).Cursor("a", true).Peek())
		require.Contains(t, []int{4 - settled, 3 - settled}, left, "failing change %d", failAt)
		if ops < failAt {
			require.Zero(t, left)
			return
		}
	}
}

func TestTwoProcessesCannotShareAFolder(t *testing.T) {
	dir := t.TempDir()
	open(t, dir)
	_, err := Open(&vfstest.FS{}, Load{Dir: dir})
	require.Equal(t, fault.Locked, fault.Of(err).Code)
}

func TestCompactionBoundsTheJournal(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	j.keepGone = 20
	c, stalled := j.Cursor("a", true), j.Cursor("b", true)
	present := entry(0)
	present.Path = Path(dir)
	require.NoError(t, j.Append(present))
	var largest int64
	for n := 1; n <= 5000; n++ {
		appendRange(t, j, n, n)
		for _, cursor := range []*Cursor{c, stalled} {
			for _, ticket := range cursor.Peek() {
				cursor.Advance(ticket)
				require.NoError(t, cursor.AckUnit(week, []Key{ticket.Key()}))
				if cursor == c || ticket.Key() != "key7" {
					require.NoError(t, cursor.Settle([]Ticket{ticket}, Delivered, ""))
				}
			}
		}
		largest = max(largest, j.size)
	}
	require.Less(t, largest, int64(200_000), "5,000 entries take 4 MB")
	for path, kept := range map[Path]bool{present.Path: true, "/nowhere/7": true, "/nowhere/8": false, "/nowhere/4990": true} {
		require.Equal(t, kept, j.AtPath(path) != nil, path)
	}
}

func TestPathsKeepTheirBytes(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	j.Cursor("a", true)
	e := entry(1)
	e.Path = "/data/\xff\n温度.tsfile"
	require.NoError(t, j.Append(e))
	j.Close()
	require.Equal(t, e.Path, open(t, dir).Cursor("a", true).Peek()[0].Path)
}

// The file was written by the first release, and every later one must read it.
func TestFormatVersion1(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	open(t, dir).Close()
	summaries, err := Summarize(dir, true)
	require.NoError(t, err)
	require.Equal(t, []Summary{{
		Destination: "iotdb://127.0.0.1:6667", Cursor: 2, Delivered: Total{1, 10}, Pending: Total{1, 10}, Failed: Total{1, 10},
		Files: []FileSummary{{1, "/nowhere/1", Delivered, 0, ""}, {2, "/nowhere/2", Pending, 1, ""}, {3, "/nowhere/3", Failed, 0, "refused"}},
	}}, summaries)
}

func TestNewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	line, err := (&record{Header: &header{FormatVersion: FormatVersion + 1}}).encode()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, FileName), line, 0o666))
	_, err = Open(&vfstest.FS{}, Load{Dir: dir})
	require.ErrorContains(t, err, "newer tsload")
}

func FuzzReplay(f *testing.F) {
	f.Add(1, `{"entry":{"seq":1,"key":"k","path":"/p"},"to":["a"]}`, `{"ack":{"to":"a","key":"k","part":"p"}}`, `{"seek":{"to":"a","from":1}}`)
	f.Add(1, `{"entry":{"seq":1,"key":"k","path":{"base64":"/w=="}}}`, `{"mark":{"to":"a","key":"k","state":"failed"}}`, `{"server":{"to":"a"}}`)
	f.Add(2, `{"entries":[{"seq":1,"path":"/p"}],"to":["a"]}`, `{"sent":{"to":"a","keys":["k"]}}`, `{"mark":{"to":"a","paths":["/p"],"state":"failed"}}`)
	f.Add(2, `{"inherited":{"to":"a","key":"k"}}`, `{"adopted":{"to":"a","units":[{"keys":["k"]}]}}`, `{"history":{"to":"a","layers":[{}]}}`)
	f.Fuzz(func(t *testing.T, version int, a, b, c string) {
		var text []byte
		for _, data := range []string{fmt.Sprintf(`{"header":{"format_version":%d}}`, version), a, b, c} {
			text = append(text, frame([]byte(data))...)
		}
		if _, err := replay(bytes.NewReader(text), "journal"); err != nil {
			require.Equal(t, fault.State, fault.Of(err).Code)
		}
	})
}
