package tsfiletest

import "runtime"

// Progression returns a tiny file of one time chunk, whose pages each hold that many consecutive times.
// Each page starts gap after the one before it ends. Its Model is not what it holds.
func Progression(pages, rows int, gap int64) File {
	c := TimeChunk()
	for i := range int64(pages) {
		first := i * (int64(rows) - 1 + gap)
		var block buffer
		block.i32(int64(rows) - 1)
		block.i32(0)
		block.i64(1)
		block.i64(first)
		c.Pages = append(c.Pages, Page{Times: []int64{first, first + int64(rows) - 1}, Count: rows, Body: block})
	}
	return OneDevice(c)
}

// Allocated returns how many bytes the whole process allocates while do runs.
func Allocated(do func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}
