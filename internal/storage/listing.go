package storage

import (
	"encoding/binary"
	"encoding/hex"
	"iter"
	"slices"
	"sort"
	"strings"
	"time"

	"tsload/internal/storage/s3"
)

// A listing is all the objects with one prefix, sorted by key. It takes about 50 bytes for each, and never changes once made.
type listing struct {
	prefix s3.Name
	// recursive is false if each folder stands for all that is in it.
	recursive bool
	blocks    []block
	count     int
	lastKey   string
}

// A block is some objects in a row, each as:
//
//	uvarint            how much of its key it shares with the one before, or with the block's first
//	uvarint n, n bytes the rest of the key
//	uvarint            size
//	varint             when it was written, in milliseconds
//	uvarint n+1, n bytes the ETag; or 0 and 16 bytes, if it is the usual 32 digits
type block struct {
	firstKey string
	data     []byte
}

const objectsPerBlock = 32

// add takes objects that are sorted.
func (l *listing) add(objects []s3.Object) {
	if l.count > 0 && len(objects) > 0 && objects[0].Key <= l.lastKey {
		// Some stores list in another order.
		objects = slices.AppendSeq(objects, l.from(""))
		slices.SortStableFunc(objects, func(a, b s3.Object) int { return strings.Compare(a.Key, b.Key) })
		objects = slices.CompactFunc(objects, func(a, b s3.Object) bool { return a.Key == b.Key })
		l.blocks, l.count = nil, 0
	}
	for some := range slices.Chunk(objects, objectsPerBlock) {
		var data []byte
		l.lastKey = some[0].Key
		for _, o := range some {
			data = appendObject(data, o, l.lastKey)
			l.lastKey = o.Key
		}
		l.blocks = append(l.blocks, block{some[0].Key, slices.Clone(data)})
		l.count += len(some)
	}
}

const usualETagSize = 16

func appendObject(data []byte, o s3.Object, keyBefore string) []byte {
	shared := 0
	for shared < min(len(o.Key), len(keyBefore)) && o.Key[shared] == keyBefore[shared] {
		shared++
	}
	data = binary.AppendUvarint(data, uint64(shared))
	data = binary.AppendUvarint(data, uint64(len(o.Key)-shared))
	data = append(data, o.Key[shared:]...)
	data = binary.AppendUvarint(data, uint64(o.Size))
	data = binary.AppendVarint(data, o.Modified.UnixMilli())
	digest, _ := hex.DecodeString(o.ETag)
	if len(digest) == usualETagSize && hex.EncodeToString(digest) == o.ETag {
		return append(append(data, 0), digest...)
	}
	data = binary.AppendUvarint(data, uint64(len(o.ETag))+1)
	return append(data, o.ETag...)
}

// A blockReader has the object that it has just read.
type blockReader struct {
	rest           []byte
	key, etag      []byte
	etagIsPacked   bool
	size, modified int64
}

func (r *blockReader) number() uint64 {
	value, n := binary.Uvarint(r.rest)
	r.rest = r.rest[n:]
	return value
}

func (r *blockReader) bytes(n uint64) []byte {
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *blockReader) next() {
	shared := r.number()
	r.key = append(r.key[:shared], r.bytes(r.number())...)
	r.size = int64(r.number())
	modified, n := binary.Varint(r.rest)
	r.modified, r.rest = modified, r.rest[n:]
	length := r.number()
	r.etagIsPacked = length == 0
	if r.etagIsPacked {
		r.etag = r.bytes(usualETagSize)
	} else {
		r.etag = r.bytes(length - 1)
	}
}

func (r *blockReader) object(bucket string) s3.Object {
	o := s3.Object{Name: s3.Name{Bucket: bucket, Key: string(r.key)}, Size: r.size, Modified: time.UnixMilli(r.modified)}
	if r.etagIsPacked {
		o.ETag = hex.EncodeToString(r.etag)
	} else {
		o.ETag = string(r.etag)
	}
	return o
}

// from yields the objects from a key on.
func (l *listing) from(key string) iter.Seq[s3.Object] {
	return func(yield func(s3.Object) bool) {
		after := sort.Search(len(l.blocks), func(i int) bool { return l.blocks[i].firstKey > key })
		var r blockReader
		for _, b := range l.blocks[max(after-1, 0):] {
			r.rest, r.key = b.data, append(r.key[:0], b.firstKey...)
			for len(r.rest) > 0 {
				r.next()
				if string(r.key) >= key && !yield(r.object(l.prefix.Bucket)) {
					return
				}
			}
		}
	}
}

// first returns the first object whose key has a prefix.
func (l *listing) first(prefix string) (o s3.Object, ok bool) {
	for o := range l.from(prefix) {
		return o, strings.HasPrefix(o.Key, prefix)
	}
	return o, false
}

func (l *listing) hasAny(prefix string) bool {
	_, ok := l.first(prefix)
	return ok
}

// find returns nil if a name is neither a folder's nor an object's. If it is both, the folder counts.
func (l *listing) find(name s3.Name) *objectInfo {
	o, ok := l.first(name.Key)
	switch {
	case name.Key == "" || ok && l.hasAny(inside(name).Key):
		return folderInfo(name)
	case ok && o.Key == name.Key:
		return &objectInfo{object: o}
	}
	return nil
}

// tells reports whether find has the answer for a name that has the listing's prefix.
func (l *listing) tells(name s3.Name) bool {
	folder, _, isDeeper := strings.Cut(name.Key[len(l.prefix.Key):], "/")
	return l.recursive || !isDeeper || !l.hasAny(l.prefix.Key+folder+"/")
}

// within yields what is right in the folder that has a prefix. For each folder there it yields the first object in that.
func (l *listing) within(prefix string) iter.Seq[s3.Object] {
	return func(yield func(s3.Object) bool) {
		for key, more := prefix, true; more; {
			more = false
			for o := range l.from(key) {
				rest, ok := strings.CutPrefix(o.Key, prefix)
				if !ok || !yield(o) {
					return
				}
				folder, _, isDeeper := strings.Cut(rest, "/")
				if isDeeper {
					key, more = prefix+folder+string(rune('/'+1)), true
					break
				}
			}
		}
	}
}
