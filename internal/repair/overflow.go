package repair

import (
	"encoding/binary"
	"math"

	"tsload/internal/tsfile"
)

// HasFloatOverflow reports whether a page of scaled floats has a form that Apache's libraries added
// in 2.0, for values too large to scale.
func HasFloatOverflow(r *tsfile.Reader, c *tsfile.Column) (bool, error) {
	if !c.ScalesFloats() {
		return false, nil
	}
	for i := range c.Pages {
		if c.Pages[i].Stats.Count == 0 {
			continue
		}
		body, err := r.Body(c, &c.Pages[i])
		if err != nil {
			return false, err
		}
		// The first number is the count of decimal digits, or one of two markers just below 2^31.
		first, _ := binary.Uvarint(body.Values)
		if first == math.MaxInt32-1 || first == math.MaxInt32 {
			return true, nil
		}
	}
	return false, nil
}
