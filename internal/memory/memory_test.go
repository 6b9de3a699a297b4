package memory

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
)

func TestTheDefaultFollowsTheWorkersAndTheContainer(t *testing.T) {
	for _, c := range []struct {
		workers                 int
		allowed, limit, ceiling int64
	}{
		{2, 10_000 * mebibyte, 256 * mebibyte, 8000 * mebibyte},
		{32, 10_000 * mebibyte, 1024 * mebibyte, 8000 * mebibyte},
		{32, 500 * mebibyte, 400 * mebibyte, 400 * mebibyte},
		{2, 10 * mebibyte, Least, Least},
	} {
		limit, ceiling := Default(c.workers, c.allowed)
		assert.Equal(t, [2]int64{c.limit, c.ceiling}, [2]int64{limit, ceiling}, c)
	}
}

func neededBy(t *testing.T, refusal *fault.Error) (bytes int64) {
	_, err := fmt.Sscanf(refusal.Advice, "run the command again with --memory %dMiB", &bytes)
	require.NoError(t, err)
	return bytes * mebibyte
}

func TestALimitThatWasNamedNeverRises(t *testing.T) {
	for _, bytes := range []int64{131 * mebibyte, 1000 * mebibyte, 1 << 40} {
		SetLimit(usual, usual)
		require.False(t, Allows(bytes))
		_, raised := Raised()
		assert.False(t, raised)

		needed := neededBy(t, Refusal(bytes, "", "many"))
		SetLimit(needed, needed)
		assert.True(t, Allows(bytes))
	}
}

func TestTheDefaultRisesOnlyUpToItsCeiling(t *testing.T) {
	SetLimit(usual, 4*usual)
	require.True(t, Allows(100*mebibyte))
	_, raised := Raised()
	assert.False(t, raised)

	require.True(t, Allows(500*mebibyte))
	require.False(t, Allows(700*mebibyte))
	limit, raised := Raised()
	assert.True(t, raised)
	assert.EqualValues(t, 4*usual, limit)
}

func TestReservationsAddUpByPurposeAndShrinkTheBuffers(t *testing.T) {
	SetLimit(usual, usual)
	require.True(t, Reserve("files", 10*mebibyte))
	require.True(t, Reserve("files", 50*mebibyte))
	require.True(t, Reserve("manifest", 50*mebibyte))
	assert.EqualValues(t, 30*mebibyte, Room())
	assert.EqualValues(t, 96*mebibyte, Available())

	require.False(t, Reserve("manifest", 300*mebibyte))
	require.False(t, Reserve("files", 400*mebibyte))
	needed := neededBy(t, RefusalToReserve("files", 400*mebibyte, "", "many"))
	SetLimit(needed, needed)
	assert.True(t, Reserve("manifest", 300*mebibyte) && Reserve("files", 400*mebibyte))
}
