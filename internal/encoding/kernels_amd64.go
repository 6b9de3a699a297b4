//go:build !purego

package encoding

import "golang.org/x/sys/cpu"

// The assembly checks no bounds. Each function here establishes them first, and leaves the rest to the portable kernel.
//
// Vector code takes fields in groups of eight, which fill a whole number of bytes, and its loads reach past what it
// uses. So it reads from the stream itself only while enough bytes follow, and the rest from a padded copy.

// Every processor with BMI2 also has LZCNT and MOVBE.
var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

const (
	// maxLaneField is the largest field that a 32-bit lane holds at any bit offset.
	maxLaneField = 25
	// groupOverread is how far past a group of eight fields its loads can reach.
	groupOverread = 16
	// xorOverread is how far past the byte of its position one step of readXORsAVX2 can reach.
	xorOverread = 24
)

// A groupLayout moves eight fields into 32-bit lanes. The first four come from 16 bytes at the start of the group, the
// others from 16 bytes at its middle.
type groupLayout struct {
	shuffle [32]byte  // brings a field's four bytes into its lane, big-endian
	shift   [8]uint32 // drops the bits before the field
}

var groupLayouts = func() (layouts [maxLaneField + 1]groupLayout) {
	for size := range layouts {
		for lane := range 8 {
			pos := lane*size - lane/4*(size/2)*8
			layouts[size].shift[lane] = uint32(pos % 8)
			for i := range 4 {
				layouts[size].shuffle[4*lane+i] = byte(pos/8 + 3 - i)
			}
		}
	}
	return layouts
}()

// canOvershoot reports whether vector code may fill out: it can run, and out has room for its overshoot.
func canOvershoot(out []int64) bool {
	return hasAVX2 && len(out) > 0 && cap(out)-len(out) >= overshoot
}

func shiftBytes(dst, src []byte, shift uint) {
	if !hasAVX2 || len(dst) < 32 || len(src) <= len(dst) {
		shiftBytesGo(dst, src, shift)
		return
	}
	shiftBytesAVX2(&dst[0], &src[0], len(dst), shift)
}

// paddedTail has room for the groups that loadableGroups leaves, and for their overread.
type paddedTail [2*groupOverread + 2*maxLaneField]byte

// loadableGroups returns how many of the groups can be loaded from src itself.
func loadableGroups(groups int, src []byte, size uint) int {
	room := len(src) - groupOverread
	switch {
	case groups*int(size) <= room:
		return groups
	case room <= 0:
		return 0
	}
	return int(uint32(room) / uint32(size))
}

func canUnpack(out []int64, src []byte, size uint) bool {
	return size <= maxLaneField && canOvershoot(out) && len(out)*int(size) <= 8*len(src)
}

func unpack(out []int64, src []byte, size uint) {
	if !canUnpack(out, src, size) {
		unpackGo(out, src, size)
		return
	}
	groups := (len(out) + 7) / 8
	direct := loadableGroups(groups, src, size)
	if direct > 0 {
		unpackAVX2(&out[0], &src[0], direct, size, &groupLayouts[size])
	}
	if direct < groups {
		var tail paddedTail
		copy(tail[:], src[direct*int(size):])
		unpackAVX2(&out[8*direct], &tail[0], groups-direct, size, &groupLayouts[size])
	}
}

func unpackDeltas(out []int64, src []byte, size uint, previous, step int64, w width) {
	if !canUnpack(out, src, size) {
		unpackDeltasGo(out, src, size, previous, step, w)
		return
	}
	groups := (len(out) + 7) / 8
	if size == 0 && w == 64 {
		progressionAVX2(&out[0], groups, previous, step)
		return
	}
	direct := loadableGroups(groups, src, size)
	if direct > 0 {
		unpackDeltasAVX2(&out[0], &src[0], direct, size, &groupLayouts[size], previous, step, w)
	}
	if direct < groups {
		var tail paddedTail
		copy(tail[:], src[direct*int(size):])
		if direct > 0 {
			previous = out[8*direct-1]
		}
		unpackDeltasAVX2(&out[8*direct], &tail[0], groups-direct, size, &groupLayouts[size], previous, step, w)
	}
}

func fill(out []int64, v int64) {
	if !canOvershoot(out) {
		fillGo(out, v)
		return
	}
	progressionAVX2(&out[0], (len(out)+7)/8, v, 0)
}

func divide(out, integers []int64, divisor float64, w width) {
	done := 0
	if hasAVX2 && len(integers) >= 4 && len(out) >= len(integers) {
		done = divideAVX2(&out[0], &integers[0], len(integers)&^3, divisor, w)
	}
	divideGo(out[done:], integers[done:], divisor, w)
}

func readXORs(r *xorReader, out []int64, previous int64) int {
	if !canOvershoot(out) {
		return readXORsGo(r, out, previous)
	}
	done := 0
	limit := len(r.data) - xorOverread
	if r.at() < limit {
		done = readXORsAVX2(r, &out[0], len(out), previous, 8*uint(limit))
	}
	rest := r.data[r.at():]
	stoppedEarly := len(rest) > xorOverread // before an invalid code, unless out is full
	if done == len(out) || len(rest) == 0 || stoppedEarly {
		return done
	}
	if done > 0 {
		previous = out[done-1]
	}
	var tail [2 * xorOverread]byte
	copy(tail[:], rest)
	padded := xorReader{bitReader: bitReader{data: tail[:], pos: r.pos % 8}, window: r.window, width: r.width}
	done += readXORsAVX2(&padded, &out[done], len(out)-done, previous, 8*uint(len(rest)))
	r.pos = r.pos&^7 + padded.pos
	r.window = padded.window
	return done
}

//go:noescape
func shiftBytesAVX2(dst, src *byte, length int, shift uint)

//go:noescape
func unpackAVX2(out *int64, src *byte, groups int, size uint, layout *groupLayout)

//go:noescape
func unpackDeltasAVX2(out *int64, src *byte, groups int, size uint, layout *groupLayout, previous, step int64, w width)

//go:noescape
func progressionAVX2(out *int64, groups int, previous, step int64)

// divideAVX2 stops at the first four integers that include one beyond 51 bits, and returns how many it did.
//
//go:noescape
func divideAVX2(out, integers *int64, count int, divisor float64, w width) int

// readXORsAVX2 stops after count values, before an invalid code, or once r has reached bit limit.
//
//go:noescape
func readXORsAVX2(r *xorReader, out *int64, count int, previous int64, limit uint) int
