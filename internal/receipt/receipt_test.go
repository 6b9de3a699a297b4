package receipt

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

var of = timerange.Of

func forEachDevice(t *testing.T, test func(*pair, Device)) {
	for _, d := range allDevices {
		t.Run(d.ID.String(), func(t *testing.T) { test(newPair(t), d) })
	}
}

func TestWhatWasSentIsNeitherSentAgainNorReadBack(t *testing.T) {
	forEachDevice(t, func(p *pair, d Device) {
		p.write(d, "a", of(0, 19_998), 2, 1)
		_, sent := p.review(timerange.All)
		require.Equal(p, 10_000, sent)
		p.tail(p.write(d, "a", of(20_000, 20_500), 1, 2))
		p.tail(p.write(d, "a", of(1, 9_999), 100, 3)) // late, between the others
		p.write(d, "a", of(30_000, 30_004), 1, 4)     // missed
		_, sent = p.review(timerange.All)
		require.Equal(p, []int{5, 0}, []int{sent, p.reads})
		require.Equal(p, p.source, p.holds)
	})
}

func TestOnlyThePointsThatDifferAreSent(t *testing.T) {
	forEachDevice(t, func(p *pair, d Device) {
		p.write(d, "a", of(0, 9_999), 1, 1)
		p.review(timerange.All)
		p.tail(p.write(d, "a", of(50, 9_999), 100, 2))
		p.write(d, "a", of(7, 9_999), 1000, 3)
		_, sent := p.review(of(7, 9_950))
		require.Equal(p, 10, sent)
		require.Equal(p, p.source, p.holds)
	})
}

func TestAMirroredDeletionSparesTheDestinationsOwnPoints(t *testing.T) {
	forEachDevice(t, func(p *pair, d Device) {
		own := model{}
		own.set(d, "a", 55, 9)
		own.set(d, "b", 65, 9)
		own.set(d, "a", 1000, 9)
		p.holds.overlay(own, nil)
		p.write(d, "a", of(0, 90), 10, 1)
		p.review(timerange.All)
		p.source.remove(d, nil, of(20, math.MaxInt64))
		r, _ := p.review(timerange.All)
		require.Equal(p, []int64{8, 0}, []int64{r.PointsDeleted, r.StrandedPoints})
		own.overlay(p.source, nil)
		require.Equal(p, own, p.holds)
	})
}

func TestADeletionThatTheServerLosesIsRepeated(t *testing.T) {
	forEachDevice(t, func(p *pair, d Device) {
		p.write(d, "a", of(0, 90), 10, 1)
		p.write(d, "b", of(0, 90), 10, 1)
		p.review(timerange.All)
		p.source.remove(d, []string{"a"}, of(20, 40))
		p.toLose = maxRepeats
		r, _ := p.review(timerange.All)
		require.EqualValues(p, 3, r.PointsDeleted)
		require.Equal(p, p.source, p.holds)

		p.source.remove(d, nil, of(60, 80))
		p.toLose = maxRepeats + 1
		_, err := p.begin(timerange.All)
		require.ErrorContains(p, err, "still has points from time 60 to 80, though it has acknowledged their deletion 5 times")
		p.review(timerange.All)
		require.Equal(p, p.source, p.holds)
	})
}

func TestARowWithAValueOfTheDestinationsOwnIsNotDeleted(t *testing.T) {
	p := newPair(t)
	p.write(tableDevice, "a", of(1, 3), 1, 1)
	p.review(timerange.All)
	p.holds.set(tableDevice, "own", 2, 9)
	clear(p.source)
	r, _ := p.review(timerange.All)
	require.Equal(t, []Deletion{{"t.x.a", of(2, 2), 1}}, r.Stranded)
	require.Equal(t, model{{tableDevice, Rows}: {2: 0}, {tableDevice, "a"}: {2: 1}, {tableDevice, "own"}: {2: 9}}, p.holds)
}

func TestAValueOfTheDestinationsOwnInAColumnThatWasSentStaysToo(t *testing.T) {
	for _, d := range []Device{alignedDevice, tableDevice} {
		p := newPair(t)
		p.write(d, "a", of(1, 3), 1, 1)
		p.write(d, "b", of(1, 3), 2, 1)
		p.review(timerange.All)
		p.holds.set(d, "b", 2, 9)
		p.source.remove(d, nil, of(1, 3))
		p.review(timerange.All)
		require.Equal(t, map[int64]int64{2: 9}, p.holds[series{d, "b"}], d)
	}
}

