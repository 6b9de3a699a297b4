package backfill

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/spill"
)

func recordWithText(time int64, text []byte) record {
	r := record(appendBytes(appendNumber(beginRecord(nil, sortKey{time: time}), 0, 1<<40), 1, text))
	r.setSize()
	return r
}

func TestAMergerHoldsOnlyOneLongRecord(t *testing.T) {
	const readAhead = 100
	disk := &spill.Disk{}
	defer disk.CloseAllBut(nil)
	scratch := disk.NewScratch(0)
	recordAt := func(time int64) record { return recordWithText(time, bytes.Repeat([]byte{byte(time)}, 50*readAhead)) }
	var runs []spill.Extent
	for first := range int64(5) {
		run, err := scratch.Add(append(recordAt(first), recordAt(first+5)...))
		require.NoError(t, err)
		runs = append(runs, run)
	}
	m, err := newMerger(runs, readAhead)
	require.NoError(t, err)
	for time := range int64(10) {
		r, err := m.next()
		require.NoError(t, err)
		require.Equal(t, recordAt(time), r)
		for _, reader := range m.readers {
			require.LessOrEqual(t, len(reader.Rest), readAhead)
		}
	}
}

func TestABatchCostsWhatStatisticsRepeatOfLongTexts(t *testing.T) {
	var b batch
	b.add(recordWithText(1, make([]byte, 1000)))
	require.EqualValues(t, len(b.records), b.Cost())
	b.add(recordWithText(2, make([]byte, 100_000)))
	require.EqualValues(t, len(b.records)+400_000, b.Cost())
}
