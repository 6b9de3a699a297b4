package load

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/partition"
	"tsload/internal/plainmerge"
	"tsload/internal/receipt"
	"tsload/internal/shape"
	"tsload/internal/timerange"
	"tsload/internal/tsfile/tsfiletest"
)

// eachShape runs a test with a server that counts in ms, and a destination that counts in us.
func eachShape(t *testing.T, test func(*migrating)) {
	row := plainmerge.Name{Table: true, Database: "site", ID: tsfiletest.Device("sensors", "d")}
	for name, c := range map[string]struct {
		shape.Spec
		outcome
	}{
		"renamed": {
			shape.Spec{Renames: []string{"root.db=root.north"}, From: "5", Until: "2500", SourcePrecision: partition.Millisecond},
			outcome{plainmerge.TreeName("root.north.d"), timerange.Of(5, 2499), 1000},
		},
		"as rows": {
			shape.Spec{ToTables: []string{"root.db.{id}=site.sensors"}, SourcePrecision: partition.Millisecond},
			outcome{row, timerange.All, 1000},
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMigrating(t, iotdbtest.Options{Settings: partition.Settings{Precision: partition.Microsecond}})
			m.Shape, m.outcome = c.Spec, c.outcome
			test(m)
		})
	}
}

func TestRandomLivesConvergeInAShape(t *testing.T) {
	for seed := range uint64(2) {
		eachShape(t, func(m *migrating) { m.liveRandomly(seed) })
	}
}

func TestDeletionsInTheLogAreMirroredAtTheirNewTimes(t *testing.T) {
	eachShape(t, func(m *migrating) {
		m.start()
		m.insert(every(1, 0, 99, 1))
		m.catchUp()
		m.delete(10, 19)
		m.catchUp()
		require.EqualValues(m, 10, m.stop().PointsMirrored)
	})
}

// The file's times in its shape end before the deleted points, and the log has nothing of their deletion.
func TestADeletionJustAfterAFlushIsMirroredInAShape(t *testing.T) {
	eachShape(t, func(m *migrating) {
		m.Poll = 500 * time.Millisecond
		m.insert(every(1, 0, 2399, 1))
		m.start()
		m.catchUp()
		m.flush()
		m.delete(100, 2399)
		m.catchUp()
	})
}

func TestUnmirroredDeletionsAreListedAsTheDestinationHasThem(t *testing.T) {
	eachShape(t, func(m *migrating) {
		m.Mirror = false
		m.load(every(1, 0, 99, 1))
		m.start()
		m.catchUp()
		m.delete(10, 19)
		require.NoError(m, m.await(time.Minute))
		series := "root.north.d.s"
		if m.outcome.device.Table {
			series = "site.sensors.d.s"
		}
		require.Equal(m, []receipt.Deletion{{Series: series, Range: timerange.Of(10_000, 19_000), Points: 10}}, m.status().Unmirrored)
	})
}

func TestFollowingGoesOnFromAPlainLoadOfASelection(t *testing.T) {
	m := newMigrating(t, iotdbtest.Options{})
	m.Shape.Until, m.outcome.selected = "100", timerange.Of(0, 99)
	m.load(every(1, 0, 99, 1))
	m.load(every(1, 500, 599, 1))
	plain := m.Options
	plain.Mirror = false
	require.Empty(t, load(t, plain, m.dir).Problems)
	m.start()
	require.Eventually(t, func() bool { return m.status().Queue != nil }, time.Minute, time.Millisecond)
	m.catchUp()
	require.EqualValues(t, 100, m.uploaded())
}
