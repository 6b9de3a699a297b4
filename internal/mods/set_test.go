package mods

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"

	"tsload/internal/timerange"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEmptySetsDeleteNothing(t *testing.T) {
	for _, s := range []*Set{nil, {}, binarySet(t), textSet(t)} {
		device := s.Device(id("root.a"), false)
		assert.Zero(t, s.Len())
		assert.Nil(t, device)
		assert.Empty(t, device.Rows().Merged(timerange.All))
		assert.Empty(t, device.Column("s", 7).Merged(timerange.All))
	}
}

func TestUntouchedDevicesAreNil(t *testing.T) {
	set := binarySet(t, treeRecord(1, 2, "root.a.b.s"), treeRecord(1, 2, "root.**.x.s"), tableRecord(1, 2, "t", tagIs(1, "x")))
	for _, path := range []string{"root.a", "root.a.b.s", "root.a.bb", "root.`a.b`", "root.`a", "", "t"} {
		assert.Nil(t, set.Device(id(path), false), path)
	}
	assert.Nil(t, set.Device(id("t", "y"), true))
	assert.Nil(t, set.Device(id(), true))
	assert.Nil(t, set.Device(id(null), false))
}

func TestModelsDoNotMix(t *testing.T) {
	device := id("root", "a")
	assert.Nil(t, binarySet(t, treeRecord(1, 2, "root.**")).Device(device, true))
	assert.Nil(t, binarySet(t, tableRecord(1, 2, "root", nop())).Device(device, false))
}

func TestMeasurementIsOneNode(t *testing.T) {
	device := binarySet(t, treeRecord(1, 1, "root.a.b.s"), treeRecord(3, 3, "root.a.*")).Device(id("root.a"), false)
	assert.Equal(t, timerange.Set{timerange.Of(3, 3)}, device.Column("b.s", 7).Merged(timerange.All))
}

func TestBothFilesApply(t *testing.T) {
	set := textSet(t, "DELETION,root.a.s,100,1,2")
	require.NoError(t, set.AddBinary(treeRecord(3, 4, "root.a.s")))
	device := set.Device(id("root.a"), false)
	assert.Equal(t, 2, set.Len())
	assert.Equal(t, timerange.Set{timerange.Of(1, 4)}, device.Column("s", 99).Merged(timerange.All))
	assert.Equal(t, timerange.Set{timerange.Of(3, 4)}, device.Column("s", math.MaxInt64).Merged(timerange.All))
}

func TestWildcardsDoNotBacktrack(t *testing.T) {
	set := binarySet(t,
		treeRecord(1, 1, "root"+strings.Repeat(".**.a", 50)+".end"),
		treeRecord(3, 3, "root.**."+strings.Repeat("*a", 50)+"*b"))
	device := set.Device(id("root"+strings.Repeat(".a", 200)), false)
	assert.Equal(t, timerange.Set{timerange.Of(1, 1)}, device.Column("end", 7).Merged(timerange.All))
	assert.Empty(t, device.Column(strings.Repeat("a", 200), 7).Merged(timerange.All))
}

func TestConcurrentReadsAtManyOffsets(t *testing.T) {
	const n = 2000
	lines := []string{"DELETION,root.**,1000000,-5,-5"}
	want := timerange.Set{timerange.Of(-5, -5)}
	for i := range int64(n) {
		lines = append(lines, fmt.Sprintf("DELETION,root.a.s,%d,%d,%[2]d", n-i, 2*i))
		want = append(want, timerange.Of(2*i, 2*i))
	}
	set := textSet(t, lines...)
	device := set.Device(id("root.a"), false)
	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() {
			for offset := range int64(n + 1) {
				got := device.Column("s", offset).Merged(timerange.All)
				if int64(len(got)) != n+1-offset || got[len(got)-1] != want[n-offset] {
					t.Errorf("offset %d: %d ranges, the last %v", offset, len(got), got[len(got)-1])
					return
				}
			}
		})
	}
	wg.Wait()
	assert.Equal(t, want, device.Column("s", 0).Merged(timerange.All))

	require.NoError(t, set.AddBinary(treeRecord(-6, -6, "root.**")))
	assert.Equal(t, timerange.Of(-6, -5), set.Device(id("root.a"), false).Column("s", 0).Merged(timerange.All)[0])
}