func TestAnAlignedColumnIsDeletedByWholeRows(t *testing.T) {
	for _, diesAfterDeleting := range []bool{false, true} {
		p := newPair(t)
		p.write(alignedDevice, "a", of(0, 9_999), 1, 1)
		p.write(alignedDevice, "b", of(0, 9_999), 10, 2)
		p.review(timerange.All)
		p.source.remove(alignedDevice, []string{"a"}, of(1_000, 2_999))
		changed := of(1_000, 2_999)
		if diesAfterDeleting {
			p.failAfter = 1
			_, err := p.begin(changed)
			require.ErrorIs(t, err, errKilled)
			changed = timerange.All
		}
		_, sent := p.review(changed)
		require.Equal(t, p.source, p.holds)
		require.Equal(t, []int{200, 1, 0}, []int{sent, p.deletes, p.columnDeletes})
	}
}

func TestAServerThatLosesRewritesKeepsWhatTheSourceKeeps(t *testing.T) {
	p := newPair(t)
	p.losesRewrites = true
	p.write(alignedDevice, "a", of(0, 999), 1, 1)
	p.write(alignedDevice, "b", of(0, 999), 10, 2)
	p.review(timerange.All)
	p.source.remove(alignedDevice, []string{"a"}, of(100, 299))
	p.source.remove(alignedDevice, nil, of(505, 699))
	_, sent := p.review(timerange.All)
	require.Equal(t, p.source, p.holds)
	require.Equal(t, []int{0, 2, 1}, []int{sent, p.deletes, p.columnDeletes})
}

func TestADeletionThatIsNotMirroredStaysListed(t *testing.T) {
	forEachDevice(t, func(p *pair, d Device) {
		p.mirror = false
		p.write(d, "a", of(0, 9_999), 1, 1)
		p.review(timerange.All)
		p.source.remove(d, nil, of(10, 2_999))
		p.source.remove(d, nil, of(4_000, 4_000))
		want := []Deletion{{d.ID.String() + ".a", of(10, 2_999), 2_990}, {d.ID.String() + ".a", of(4_000, 4_000), 1}}
		for _, changed := range []timerange.Range{of(0, 5_000), of(9_000, 9_000), timerange.All} {
			r, sent := p.review(changed)
			require.Equal(p, want, r.Stranded)
			require.Equal(p, []int{0, 0}, []int{sent, p.deletes})
		}

		p.holds.remove(d, nil, of(4_000, 4_000))
		r, _ := p.review(timerange.All)
		require.Equal(p, want[:1], r.Stranded, "it was deleted by hand")
		p.mirror = true
		r, _ = p.review(timerange.All)
		require.Empty(p, r.Stranded)
		require.Equal(p, p.source, p.holds)
		require.Equal(p, 1, p.deletes)
	})
}

func TestOnlyANullOverADeliveredValueMakesAPartialRow(t *testing.T) {
	forEachDevice(t, func(p *pair, d Device) {
		isPartial := func(time int64, measurements ...string) bool {
			row := model{}
			for _, m := range measurements {
				row.set(d, m, time, 2)
			}
			row.set(d, "b", 7_777, 2)
			partial, err := p.book.HasPartialRows(p.Context(), row)
			require.NoError(p, err)
			return partial
		}
		require.False(p, isPartial(10, "a"))
		p.write(d, "a", of(0, 9_000), 10, 1)
		p.review(timerange.All)
		require.False(p, isPartial(11, "b"), "a late row")
		require.False(p, isPartial(10, "a"), "b was null before too")
		require.Equal(p, d != plainDevice, isPartial(10, "b"))
		p.tail(p.write(d, "b", of(10, 10), 1, 1))
		require.Equal(p, d != plainDevice, isPartial(10, "a"))
		require.False(p, isPartial(10, "a", "b"))
	})
}

func TestADeletionLargerThanIsHeldAtOnce(t *testing.T) {
	forEachDevice(t, func(p *pair, d Device) {
		p.write(d, "a", of(0, 2*maxUnsettled), 1, 1)
		p.write(d, "b", of(0, 2*maxUnsettled), maxUnsettled/2, 1)
		p.review(timerange.All)
		p.source.remove(d, nil, of(1, 2*maxUnsettled-1))
		r, _ := p.review(timerange.All)
		require.EqualValues(p, 2*maxUnsettled-1+3, r.PointsDeleted)
		require.Equal(p, p.source, p.holds)
		require.Greater(p, p.deletes, 1)
	})
}

