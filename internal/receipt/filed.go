package receipt

import (
	"tsload/internal/compression"
	"tsload/internal/timerange"
)

// read returns the plain bytes of a record's receipts, which are never overwritten.
func (c *contents) read(r *record) ([]byte, error) {
	if r == c.last {
		return c.lastReceipts, nil
	}
	body := make([]byte, r.size)
	if _, err := c.file.ReadAt(body, r.offset); err != nil {
		return nil, err
	}
	fields := cursor{data: body[1:]}
	fields.bytes()
	fields.times()
	size := fields.uvar()
	method := fields.take(1)
	if fields.failed || size > 2*recordSize {
		return nil, c.damaged(r.offset, "%v", errMalformed)
	}
	plain, err := c.coder.Decompress(nil, compression.Method(method[0]), fields.data, int(size))
	if err != nil {
		return nil, c.damaged(r.offset, "%v", err)
	}
	c.last, c.lastReceipts = r, plain
	return plain, nil
}

// A filed receipt is one of a book's. Its steps are nil if they were too many to keep.
type filed struct {
	receipt
	// age is its position among those of its device.
	age    int
	record *record
	// stepsFrom and stepsTo are where the record has the steps.
	stepsFrom, stepsTo int
}

// maxHeld is how many bytes of one device's receipts stay in memory.
const maxHeld = 16 << 20

// receiptsOf returns a device's receipts in the order of the book. It may leave out those that lie outside some times.
func (c *contents) receiptsOf(d Device, times timerange.Range) (receipts []*filed, err error) {
	held := 0
	for _, r := range c.records[d] {
		if !r.times.Overlaps(times) {
			continue
		}
		plain, err := c.read(r)
		if err != nil {
			return nil, err
		}
		held += len(plain)
		for fields := (cursor{data: plain}); len(fields.data) > 0; {
			f := &filed{receipt: fields.receipt(), age: len(receipts), record: r}
			if fields.failed {
				return nil, c.damaged(r.offset, "%v", errMalformed)
			}
			f.stepsTo = len(plain) - len(fields.data)
			f.stepsFrom = f.stepsTo - len(f.steps)
			if held > maxHeld {
				f.steps = nil
			}
			if f.standing == delivered && !r.confirmed {
				f.standing = unsure
			}
			receipts = append(receipts, f)
		}
	}
	return receipts, nil
}

func (c *contents) stepsOf(f *filed) ([]byte, error) {
	if len(f.steps) == f.stepsTo-f.stepsFrom {
		return f.steps, nil
	}
	plain, err := c.read(f.record)
	if err != nil {
		return nil, err
	}
	return plain[f.stepsFrom:f.stepsTo], nil
}

func (c *contents) timesOf(f *filed) ([]int64, error) {
	steps, err := c.stepsOf(f)
	if err != nil {
		return nil, err
	}
	times, err := f.decodeTimes(steps)
	if err != nil {
		return nil, c.damaged(f.record.offset, "%v", err)
	}
	return times, nil
}

// copyTo writes one of its receipts into another book.
func (c *contents) copyTo(out *writer, d Device, f *filed) (err error) {
	whole := f.receipt
	whole.steps, err = c.stepsOf(f)
	if err != nil {
		return err
	}
	return out.add(d, &whole)
}
