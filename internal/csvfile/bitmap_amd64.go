//go:build !purego

package csvfile

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2

//go:noescape
func bitmapsByVectors(window *[windowSize]byte, delimiter byte) (delimiters, quotes, lineEnds uint64)
