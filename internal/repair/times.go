package repair

import (
	"bytes"
	"encoding/binary"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/tsfile"
)

// A writer has one setting for the encoding of all times. Readers assume its default, TS_2DIFF, and a
// non-aligned chunk does not record it. These are the others that Apache's Java library takes.
var otherTimeEncodings = [...]encoding.Encoding{
	encoding.Plain, encoding.RLE, encoding.Regular, encoding.Gorilla, encoding.Zigzag, encoding.Chimp, encoding.Sprintz, encoding.RLBE,
}

// HasOtherTimes reports whether the first non-aligned page of a file has times that are not TS_2DIFF.
// It stands for all, which saves decompressing a page of every chunk. Damage there only costs that time.
func HasOtherTimes(f *tsfile.File) (bool, error) {
	streams := f.NewTimeStreams()
	for chunk, err := range f.NonAlignedChunks() {
		if err != nil {
			return false, err
		}
		for page, err := range streams.Of(chunk) {
			if err != nil {
				return true, unlessDamage(err)
			}
			n, err := encoding.Count(tsfile.StandardTime, page.Times)
			return err != nil || n == 0, nil
		}
	}
	return false, nil
}

// unlessDamage drops an error that is about the file's bytes, which whoever reads them will meet again.
func unlessDamage(err error) error {
	if err == nil || fault.Of(err).Code.Class() == fault.Data {
		return nil
	}
	return err
}

// examineTimes looks for times in another encoding than TS_2DIFF.
func examineTimes(r *tsfile.Reader, c *tsfile.Column, doubt bool) (*fault.Error, error) {
	codec := tsfile.StandardTime
	switch c.Role {
	case tsfile.TimeColumn:
		codec = c.Codec()
	case tsfile.NonAligned:
		var err error
		codec, err = findTimeCodec(r, c, doubt)
		if err != nil {
			return nil, err
		}
	}
	if codec.Encoding == encoding.TS2Diff {
		return nil, nil
	}
	return c.Fault(fault.PlainTime, c.Chunk.Offset, "the times are in %v, but Apache's readers take them for TS_2DIFF", codec.Encoding), nil
}

// findTimeCodec decodes a page only if there is doubt. Where no codec fits, reading the page will say why.
func findTimeCodec(r *tsfile.Reader, c *tsfile.Column, doubt bool) (codec encoding.Codec, err error) {
	if !doubt {
		doubt, err = mayHavePlainTimes(r, c)
	}
	if !doubt {
		return tsfile.StandardTime, err
	}
	body, err := r.Body(c, &c.Pages[0])
	if err != nil {
		return tsfile.StandardTime, unlessDamage(err)
	}
	_, codec, _ = decodeAnyTimes(r, c, &c.Pages[0], body.Times)
	return codec, nil
}

// mayHavePlainTimes goes by sizes, and so finds even one such chunk among others.
func mayHavePlainTimes(r *tsfile.Reader, c *tsfile.Column) (bool, error) {
	smallest := &c.Pages[0]
	for i := range c.Pages {
		p := &c.Pages[i]
		if int64(p.Size) <= 8*p.Stats.Count {
			return false, nil
		}
		if p.Size < smallest.Size {
			smallest = p
		}
	}
	head, err := r.Peek(c, smallest, 2)
	if err != nil {
		return false, err
	}
	// The low 14 bits of the time stream's size rule most pages out.
	var room [binary.MaxVarintLen64]byte
	plainSize := binary.AppendUvarint(room[:0], uint64(8*smallest.Stats.Count))
	return bytes.HasPrefix(head, plainSize[:min(len(plainSize), 2)]), nil
}

// decodeAnyTimes decodes a page's times in the first codec that uses all of their bytes, and gives ascending
// times with the count and the ends of the statistics. If none does, the codec and the error are the usual one's.
func decodeAnyTimes(r *tsfile.Reader, c *tsfile.Column, p *tsfile.Page, data []byte) ([]int64, encoding.Codec, error) {
	usual := tsfile.StandardTime
	if c.Role == tsfile.TimeColumn {
		usual = c.Codec()
	}
	times, _, usualErr := r.DecodeTimes(c, p, usual, data)
	if usualErr == nil || c.Role == tsfile.TimeColumn {
		return times, usual, usualErr
	}
	for _, other := range otherTimeEncodings {
		codec := encoding.Codec{Encoding: other, Kind: encoding.Int64}
		times, _, err := r.DecodeTimes(c, p, codec, data)
		if err == nil {
			return times, codec, nil
		}
	}
	return nil, usual, usualErr
}
