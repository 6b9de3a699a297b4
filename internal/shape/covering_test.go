package shape

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/partition"
	"tsload/internal/timerange"
)

func TestCoveringRescalesRangesThatNoUnitHoldsExactly(t *testing.T) {
	s, err := New(Spec{SourcePrecision: partition.Microsecond}, partition.Millisecond)
	require.NoError(t, err)
	finer, coarser := s.To(partition.Nanosecond), s.To(partition.Millisecond)
	require.Equal(t, timerange.All, finer.Covering(timerange.All))
	require.Equal(t, timerange.Of(-5000, math.MaxInt64), finer.Covering(timerange.Of(-5, math.MaxInt64/2)))
	require.Equal(t, timerange.Of(-1, 2), coarser.Covering(timerange.Of(-1500, 2500)))
	require.Equal(t, timerange.None, coarser.Covering(timerange.Of(2, 1)))
}

func TestTableMayBeSelectedIfAnyOfItsDevicesCouldBe(t *testing.T) {
	for pattern, want := range map[string]bool{
		"trucks": true, "trucks.p1": true, "tr*.p1.*": true, "**.p1": true, "*.p1": true,
		"truck": false, "trucks2.*": false, "vans.**": false, "root.**": false,
	} {
		s, err := New(Spec{Devices: []string{pattern}}, partition.Millisecond)
		require.NoError(t, err)
		require.Equal(t, want, s.MayHaveTable("trucks"), pattern)
	}
}
