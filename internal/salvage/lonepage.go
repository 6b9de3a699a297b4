package salvage

import (
	"errors"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/repair"
	"tsload/internal/tsfile"
)

// summarizeLonePage decodes the page of a one-page chunk, whose statistics were only in the index.
func (s *scanner) summarizeLonePage(c *tsfile.Column) (tsfile.Summary, error) {
	r := &s.walker.Reader
	p := &c.Pages[0]
	body, err := r.Body(c, p)
	if err != nil {
		return tsfile.Summary{}, err
	}
	var times []int64
	if c.Role != tsfile.ValueColumn {
		times, err = s.loneTimes(c, body.Times)
	} else {
		times, err = s.presentTimes(c, &body)
	}
	if err != nil || len(times) == 0 {
		return tsfile.Summary{Type: c.Type}, err
	}
	start, end := times[0], times[len(times)-1]
	if c.Role == tsfile.TimeColumn {
		return tsfile.Summarize(c.Type, start, end, times, nil), nil
	}
	p.Stats.Count = int64(len(times))
	var values *encoding.Stream
	if c.Type.IsFloat() && c.Encoding == encoding.RLBE && len(times) > 1 {
		values, err = s.decodeAsSiblings(c, body.Values)
	} else {
		values, err = repair.DecodeAnyDialect(r, c, p, body.Values)
	}
	if err != nil {
		return tsfile.Summary{}, err
	}
	return tsfile.Summarize(c.Type, start, end, values.Values, values.Data), nil
}

// decodeAsSiblings decodes float RLBE that has no statistics to tell its two meanings apart. All
// pages of a file have the same one, so any page with statistics can; a V3 writer had only the old.
// Failing both it takes the meaning of today, as Apache's recovery does.
func (s *scanner) decodeAsSiblings(c *tsfile.Column, values []byte) (*encoding.Stream, error) {
	codec := c.Codec()
	if s.oldRLBE || s.file.Version == tsfile.V3 {
		codec.Dialect = encoding.FloatDeltas
	} else {
		s.report.GuessedRLBE++
	}
	return s.walker.DecodeValues(c, &c.Pages[0], codec, values)
}

func (s *scanner) loneTimes(c *tsfile.Column, data []byte) ([]int64, error) {
	codecs := []encoding.Codec{tsfile.StandardTime, tsfile.PlainTime}
	if c.Role == tsfile.TimeColumn {
		codecs = []encoding.Codec{c.Codec()}
	}
	var firstFailure error
	for _, codec := range codecs {
		n, err := encoding.Count(codec, data)
		if err == nil && (n == 0 || n > tsfile.MaxPagePoints) {
			err = errors.New("their number is out of range")
		}
		if err == nil {
			err = s.loneTimeStream.Decode(codec, data, n, nil)
		}
		if err == nil {
			return s.loneTimeStream.Values, nil
		}
		if firstFailure == nil {
			firstFailure = err
		}
	}
	return nil, c.Fault(fault.Damaged, c.Chunk.Offset, "cannot decode the page's times: %v", firstFailure)
}

// presentTimes returns the times of a lone value page's values.
func (s *scanner) presentTimes(c *tsfile.Column, body *tsfile.Body) ([]int64, error) {
	var rows []int64
	for i := range s.walker.TimeColumn().Pages {
		page, err := s.walker.RowTimes(i)
		if err != nil {
			return nil, err
		}
		rows = append(rows, page...)
	}
	if body.Rows > len(rows) {
		return nil, c.WrongRows(&c.Pages[0], body.Rows, len(rows))
	}
	return body.Bitmap.Select(nil, rows[:body.Rows]), nil
}
