//go:build !amd64 || purego

package reduce

// Without vectors no values count as whole rows, so the functions below are never called.
var hasVectors = false

func reduceInt32Rows(*lanes[int64, int64], []int64)      { panic("no vectors") }
func reduceInt64Rows(*lanes[int64, int64], []int64)      { panic("no vectors") }
func reduceFloatRows(*lanes[float32, float64], []int64)  { panic("no vectors") }
func reduceDoubleRows(*lanes[float64, float64], []int64) { panic("no vectors") }
func ascendingRows([]int64) int                          { panic("no vectors") }
