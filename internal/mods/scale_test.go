package mods

import (
	"strconv"
	"testing"
)

const scale = 100_000

// Each case has scale records and scale devices. Work that is quadratic in
// them would outlast the test's time limit.
var scaleCases = []struct {
	name   string
	table  bool
	record func(time int64, name string) []byte
	shared bool // every record hits every device
}{
	{"exact paths", false, func(t int64, n string) []byte { return treeRecord(t, t, "root.db."+n+".s") }, false},
	{"whole devices", false, func(t int64, n string) []byte { return treeRecord(t, t, "root.**."+n+".*") }, false},
	{"two patterns", false, func(t int64, _ string) []byte { return treeRecord(t, t, []string{"root.**", "root.db.*.s"}[t/2%2]) }, true},
	{"exact tags", true, func(t int64, n string) []byte { return tableRecord(t, t, "t", and(tagIs(1, "db"), tagIs(2, n))) }, false},
	{"exact devices", true, func(t int64, n string) []byte { return tableRecord(t, t, "t", exact(dev("t", "db", n)), "s") }, false},
	{"two predicates", true, func(t int64, _ string) []byte { return tableRecord(t, t, "t", notNull(int(t/2%2))) }, true},
}

func TestManyRecordsAgainstManyDevices(t *testing.T) {
	for _, c := range scaleCases {
		t.Run(c.name, func(t *testing.T) {
			records := make([][]byte, scale)
			for i := range records {
				records[i] = c.record(2*int64(i), "d"+strconv.Itoa(i))
			}
			set := binarySet(t, records...)
			first, count := "root", 1
			if c.table {
				first = "t"
			}
			if c.shared {
				count = scale
			}
			for i := range scale {
				got := set.Device(id(first, "db", "d"+strconv.Itoa(i)), c.table).Column("s", 7)
				ranges := 0
				for _, s := range got {
					ranges += len(s)
				}
				if ranges != count || !got.Contains(2*int64(i)) {
					t.Fatalf("device %d: %d ranges, want %d that include its own", i, ranges, count)
				}
			}
		})
	}
}

func BenchmarkColumn(b *testing.B) {
	set := binarySet(b, treeRecord(1, 2, "root.db.d.s1"), treeRecord(5, 6, "root.db.d.s2"), treeRecord(8, 9, "root.**.s2"))
	device := set.Device(id("root.db", "d"), false)
	for name, measurement := range map[string]string{"no record": "s0", "one record": "s1", "union": "s2"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				device.Column(measurement, 7)
			}
		})
	}
}
