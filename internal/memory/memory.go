// Package memory holds the limit that the whole process stays within.
//
// Buffers and caches take shares of what is Available. A few things must be held whole, such as the list of files and
// the index of one device. Their owners ask first, and refuse an input that does not fit.
package memory

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"

	"tsload/internal/fault"
)

const (
	mebibyte = 1 << 20
	// Least is the lowest limit that the process can work within.
	Least = 64e6
	usual = 256 * mebibyte
	// PerWorker is what each worker adds to the default on a large machine.
	PerWorker = 32 * mebibyte
)

// A budget is the limit, and what is known to be taken of it.
type budget struct {
	// limit starts at first, and may rise to ceiling.
	first, limit, ceiling int64
	// reserved is the sum of the reservations. Those and the ones that were refused are by purpose.
	reserved              int64
	reservations, refused map[string]int64
}

var (
	lock    sync.Mutex
	process = budget{first: usual, limit: usual, ceiling: usual}
)

// SetLimit sets the limit. Where something cannot fit otherwise, that may rise up to the ceiling.
func SetLimit(limit, ceiling int64) {
	lock.Lock()
	defer lock.Unlock()
	process = budget{first: limit, limit: limit, ceiling: max(limit, ceiling)}
	// The collector then runs seldom while far below the limit.
	debug.SetGCPercent(300)
	tellCollector()
}

// tellCollector leaves a quarter for the program's code, and for what is allocated during a collection.
func tellCollector() { debug.SetMemoryLimit(process.limit / 4 * 3) }

// Default returns the limit for that many workers, and its ceiling, in a process that is allowed so many bytes.
func Default(workers int, allowed int64) (limit, ceiling int64) {
	// A container also pays for the kernel's buffers, and for the pages that wait for the disk.
	ceiling = max(Least, allowed/5*4)
	return min(max(usual, PerWorker*int64(workers)), ceiling), ceiling
}

// Raised returns the limit, and whether it has had to rise.
func Raised() (limit int64, raised bool) {
	lock.Lock()
	defer lock.Unlock()
	return process.limit, process.limit > process.first
}

// Holding some bytes takes three fifths more of the limit, for garbage, after what the process needs anyway.
const overhead = 48 * mebibyte

func costOf(bytes int64) int64 { return bytes / 5 * 8 }

func (b *budget) room() int64 { return (b.limit-overhead)/8*5 - b.reserved }

// Available returns the part of the limit that is not reserved.
func Available() int64 {
	lock.Lock()
	defer lock.Unlock()
	return max(Least, min(process.first, process.limit-costOf(process.reserved)))
}

// Room returns how many bytes can be held whole as the limit is now.
func Room() int64 {
	lock.Lock()
	defer lock.Unlock()
	return process.room()
}

// Allows reports whether that many bytes can be held whole. It raises the limit for them if it must and may.
func Allows(bytes int64) bool {
	lock.Lock()
	defer lock.Unlock()
	return allows(bytes)
}

func allows(bytes int64) bool {
	if bytes <= process.room() {
		return true
	}
	raised := process
	raised.limit = min(roundUp(process.first+costOf(process.reserved+bytes)), process.ceiling)
	if bytes > raised.room() {
		return false
	}
	process = raised
	tellCollector()
	return true
}

// Reserve is Allows for bytes that are held until the end. They take the place of fewer with the same purpose.
func Reserve(purpose string, bytes int64) bool {
	lock.Lock()
	defer lock.Unlock()
	more := max(bytes-process.reservations[purpose], 0)
	if process.reservations == nil {
		process.reservations, process.refused = map[string]int64{}, map[string]int64{}
	}
	// Some room must be left for the work itself.
	if more > 0 && !allows(more+process.first/32) {
		process.refused[purpose] = more
		return false
	}
	process.reservations[purpose] += more
	process.reserved += more
	return true
}

// Refusal returns the fault of an input that needs bytes which Allows has refused. The format and its arguments say what takes them.
func Refusal(bytes int64, path, format string, args ...any) *fault.Error {
	lock.Lock()
	defer lock.Unlock()
	return refusal(process.reserved+bytes, path, fmt.Sprintf(format, args...))
}

// RefusalToReserve is Refusal after Reserve.
func RefusalToReserve(purpose string, bytes int64, path, format string, args ...any) *fault.Error {
	lock.Lock()
	defer lock.Unlock()
	// The work itself needs some room too.
	const forWork = 32 * mebibyte
	needed := process.reserved - process.reservations[purpose] + bytes + forWork
	for other, more := range process.refused {
		if other != purpose {
			needed += more
		}
	}
	return refusal(needed, path, fmt.Sprintf(format, args...))
}

func refusal(bytes int64, path, what string) *fault.Error {
	needed := roundUp(overhead + costOf(bytes+mebibyte))
	return fault.New(fault.Memory, path, "%s, which do not fit in %d MiB of memory", what, process.ceiling/mebibyte).
		Advise("run the command again with --memory %dMiB", needed/mebibyte)
}

func roundUp(bytes int64) int64 {
	const step = 32 * mebibyte
	return (bytes + step - 1) / step * step
}

// Collect frees at once what is no longer used, also what only a sync.Pool still leads to. That takes two collections.
func Collect() {
	runtime.GC()
	runtime.GC()
}
