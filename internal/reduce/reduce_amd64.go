//go:build !purego

package reduce

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2

// Each of these takes one or more whole rows.

// reduceInt32Rows leaves only the low halves of least and most meaningful.
//
//go:noescape
func reduceInt32Rows(l *lanes[int64, int64], rows []int64)

//go:noescape
func reduceInt64Rows(l *lanes[int64, int64], rows []int64)

// reduceFloatRows needs least and most seeded.
//
//go:noescape
func reduceFloatRows(l *lanes[float32, float64], rows []int64)

//go:noescape
func reduceDoubleRows(l *lanes[float64, float64], rows []int64)

// ascendingRows takes one value and then whole rows. It returns how many values of the rows it
// passed before a row in which one does not exceed the one before.
//
//go:noescape
func ascendingRows(values []int64) int
