package spill

import (
	"io"
	"sort"
)

// A Rope is bytes that lie in any number of extents, so that many writers can share a scratch. It has one writer,
// and then any number of readers.
type Rope struct {
	In      *Scratch
	extents []Extent
	// ends has for each extent the offset in the rope after it.
	ends []int64
}

// Size returns how many bytes have been written.
func (r *Rope) Size() int64 {
	if len(r.ends) == 0 {
		return 0
	}
	return r.ends[len(r.ends)-1]
}

func (r *Rope) Write(data []byte) (int, error) {
	added, err := r.In.Add(data)
	if err != nil {
		return 0, err
	}
	r.ends = append(r.ends, r.Size()+added.Size)
	r.extents = append(r.extents, added)
	return len(data), nil
}

// ReadAt is that of io.ReaderAt.
func (r *Rope) ReadAt(dst []byte, at int64) (done int, err error) {
	first := sort.Search(len(r.ends), func(i int) bool { return r.ends[i] > at })
	for i := first; done < len(dst); i++ {
		if i == len(r.extents) {
			return done, io.EOF
		}
		left := r.ends[i] - at - int64(done)
		n := int(min(left, int64(len(dst)-done)))
		if _, err := r.In.ReadAt(dst[done:][:n], r.extents[i].End()-left); err != nil {
			return done, err
		}
		done += n
	}
	return done, nil
}
