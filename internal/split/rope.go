package split

import (
	"io"
	"sort"
)

// A rope is a file in memory. It grows by blocks, so nothing is copied twice and little is spare.
type rope struct {
	blocks [][]byte
	starts []int64
	size   int64
}

const minBlock, maxBlock = 1 << 10, 128 << 10

func (r *rope) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if n := len(r.blocks); n == 0 || len(r.blocks[n-1]) == cap(r.blocks[n-1]) {
			r.blocks, r.starts = append(r.blocks, make([]byte, 0, min(max(r.size/4, minBlock), maxBlock))), append(r.starts, r.size)
		}
		last := &r.blocks[len(r.blocks)-1]
		n := min(len(rest), cap(*last)-len(*last))
		*last, rest, r.size = append(*last, rest[:n]...), rest[n:], r.size+int64(n)
	}
	return len(p), nil
}

func (r *rope) ReadAt(p []byte, offset int64) (n int, err error) {
	i := sort.Search(len(r.starts), func(i int) bool { return r.starts[i] > offset }) - 1
	for ; n < len(p) && offset+int64(n) < r.size; i++ {
		n += copy(p[n:], r.blocks[i][offset+int64(n)-r.starts[i]:])
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
