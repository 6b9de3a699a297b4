package journal

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/source"
	"tsload/internal/vfs/vfstest"
)

func open(t *testing.T, dir string) *Journal {
	t.Helper()
	j, err := Open(&vfstest.FS{}, dir)
	require.NoError(t, err)
	t.Cleanup(j.Close)
	return j
}

func entry(n int) Entry {
	return Entry{Key: Key(fmt.Sprint("key", n)), Path: Path(fmt.Sprint("/nowhere/", n)), Content: source.Content{Size: 10}}
}

func appendRange(t *testing.T, j *Journal, from, to int) {
	t.Helper()
	for n := from; n <= to; n++ {
		require.NoError(t, j.Append(entry(n)))
	}
}

func peek(t *testing.T, c *Cursor, n int) []Ticket {
	t.Helper()
	tickets, err := c.Peek(n)
	require.NoError(t, err)
	return tickets
}

func keys(tickets []Ticket) (all []Key) {
	for _, t := range tickets {
		all = append(all, t.Key)
	}
	return all
}

func TestAcknowledgementsOutliveTheProcess(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	a, b := j.Cursor("a", true), j.Cursor("b", true)
	appendRange(t, j, 1, 3)
	tickets := peek(t, a, 3)
	require.NoError(t, a.Settle(tickets[0], Delivered, ""))
	require.NoError(t, a.Ack(tickets[1], "part"))
	require.NoError(t, a.Settle(tickets[2], Failed, "because"))
	require.EqualValues(t, 1, a.LagEntries.Load())
	require.EqualValues(t, 30, b.LagBytes.Load())
	j.Close()

	j = open(t, dir)
	a, b = j.Cursor("a", true), j.Cursor("b", true)
	tickets = peek(t, a, 9)
	require.Equal(t, []Key{"key2"}, keys(tickets))
	require.True(t, a.Acked(tickets[0], "part"))
	require.False(t, a.Acked(tickets[0], "other"))
	require.Equal(t, []Key{"key1", "key2", "key3"}, keys(peek(t, b, 9)))
	require.False(t, b.Acked(peek(t, b, 9)[1], "part"))
	require.Empty(t, peek(t, j.Cursor("b", false), 9), "a single load sees only its own entries")

	summaries, err := Summarize(dir, false)
	require.NoError(t, err)
	require.Equal(t, Summary{
		Destination: "a", Cursor: 2, Delivered: Total{1, 10}, Pending: Total{1, 10}, Failed: Total{1, 10},
		Files: []FileSummary{{2, "/nowhere/2", Pending, 1, ""}, {3, "/nowhere/3", Failed, 0, "because"}},
	}, summaries[0])
}

func TestCursorThatFellBehindReplaysWithoutGapOrRepeat(t *testing.T) {
	j := open(t, t.TempDir())
	c := j.Cursor("a", true)
	const total = recentEntries + 1500 // enough to be compacted on the way
	appendRange(t, j, 1, total)
	for next := int64(1); next <= total; {
		tickets := peek(t, c, 64)
		for _, ticket := range tickets {
			require.Equal(t, next, ticket.Seq)
			require.NoError(t, c.Settle(ticket, Delivered, ""))
			next++
		}
		c.Advance(tickets[len(tickets)-1])
	}
	require.Empty(t, peek(t, c, 1))
	require.EqualValues(t, recentEntries, c.FromMemory.Load())
	require.EqualValues(t, total-recentEntries, c.FromJournal.Load())
}

func TestFileOfferedAgainMovesToTheEndAndKeepsItsParts(t *testing.T) {
	j := open(t, t.TempDir())
	c := j.Cursor("a", true)
	appendRange(t, j, 1, 2)
	old := peek(t, c, 1)[0]
	require.NoError(t, c.Ack(old, "part"))
	require.NoError(t, j.Append(entry(1)))
	tickets := peek(t, c, 9)
	require.Equal(t, []Key{"key2", "key1"}, keys(tickets))
	require.True(t, c.Acked(tickets[1], "part"))
	require.NoError(t, c.Settle(old, Failed, "stale"))
	require.Equal(t, Pending, c.Standing(tickets[1]))
	require.EqualValues(t, 2, c.LagEntries.Load())
}

