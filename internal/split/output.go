package split

import (
	"errors"

	"tsload/internal/checksum"
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/tsfile"
	"tsload/internal/vfs"
)

const (
	// Writes are gathered up to this size, unless memory runs short first.
	writeSize = 256 << 10
	// A piece this large is not worth copying into the buffer.
	directSize = 128 << 10
	// The disk is started on each stretch of this size, so that it works while the cores do.
	syncSize = 1 << 20
	pageSize = 4096
)

// An output is one partition's file, under a temporary name.
type output struct {
	stage  *stage
	slot   partition.Slot
	temp   string
	writer *tsfile.Writer
	extent manifest.Extent

	buffer []byte
	hash   checksum.Hash
	// file stays open only while the process has descriptors to spare.
	file          vfs.File
	size, syncing int64
	spilled       []spoolRange
}

func (o *output) memory() int64 { return int64(cap(o.buffer) + o.writer.LogSize()) }

func (o *output) Write(p []byte) (int, error) {
	if len(p) >= directSize || len(o.buffer)+len(p) > writeSize {
		if err := o.flush(); err != nil {
			return 0, err
		}
	}
	if len(p) >= directSize {
		return len(p), o.store(p)
	}
	o.buffer = append(o.buffer, p...)
	return len(p), nil
}

func (o *output) flush() error {
	data := o.buffer
	if o.buffer = o.buffer[:0]; len(data) == 0 {
		return nil
	}
	return o.store(data)
}

func (o *output) open() (vfs.File, error) {
	switch {
	case o.file != nil:
		return o.file, nil
	case o.size == 0:
		return o.stage.fs.Create(o.temp)
	default:
		return o.stage.fs.Append(o.temp)
	}
}

func (o *output) store(p []byte) error {
	o.hash.Add(p)
	if o.stage.dryRun {
		o.size += int64(len(p))
		return nil
	}
	file, err := o.open()
	if err != nil {
		return err
	}
	if o.file == nil && o.stage.heldOpen.TryAcquire(1) {
		o.file = file
	}
	o.size += int64(len(p))
	_, err = file.Write(p)
	// The last page is left out, or the next write would have to wait for it.
	if whole := o.size &^ (pageSize - 1); whole-o.syncing >= syncSize {
		file.StartSync(o.syncing, whole-o.syncing)
		o.syncing = whole
	}
	if o.file == nil {
		err = errors.Join(err, file.Close())
	}
	return err
}

// sync makes the file durable, and closes it.
func (o *output) sync() error {
	if o.stage.dryRun {
		return nil
	}
	file, err := o.open()
	if err != nil {
		return err
	}
	if err = file.Sync(); o.file == nil {
		return errors.Join(err, file.Close())
	}
	return errors.Join(err, o.close())
}

func (o *output) close() error {
	file := o.file
	if file == nil {
		return nil
	}
	o.file = nil
	o.stage.heldOpen.Release(1)
	return file.Close()
}
