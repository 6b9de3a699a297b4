package folder

import (
	"errors"
	"slices"

	"tsload/internal/checksum"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/vfs"
)

const (
	// Writes are gathered up to this size, unless memory runs short first.
	writeSize = 256 << 10
	// A piece this large is not worth copying into the buffer.
	directSize = 48 << 10
	// Small, since each of thousands of outputs has one that is partly filled.
	blockSize = 4 << 10
	// The disk is started on each stretch of this size, so that it works while the cores do.
	syncSize = 128 << 10
	pageSize = 4096
)

// An output is one partition's file, under a temporary name.
type output struct {
	stage     *Stage
	partition timerange.Range
	temp      string
	writer    *tsfile.Writer
	extent    tsfile.Extent

	blocks [][]byte
	// sealing outputs work at the same time, and so leave the stage's blocks alone.
	sealing bool
	hash    checksum.Hash
	// file stays open only while the process has descriptors to spare.
	file          vfs.File
	size, syncing int64
}

func (o *output) memory() int64 { return int64(len(o.blocks)*blockSize + o.writer.LogSize()) }

func (o *output) Write(p []byte) (int, error) {
	if len(p) >= directSize || len(o.blocks)*blockSize+len(p) > writeSize || o.sealing {
		return len(p), o.flush(p)
	}
	for rest := p; len(rest) > 0; {
		if len(o.blocks) == 0 || len(o.blocks[len(o.blocks)-1]) == blockSize {
			o.blocks = append(o.blocks, o.stage.free.take())
		}
		last := &o.blocks[len(o.blocks)-1]
		n := min(len(rest), blockSize-len(*last))
		*last = append(*last, rest[:n]...)
		rest = rest[n:]
	}
	return len(p), nil
}

// flush writes what is gathered, and then more.
func (o *output) flush(more []byte) error {
	if len(o.blocks)+len(more) == 0 {
		return nil
	}
	pieces := append(o.blocks, more) //nolint:gocritic // the blocks are done with
	err := o.store(pieces)
	if !o.sealing {
		o.stage.free = append(o.stage.free, o.blocks...)
	}
	clear(pieces)
	o.blocks = pieces[:0]
	return err
}

// freeBlocks are reused, so that buffering leaves nothing for the garbage collector.
type freeBlocks [][]byte

func (f *freeBlocks) take() []byte {
	if len(*f) == 0 {
		*f = slices.AppendSeq(*f, slices.Chunk(make([]byte, 16*blockSize), blockSize))
	}
	last := len(*f) - 1
	block := (*f)[last]
	*f = (*f)[:last]
	return block[:0]
}

func (o *output) open() (vfs.File, error) {
	switch {
	case o.file != nil:
		return o.file, nil
	case o.size == 0:
		return o.stage.folder.fs.Create(o.temp)
	default:
		return o.stage.folder.fs.Append(o.temp)
	}
}

func (o *output) store(pieces [][]byte) error {
	var size int64
	for _, p := range pieces {
		o.hash.Add(p)
		size += int64(len(p))
	}
	if o.stage.folder.dryRun {
		o.size += size
		return nil
	}
	file, err := o.open()
	if err != nil {
		return err
	}
	if o.file == nil && o.stage.folder.heldOpen.TryAcquire(1) {
		o.file = file
	}
	o.size += size
	err = vfs.WriteAll(file, pieces)
	// The last page is left out, or the next write would have to wait for it.
	whole := o.size &^ (pageSize - 1)
	if whole-o.syncing >= syncSize {
		file.StartSync(o.syncing, whole-o.syncing)
		o.syncing = whole
	}
	if o.file == nil {
		err = errors.Join(err, file.Close())
	}
	if !o.sealing {
		o.stage.early.note(o.stage.folder.fs, o.temp, size)
	}
	return err
}

// sync makes the file durable, and closes it.
func (o *output) sync() error {
	if o.stage.folder.dryRun {
		return nil
	}
	file, err := o.open()
	if err != nil {
		return err
	}
	err = file.Sync()
	if o.file == nil {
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
	o.stage.folder.heldOpen.Release(1)
	return file.Close()
}
