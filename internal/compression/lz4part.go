package compression

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/pierrec/lz4/v4"
)

// Most of a part of a page is copied from the page, whose compressor has already searched it for matches. So the
// part takes those matches over, which is several times as quick as finding them again. Only a match that
// refers to bytes before the copy is lost, and becomes literals.
//
//	page    . . A B . . │ . A B . C D . . C D . │ . .
//	part          head  │ . A B . C D . . C D . │ tail        the second C D is still a match, and A B no longer

// A Copy is bytes of a page's body that a part of it has too. The zero value is none.
type Copy struct {
	// From is where they are in the page, and At where in the part.
	From, At, Size int
}

// A Page is one whose parts are compressed in order. What comes of a part does not depend on those before, which a shard may skip.
type Page struct {
	method           Method
	body, compressed []byte
	// cursors has, for the times and for the values, the first sequence that a later part may need.
	cursors [2]lz4Cursor
}

// NewPage takes a body, and what that was decompressed from.
func NewPage(m Method, body, compressed []byte) Page {
	return Page{method: m, body: body, compressed: compressed}
}

// An lz4Cursor is the start of a sequence: its token in the compressed bytes, and its literals in the body.
type lz4Cursor struct{ token, at int }

const (
	// minCopy is the least that is worth taking over. A shorter copy has lost most of its matches.
	minCopy = 1 << 10
	// minGap is the least that is worth searching between two copies.
	minGap = 64
)

// CompressPart is Compress for a part of a page, which has a copy of some of its times and one of some of its values.
func (c *Coder) CompressPart(dst []byte, m Method, part []byte, of *Page, copies [2]Copy) ([]byte, error) {
	if m != LZ4 || of.method != LZ4 || copies[0].Size+copies[1].Size < minCopy {
		return c.Compress(dst, m, part)
	}
	out := c.compressLZ4Part(dst, part, of, copies, takeShortMatches)
	// Data that repeats at a short distance may have been matched at a long one, which reaches out of the part.
	expected := len(of.compressed) * len(part) / len(of.body)
	if len(out)-len(dst) > expected+expected/4+len(part)/64 {
		return c.Compress(out[:len(dst)], m, part)
	}
	return out, nil
}

// A partWriter writes the sequences of a part from those of its page.
type partWriter struct {
	page *Page
	part []byte
	dst  []byte
	// written is how much of the part the sequences in dst stand for.
	written int

	lz4Cursor
	// The copy in hand is from from up to to in the page, and lies shift further on in the part.
	from, to, shift int
}

// compressLZ4Part lets quick take as many sequences as it can, and takes each other one itself.
func (c *Coder) compressLZ4Part(dst, part []byte, of *Page, copies [2]Copy, quick func(*partWriter)) []byte {
	w := &c.part
	*w = partWriter{page: of, part: part, dst: slices.Grow(dst, lz4.CompressBlockBound(len(part))+quickRoom)}
	searched := 0
	for i, copied := range copies {
		if !w.canUse(copied, searched) {
			continue
		}
		c.searchGap(searched, copied.At)
		searched = copied.At + copied.Size
		w.from, w.shift = copied.From, copied.At-copied.From
		w.to = min(searched, len(part)-lz4LastMatch) - w.shift
		w.lz4Cursor = of.cursors[i]
		for more := true; more; more = w.takeSequence() {
			quick(w)
		}
		of.cursors[i] = w.lz4Cursor
	}
	c.searchGap(searched, len(part))
	return appendLZ4Literals(w.dst, part[w.written:], 0)
}

// canUse does not take the caller's word that the bytes are the same, since a wrong match would change points.
func (w *partWriter) canUse(c Copy, notBefore int) bool {
	inBounds := c.Size >= minGap && c.From >= 0 && c.From+c.Size <= len(w.page.body) && c.At >= notBefore && c.At+c.Size <= len(w.part)
	return inBounds && bytes.Equal(w.page.body[c.From:][:c.Size], w.part[c.At:][:c.Size])
}

func (c *Coder) searchGap(from, to int) {
	if to-from >= minGap {
		c.part.dst, c.part.written = c.appendLZ4Matches(c.part.dst, c.part.part[:to], from, c.part.written)
	}
}

// takeSequence takes what lies in the copy of the next sequence's match. It returns false, and stays at that
// sequence, if it is the last or goes on after the copy.
func (w *partWriter) takeSequence() bool {
	src := w.page.compressed[w.token:]
	if len(src) == 0 {
		return false
	}
	token := int(src[0])
	literals, src := lz4Count(token>>4, src[1:])
	if len(src) < literals+2 {
		return false
	}
	distance := int(binary.LittleEndian.Uint16(src[literals:]))
	field, src := lz4Count(token&15, src[literals+2:])
	start := w.at + literals
	end := start + field + lz4MinMatch
	// The rest of a short match would save next to nothing.
	if field >= lz4LongCount || start-distance >= w.from {
		w.writeMatch(max(start, w.from+distance), min(end, w.to), distance)
	}
	if end > w.to {
		return false
	}
	w.token, w.at = len(w.page.compressed)-len(src), end
	return true
}

// writeMatch takes positions in the page.
func (w *partWriter) writeMatch(start, end, distance int) {
	field := end - start - lz4MinMatch
	if field < 0 {
		return
	}
	w.dst = appendLZ4Literals(w.dst, w.part[w.written:start+w.shift], field)
	w.dst = binary.LittleEndian.AppendUint16(w.dst, uint16(distance))
	w.dst = appendLZ4Count(w.dst, field)
	w.written = end + w.shift
}

const (
	// quickLiterals is the most literals that a quick step writes, and quickRoom what it can touch of the output.
	quickLiterals = 64
	quickRoom     = 2 + quickLiterals + 2
	// shortSequence is the most that a sequence takes, compressed or not, if both its counts fit in its token.
	shortSequence = 14 + 14 + lz4MinMatch
)