func TestWorkBegunBeforeAReplayCannotAdvanceTheCursor(t *testing.T) {
	j := open(t, t.TempDir())
	c := j.Cursor("a", true)
	appendRange(t, j, 1, 3)
	before := peek(t, c, 3)
	require.NoError(t, c.Settle(before[0], Delivered, ""))
	require.NoError(t, c.Settle(before[1], Delivered, ""))
	require.NoError(t, c.Replay(2))

	require.NoError(t, c.Ack(before[2], "part"))
	require.NoError(t, c.Settle(before[2], Delivered, ""))
	c.Advance(before[2])
	after := peek(t, c, 3)
	require.Equal(t, []Key{"key2", "key3"}, keys(after))
	require.False(t, c.Acked(after[1], "part"))
	require.EqualValues(t, 2, c.Position.Load())
}

func TestAnotherClusterAtTheSameAddressHasNothing(t *testing.T) {
	j := open(t, t.TempDir())
	c := j.Cursor("a", true)
	appendRange(t, j, 1, 1)
	require.NoError(t, c.Settle(peek(t, c, 1)[0], Delivered, ""))
	for _, step := range []struct {
		cluster  string
		replaced bool
	}{{"one", false}, {"one", false}, {"", false}, {"two", true}} {
		replaced, err := c.Identify(step.cluster)
		require.NoError(t, err)
		require.Equal(t, step.replaced, replaced)
		require.Equal(t, step.replaced, len(peek(t, c, 1)) == 1)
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
		require.Equal(t, []Key{"key1", "key2", "key4"}, keys(peek(t, c, 9)), "cut at %d", end)
		j.Close()
	}
	for at := range last - 1 {
		damaged := bytes.Clone(whole)
		damaged[at] ^= 0x01
		require.NoError(t, os.WriteFile(path, damaged, 0o666))
		_, err := Open(&vfstest.FS{}, dir)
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
		}}, dir)
		if err == nil {
			j.compactAt = j.records + 2
			c := j.Cursor("a", true)
			for _, ticket := range peek(t, c, 4) {
				if c.Settle(ticket, Delivered, "") == nil {
					settled++
				}
			}
			j.Close()
		}
		left := len(peek(t, open(t, dir).Cursor("a", true), 9))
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
	_, err := Open(&vfstest.FS{}, dir)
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
			for _, ticket := range peek(t, cursor, 9) {
				if cursor.Advance(ticket); cursor == c || ticket.Key != "key7" {
					require.NoError(t, cursor.Settle(ticket, Delivered, ""))
				}
			}
		}
		largest = max(largest, j.size)
	}
	require.Less(t, largest, int64(200_000), "5,000 entries take 1.8 MB")
	for key, kept := range map[Key]bool{"key0": true, "key7": true, "key8": false, "key4990": true} {
		known, err := j.WithKey(key)
		require.NoError(t, err)
		require.Equal(t, kept, known != nil, key)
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
	require.Equal(t, e.Path, peek(t, open(t, dir).Cursor("a", true), 1)[0].Path)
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
	_, err = Open(&vfstest.FS{}, dir)
	require.ErrorContains(t, err, "newer tsload")
}

func FuzzReplay(f *testing.F) {
	f.Add(`{"entry":{"seq":1,"key":"k","path":"/p"},"to":["a"]}`, `{"ack":{"to":"a","key":"k","part":"p"}}`, `{"seek":{"to":"a","from":1}}`)
	f.Add(`{"entry":{"seq":1,"key":"k","path":{"base64":"/w=="}}}`, `{"mark":{"to":"a","key":"k","state":"failed"}}`, `{"server":{"to":"a"}}`)
	f.Fuzz(func(t *testing.T, a, b, c string) {
		var text []byte
		for _, data := range []string{`{"header":{"format_version":1}}`, a, b, c} {
			text = append(text, frame([]byte(data))...)
		}
		l := newLedger()
		if err := l.replay(bytes.NewReader(text), "journal"); err != nil {
			require.Equal(t, fault.State, fault.Of(err).Code)
		}
	})
}