// Each seed writes, corrects and deletes, sends some of that through the log, and dies at any step.
func TestRandomHistoriesConverge(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p, random := newPair(t), rand.New(rand.NewPCG(seed, 0))
			changed, interrupted := timerange.None, false
			for range 30 {
				d, measurement := allDevices[random.IntN(3)], []string{"a", "b"}[random.IntN(2)]
				times := of(random.Int64N(12_000), 0)
				times.End = times.Start + random.Int64N(1+random.Int64N(5_000))
				step, value := 1+random.Int64N(7), random.Int64N(2)
				changed = changed.Union(times)
				switch action := random.IntN(9); {
				case action < 3 && !interrupted:
					p.tail(p.write(d, measurement, times, step, value))
				case action == 3 && !interrupted:
					_, err := p.book.Note(t.Context(), p.write(d, measurement, times, step, value))
					require.NoError(t, err)
					interrupted = true
				case action < 5:
					p.write(d, measurement, times, step, value)
				case action == 5:
					p.source.remove(d, [][]string{nil, {measurement}}[random.IntN(2)], times)
				case action == 6:
					p.failAfter = p.deletes + 1
					r, err := p.begin(timerange.All)
					if err == nil && random.IntN(2) == 0 {
						p.send(r)
					}
					p.failAfter, interrupted = 0, true
				default:
					if interrupted {
						changed = timerange.All
					}
					p.review(changed)
					require.True(t, maps.EqualFunc(p.source, p.holds, maps.Equal), "the destination differs")
					require.Zero(t, p.columnDeletes)
					reads := p.reads
					_, sent := p.review(timerange.All)
					require.Equal(t, []int{0, reads}, []int{sent, p.reads})
					changed, interrupted = timerange.None, false
				}
			}
		})
	}
}

func TestABookThatIsCutAnywhereVouchesForNothingWrong(t *testing.T) {
	p := newPair(t)
	p.write(plainDevice, "a", of(0, 9), 1, 1)
	p.review(timerange.All)
	before, err := os.ReadFile(p.book.Path)
	require.NoError(t, err)
	p.tail(p.write(plainDevice, "a", of(5, 5), 1, 2))
	whole, err := os.ReadFile(p.book.Path)
	require.NoError(t, err)
	p.write(plainDevice, "a", of(5, 5), 1, 1)
	for size := len(before) + 1; size <= len(whole); size++ {
		require.NoError(t, os.WriteFile(p.book.Path, whole[:size], 0o666))
		p.holds.set(plainDevice, "a", 5, 2)
		p.review(timerange.All)
		require.Equal(t, p.source, p.holds, size)
	}
}

func TestAnotherFileIsNoBook(t *testing.T) {
	for content, advice := range map[string]string{"": "another --state", "tsload receipts 2\n": "newer tsload"} {
		p := newPair(t)
		require.NoError(t, os.WriteFile(p.book.Path, []byte(content), 0o666))
		_, err := p.begin(timerange.All)
		require.Equal(t, fault.State, fault.Of(err).Code)
		require.ErrorContains(t, err, advice)
	}
}

func TestTimesAtTheEndsOfInt64(t *testing.T) {
	times := []int64{math.MinInt64, math.MinInt64 + 1, 0, math.MaxInt64}
	written := newReceipt("a", delivered, 7, times, nil)
	c := cursor{data: written.appendTo(nil)}
	read := c.receipt()
	decoded, err := read.decodeTimes(read.steps)
	require.NoError(t, err)
	require.Equal(t, times, decoded)
}

// Books outlive releases, and hold sums of these.
func TestHashesNeverChange(t *testing.T) {
	require.Equal(t, []uint64{0x4a92fb19e3e99ee3, 0xaa0a15041de0699a}, []uint64{
		hasherFor("INT64").hash(1_700_000_000_000, tsfile.Value{Bits: -1}),
		hasherFor("TEXT").hash(-1, tsfile.Value{Bytes: []byte("on")}),
	})
}

func FuzzReceipt(f *testing.F) {
	r := newReceipt("a", delivered, 7, []int64{1, 2, 3, 10}, nil)
	f.Add(r.appendTo(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		c := cursor{data: data}
		r := c.receipt()
		if c.failed {
			return
		}
		times, err := r.decodeTimes(r.steps)
		if err == nil {
			require.Len(t, times, r.points)
			require.IsIncreasing(t, times)
		}
	})
}
