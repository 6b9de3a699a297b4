package export

import (
	"fmt"

	"tsload/internal/checksum"
	"tsload/internal/export/parquet"
	"tsload/internal/tsfile"
	"tsload/internal/vfs"
)

// maxFileSize is about where a folder goes on in another file.
const maxFileSize = 512 << 20

// An output is one file of a folder, under a temporary name.
type output struct {
	folder *folder
	temp   string
	size   int64
	extent tsfile.Extent
	// devices are those that it has rows of.
	devices []*device
	// checksum is known once it is closed.
	checksum checksum.Sum

	file   vfs.File
	hash   *checksum.Hash
	footer parquet.Footer
	// syncing is how much of it the disk has been started on.
	syncing int64
}

func (e *exporter) createOutput(f *folder) (*output, error) {
	e.outputsBegun++
	temp := e.out.WorkName(fmt.Sprintf("%d.part", e.outputsBegun))
	file, err := e.out.FS().Create(temp)
	if err != nil {
		return nil, err
	}
	return &output{folder: f, temp: temp, file: file, hash: new(checksum.Hash)}, nil
}

func (o *output) isFull() bool { return o.size >= maxFileSize || o.footer.IsFull() }

func (o *output) add(b *block) error {
	if !b.rowGroup.IsEmpty() {
		o.footer.Add(b.rowGroup, o.size)
	}
	o.extent.Add(b.extent)
	for _, d := range b.devices {
		if len(o.devices) == 0 || o.devices[len(o.devices)-1] != d {
			o.devices = append(o.devices, d)
		}
	}
	return o.write(b.bytes)
}

func (o *output) write(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	if _, err := o.file.Write(data); err != nil {
		return err
	}
	o.hash.Add(data)
	o.size += int64(len(data))
	// The disk works while the cores do. The last page is left out, or the next write would have to wait for it.
	const pageSize = 4096
	whole := o.size &^ (pageSize - 1)
	if whole > o.syncing {
		o.file.StartSync(o.syncing, whole-o.syncing)
		o.syncing = whole
	}
	return nil
}

func (o *output) close() error {
	o.checksum = o.hash.Sum()
	o.hash, o.footer = nil, parquet.Footer{}
	return o.file.Close()
}

// discard removes a folder's outputs, to make room on the disk for those that replace them.
func (e *exporter) discard(folders ...*folder) error {
	for _, f := range folders {
		for _, o := range f.outputs {
			if err := e.out.Discard(o.temp); err != nil {
				return err
			}
		}
		f.outputs = nil
	}
	return nil
}
