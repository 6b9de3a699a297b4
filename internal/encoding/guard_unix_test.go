//go:build unix

package encoding

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// guarded copies data to just before an unreadable page, so that assembly which reads too far crashes.
func guarded(t testing.TB, data []byte) []byte {
	page := os.Getpagesize()
	end := (len(data)/page + 1) * page
	region, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, unix.Munmap(region)) })
	require.NoError(t, unix.Mprotect(region[end:], unix.PROT_NONE))
	return append(region[end-len(data):end-len(data):end], data...)
}
