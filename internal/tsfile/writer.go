package tsfile

import (
	"io"
	"math"

	"tsload/internal/fault"
)

// A Writer writes a TsFile. Devices must come in index order, and each time chunk must be followed
// by one chunk for every column of its device.
//
// What the index will need goes to a log, which the caller can spill to bound memory:
//
//	u8 0xFF,  vstr device id                                           when the device changes
//	u8 role,  u8 data type,  vstr measurement,  i64 offset,  statistics      for each chunk
type Writer struct {
	out       io.Writer
	version   Version
	offset    int64
	device    DeviceID
	timePages int
	chunks    int
	log       spool
}

const logDevice = 0xFF

const shorterPartitions = "use shorter partitions"

// NewWriter starts a file.
func NewWriter(out io.Writer, v Version) *Writer {
	return &Writer{out: out, version: v}
}

func (w *Writer) start() error {
	if w.offset > 0 {
		return nil
	}
	return w.write(append([]byte(magic), byte(w.version)))
}

func (w *Writer) write(p []byte) error {
	w.offset += int64(len(p))
	_, err := w.out.Write(p)
	return err
}

// WriteChunk adds a chunk. Each time chunk starts a chunk group, so that every reader pairs alike.
func (w *Writer) WriteChunk(device DeviceID, c *EncodedChunk) error {
	isNew := device != w.device
	switch {
	case isNew && device.Compare(w.device) < 0:
		return fault.Bug("device %v is written after %v", device, w.device)
	case len(c.Bytes) > math.MaxInt32:
		return fault.New(fault.Limit, "", "a chunk of %v.%s has grown beyond the 2 GiB that the format allows", device, c.Measurement).Advise(shorterPartitions)
	case c.Role == ValueColumn && (isNew || c.Pages != 0 && c.Pages != w.timePages):
		return fault.Bug("%v.%s has %d pages for %d time pages", device, c.Measurement, c.Pages, w.timePages)
	}
	if isNew {
		if err := w.start(); err != nil {
			return err
		}
		w.device = device
		w.log.tail = appendVstr(append(w.log.tail, logDevice), device)
	}
	if isNew || c.Role == TimeColumn {
		w.timePages = c.Pages
		// The log's spare room serves as scratch space.
		header := device.appendTo(append(w.log.tail, groupMarker), w.version)
		if err := w.write(header[len(w.log.tail):]); err != nil {
			return err
		}
		w.log.tail = header[:len(w.log.tail)]
	}
	w.chunks++
	w.log.tail = appendVstr(append(w.log.tail, byte(c.Role), byte(c.Type)), c.Measurement)
	w.log.tail = c.Stats.appendTo(appendI64(w.log.tail, w.offset))
	w.log.endItem()
	return w.write(c.Bytes)
}

// LogSize returns the memory that the log takes.
func (w *Writer) LogSize() int { return w.log.memory() }

// SpillLog frees the log's memory.
func (w *Writer) SpillLog(save SaveFunc) error { return w.log.spill(save) }
