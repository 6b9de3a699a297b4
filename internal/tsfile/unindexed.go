package tsfile

import (
	"io"

	"tsload/internal/fault"
)

// OpenUnindexed opens a file whose index is of no use. It has no devices until SetIndex, and Records
// reads on to its last byte. A damaged file may still have its metadata, and statedEnd is then where
// that puts the end of the data; otherwise it is 0.
func OpenUnindexed(path string, r io.ReaderAt, size int64) (f *File, statedEnd int64, err error) {
	f = newFile(path, r, size)
	if err := f.readHead(); err != nil {
		return nil, 0, err
	}
	if _, err := f.readFooter(); err != nil {
		code := fault.Of(err).Code
		if code != fault.Unsealed && code != fault.Damaged {
			return nil, 0, err
		}
		f.footer = footer{}
	}
	statedEnd = f.dataEnd
	f.dataEnd = size
	return f, statedEnd, nil
}

// SetIndex gives the file these devices, which are in index order, and that end of its data area.
func (f *File) SetIndex(devices []*Device, dataEnd int64) {
	f.devices = deviceList{}
	for _, d := range devices {
		f.devices.add(d.ID, indexRange{})
	}
	f.given = devices
	f.scanned = nil
	f.dataEnd = dataEnd
}
