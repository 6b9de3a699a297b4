package tsfile

import (
	"errors"

	"tsload/internal/encoding"
	"tsload/internal/fault"
)

// summarizeLonePage decodes the page of a one-page chunk, whose statistics were only in the index.
func (s *salvager) summarizeLonePage(c *Column) (Summary, error) {
	r, p := &s.reader, &c.Pages[0]
	body, err := r.decompress(c, p)
	if err != nil {
		return Summary{}, err
	}
	var times []int64
	if c.Role != ValueColumn {
		times, err = s.loneTimes(c, body.Times)
	} else if times, err = s.presentTimes(c, &body); len(times) == 0 {
		return Summary{Type: c.Type}, err
	}
	if err != nil {
		return Summary{}, err
	}
	start, end := times[0], times[len(times)-1]
	if c.Role == TimeColumn {
		return Summarize(c.Type, start, end, times, nil), nil
	}
	if p.Stats.Count = int64(len(times)); c.Type.isFloat() && c.Encoding == encoding.RLBE && len(times) > 1 {
		err = s.decodeAsSiblings(c, body.Values)
	} else {
		err = r.decodeAnyDialect(c, p, body.Values)
	}
	if err != nil {
		return Summary{}, err
	}
	return Summarize(c.Type, start, end, r.stream.Values, r.stream.Data), nil
}

// decodeAsSiblings decodes float RLBE that has no statistics to tell its two meanings apart. All
// pages of a file have the same one, so any page with statistics can; a V3 writer had only the old.
// Failing both it takes the meaning of today, as Apache's recovery does.
func (s *salvager) decodeAsSiblings(c *Column, values []byte) error {
	codec := c.Codec()
	if s.oldRLBE || s.file.Version == V3 {
		codec.Dialect = encoding.FloatDeltas
	} else {
		s.report.GuessedRLBE++
	}
	return s.reader.decodeValues(c, &c.Pages[0], codec, values, nil)
}

func (s *salvager) loneTimes(c *Column, data []byte) ([]int64, error) {
	codecs := []encoding.Codec{standardTime, plainTime}
	if c.Role == TimeColumn {
		codecs = []encoding.Codec{c.Codec()}
	}
	var failures error
	for _, codec := range codecs {
		n, err := encoding.Count(codec, data)
		if err == nil && (n == 0 || n > MaxPagePoints) {
			err = errors.New("their number is out of range")
		}
		if err == nil {
			if err = s.reader.timeStream.Decode(codec, data, n, nil); err == nil {
				return s.reader.timeStream.Values, nil
			}
		}
		if failures == nil {
			failures = err
		}
	}
	return nil, c.Fault(fault.Damaged, c.Chunk.Offset, "cannot decode the page's times: %v", failures)
}

// presentTimes returns the times of a lone value page's values.
func (s *salvager) presentTimes(c *Column, body *Body) ([]int64, error) {
	var rows []int64
	for i := range s.reader.time.Pages {
		page, err := s.reader.RowTimes(i)
		if err != nil {
			return nil, err
		}
		rows = append(rows, page...)
	}
	if body.Rows > len(rows) {
		return nil, c.wrongRows(&c.Pages[0], body.Rows, len(rows))
	}
	return body.Bitmap.Select(nil, rows[:body.Rows]), nil
}
