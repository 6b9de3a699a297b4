package tsfile

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
)

// A bloomFilter tells IoTDB which series a file may hold; one that it lacks seems absent.
//
//	uvar length,  bytes     bit i is 1 << i%8 of byte i/8; trailing zero bytes are dropped
//	uvar size in bits,  uvar hashes        in V4, only if the length is not 0
//
// Some writers put four zero bytes in place of a filter.
//
// A key is the device's text, a dot and the measurement, which is empty for a time column.
type bloomFilter struct {
	bits   []byte
	size   uint32
	hashes int
}

var bloomSeeds = [...]uint64{5, 7, 11, 19, 31, 37, 43, 59}

// bloomSize sizes a filter as Apache's writer does, for 5% false positives.
func bloomSize(keys int) uint32 {
	return uint32(min(max(256, float64(keys)*-math.Log(0.05)/(math.Ln2*math.Ln2)+1), math.MaxInt32))
}

func newBloomFilter(keys int) bloomFilter {
	size := bloomSize(keys)
	return bloomFilter{bits: make([]byte, (size+7)/8), size: size, hashes: 5}
}

func (c *cursor) bloomFilter(v Version) bloomFilter {
	absent := []byte{0, 0, 0, 0}
	if bytes.HasPrefix(c.data[c.at:], absent) {
		c.bytes(len(absent))
		return bloomFilter{}
	}
	b := bloomFilter{bits: c.bytes(c.size())}
	if len(b.bits) > 0 || v == V3 {
		b.size = uint32(c.size())
		b.hashes = min(c.size(), len(bloomSeeds))
	}
	return b
}

func (b *bloomFilter) appendTo(dst []byte, v Version) []byte {
	used := bytes.TrimRight(b.bits, "\x00")
	dst = append(appendSize(dst, len(used)), used...)
	if len(used) > 0 || v == V3 {
		dst = appendSize(appendSize(dst, int(b.size)), b.hashes)
	}
	return dst
}

func (b *bloomFilter) add(key []byte) {
	hashes := bloomHashes(key, b.hashes)
	for _, h := range hashes[:b.hashes] {
		i := b.position(h)
		b.bits[i/8] |= 1 << (i % 8)
	}
}

// mayHold is true for every key if the file has no filter.
func (b *bloomFilter) mayHold(key []byte) bool {
	if b.size == 0 {
		return true
	}
	hashes := bloomHashes(key, b.hashes)
	for _, h := range hashes[:b.hashes] {
		i := b.position(h)
		if int(i/8) >= len(b.bits) || b.bits[i/8]&(1<<(i%8)) == 0 {
			return false
		}
	}
	return true
}

func (b *bloomFilter) position(h int32) uint32 {
	return uint32(max(h, -h, 0)) % b.size
}

// bloomHashes hashes key with the first n seeds. The hash is MurmurHash3 x64 128 but for two
// things that a stock implementation gets "wrong": tail bytes are sign-extended, and the result
// is the sum of both halves.
func bloomHashes(key []byte, n int) (hashes [len(bloomSeeds)]int32) {
	const c1, c2 = 0x87C37B91114253D5, 0x4CF5AD432745937F
	mix := func(x, y uint64) (uint64, uint64) {
		return bits.RotateLeft64(x*c1, 31) * c2, bits.RotateLeft64(y*c2, 33) * c1
	}
	length := uint64(len(key))
	as, bs := bloomSeeds, bloomSeeds
	for ; len(key) >= 16; key = key[16:] {
		x, y := mix(binary.LittleEndian.Uint64(key), binary.LittleEndian.Uint64(key[8:]))
		for i := range n {
			as[i] = (bits.RotateLeft64(as[i]^x, 27)+bs[i])*5 + 0x52DCE729
			bs[i] = (bits.RotateLeft64(bs[i]^y, 31)+as[i])*5 + 0x38495AB5
		}
	}
	var tail [2]uint64
	for i, b := range key {
		tail[i/8] ^= uint64(int8(b)) << (8 * (i % 8))
	}
	x, y := mix(tail[0], tail[1])
	for i := range n {
		a, b := as[i]^x^length, bs[i]^y^length
		a += b
		a, b = avalanche(a), avalanche(a+b)
		hashes[i] = int32(2*a + 3*b)
	}
	return hashes
}

func avalanche(z uint64) uint64 {
	z = (z ^ z>>33) * 0xFF51AFD7ED558CCD
	z = (z ^ z>>33) * 0xC4CEB9FE1A85EC53
	return z ^ z>>33
}
