package source

import (
	"errors"
	"io"
	"io/fs"

	"tsload/internal/fault"
	"tsload/internal/mods"
	"tsload/internal/storage"
)

// A Frozen is the bytes and the deletions of an input, fixed for good. An input that has one is read
// from it alone, whatever happens at its path. It is safe for concurrent use.
type Frozen struct {
	data *io.SectionReader
	// file is nil if data belongs to the caller.
	file      storage.File
	stamp     Stamp
	deletions []companion
	release   release
	// content, if not nil, identifies the file that data was converted from.
	content *Content
	// failure, if not nil, takes the place of all the rest.
	failure *fault.Error
}

// Freeze opens a file and reads its deletion files. It fails with fault.Changed if a server is removing
// the file or is in the middle of a deletion record; a later try then succeeds or finds the file gone.
func Freeze(in Input) (*Frozen, error) {
	// The stamp comes first, so that whatever is written meanwhile makes it stale.
	stamp, err := StampOf(in.Path)
	if err != nil {
		return nil, goneAsChanged(in.Path, err)
	}
	file, err := storage.Open(in.Path)
	if err != nil {
		return nil, goneAsChanged(in.Path, err)
	}
	f := &Frozen{data: io.NewSectionReader(file, 0, stamp.Size), file: file, stamp: stamp}
	if err := f.fixDeletions(in); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// FrozenBytes returns a file that exists at no path and has no deletions. The caller keeps data readable until Close.
func FrozenBytes(data *io.SectionReader) *Frozen {
	return &Frozen{data: data, stamp: Stamp{Size: data.Size()}}
}

// FrozenConversion is FrozenBytes for a TsFile that was made from a file of another format, which has that content and stamp.
func FrozenConversion(data *io.SectionReader, content Content, stamp Stamp) *Frozen {
	return &Frozen{data: data, stamp: stamp, content: &content}
}

// IsConversion reports whether it came from FrozenConversion. f may be nil.
func (f *Frozen) IsConversion() bool { return f != nil && f.content != nil }

// FrozenFailure returns a file whose bytes could not be had. Opening it fails, as opening any bad file does.
func FrozenFailure(why error) *Frozen { return &Frozen{failure: fault.Of(why)} }

// Stamp returns how the file looked when it was frozen. That of FrozenBytes has only a size.
func (f *Frozen) Stamp() Stamp { return f.stamp }

// Close lets go of the file, of which nothing can be read afterwards.
func (f *Frozen) Close() {
	if f.file != nil {
		f.file.Close()
	}
}

func (f *Frozen) fixDeletions(in Input) (err error) {
	in.Frozen = nil
	f.deletions, err = in.companions()
	if err != nil {
		return goneAsChanged(in.Path, err)
	}
	for _, c := range f.deletions {
		if c.isTorn() {
			return ChangedWhileRead(in.Path, "its deletion file")
		}
		if c.Suffix == mods.TextSuffix {
			f.release = in.release()
		}
	}
	// A server removes a file before its deletions, so with the file still there none was missed.
	opened, err := f.file.Stat()
	if err != nil {
		return err
	}
	now, err := storage.Stat(in.Path)
	if err != nil || !storage.SameFile(now, opened) || now.Size() != f.stamp.Size || now.ModTime().UnixNano() != f.stamp.Modified {
		return ChangedWhileRead(in.Path, "the file")
	}
	return nil
}

// isTorn reports whether the deletion file ends inside a record.
func (c companion) isTorn() bool {
	add := new(mods.Set).AddBinary
	if c.Suffix == mods.TextSuffix {
		add = new(mods.Set).AddText
	}
	return errors.Is(add(c.data), mods.ErrCutOff)
}

func goneAsChanged(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return ChangedWhileRead(path, "the file")
	}
	return err
}
