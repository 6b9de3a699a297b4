package storage

import (
	"errors"
	"io"
	"io/fs"

	"tsload/internal/storage/s3"
)

// An objectFile reads one version of an object. Opening it makes no request, and closing it leaves what was read in the spool.
type objectFile struct {
	*io.SectionReader
	name string
	info *objectInfo
}

func (s *Session) open(name string) (File, error) {
	info, err := s.stat(nameOf(name))
	if err != nil {
		return nil, err
	}
	if info.isFolder {
		return nil, &fs.PathError{Op: "read", Path: name, Err: ErrNotRegular}
	}
	if !s.Follows {
		s.read.add(info.object.Name)
	}
	return &objectFile{io.NewSectionReader(objectReader{s, info.object}, 0, info.Size()), name, info}, nil
}

func (f *objectFile) Name() string               { return f.name }
func (f *objectFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *objectFile) Close() error               { return nil }

type objectReader struct {
	session *Session
	object  s3.Object
}

// ReadAt is for bytes that the object has.
func (r objectReader) ReadAt(p []byte, offset int64) (done int, err error) {
	for done < len(p) && err == nil {
		var n int
		n, err = r.session.spool.readSome(r.object, p[done:], offset+int64(done))
		done += n
	}
	if errors.Is(err, s3.ErrCondition) {
		r.session.relearn(r.object.Name)
	}
	return done, r.session.heed(err)
}

// ExpectWhole says that all of a file is about to be read from its start, so that its download need not begin small.
func ExpectWhole(name string) {
	if !IsURL(name) {
		return
	}
	s := current.Load()
	info, err := s.stat(nameOf(name))
	if err == nil && info.Size() > smallSize {
		s.spool.expectWhole(info.object)
	}
}
