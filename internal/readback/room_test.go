package readback

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/memory"
	"tsload/internal/tsfile/tsfiletest"
)

func TestSeriesThatDoNotFitAreRefusedWithTheMemoryThatTheyNeed(t *testing.T) {
	const mebibyte = 1 << 20
	t.Cleanup(func() { memory.SetLimit(256*mebibyte, 256*mebibyte) })
	var groups []tsfiletest.Group
	for i := range 20_000 {
		groups = append(groups, points(fmt.Sprint("d", i), 0, 1))
	}
	file := write(t, v3(groups...))
	_, node := newFake(t, iotdbtest.Options{})
	compareWithin := func(limit int64) (Result, error) {
		memory.SetLimit(limit, limit)
		return Compare(t.Context(), node.Conn, []File{file}, Options{Memory: limit, Exact: true})
	}
	neededAfter := func(message string) (mebibytes int64) {
		_, err := compareWithin(memory.Least)
		require.Error(t, err)
		require.Regexp(t, message, fault.Of(err).Message)
		require.Equal(t, fault.Memory, fault.Of(err).Code)
		_, err = fmt.Sscanf(fault.Of(err).Advice, "run the command again with --memory %dMiB", &mebibytes)
		require.NoError(t, err)
		return mebibytes * mebibyte
	}

	result, err := compareWithin(neededAfter("series so far, and the files have 20000 series of 20000 devices"))
	require.NoError(t, err)
	require.Equal(t, fault.NotArrived, result.Problems[0].Code)

	load(t, node, file)
	result, err = compareWithin(neededAfter("^the files have 20000 series of 20000 devices"))
	require.NoError(t, err)
	require.Empty(t, result.Problems)
	require.EqualValues(t, 20_000, result.Points)
}
