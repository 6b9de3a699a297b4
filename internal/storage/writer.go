package storage

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"tsload/internal/storage/s3"
)

// A Writer changes the objects in one folder, so that Stat and ReadDir tell of it. Its methods take whole URLs, and no
// write replaces an object that the caller has not named by its ETag.
type Writer struct {
	session *Session
	client  *s3.Client
	prefix  s3.Name
}

// NewWriter makes no request.
func NewWriter(folder string) (*Writer, error) {
	s := current.Load()
	w := &Writer{session: s, prefix: inside(nameOf(folder))}
	s.read.addOutput(w.prefix)
	var err error
	w.client, err = s.client(w.prefix)
	return w, err
}

// Space returns how much temporary space the downloads may take.
func (w *Writer) Space() int64 { return w.session.space() }

// Timeout returns how long a silence must last to count as a failure.
func (w *Writer) Timeout() time.Duration { return w.client.Timeout() }

// Linger lets all requests from now on outlast the command's context by that long.
func (w *Writer) Linger(while time.Duration) { w.session.requests.Store(new(w.session.outlast(while))) }

// Stop ends the command, for a reason that nothing else may be there to see.
func (w *Writer) Stop(why error) { w.session.fail(why) }

// Relist replaces all that is known of the folder.
func (w *Writer) Relist() error {
	l, _, err := w.session.list(w.prefix, wholeTree)
	if err == nil {
		w.session.keep(l)
	}
	return err
}

// Relearn replaces what is known of one object.
func (w *Writer) Relearn(url string) error {
	name := nameOf(url)
	l, _, err := w.session.list(name, wholeLevel)
	if err == nil {
		w.session.note(name, answer{info: l.find(name)})
	}
	return err
}

// ETag returns that of the version which Open would read, or "" if there is none.
func (w *Writer) ETag(url string) string {
	info, err := w.session.stat(nameOf(url))
	if err != nil {
		return ""
	}
	return info.object.ETag
}

// Head asks the store about the object that is there now, of which Stat then tells too.
func (w *Writer) Head(url string) (s3.Head, error) {
	head, err := w.client.Head(w.session.context(), nameOf(url))
	// Under a policy for some prefixes only, a missing object looks like a forbidden one.
	isRefused := errors.Is(err, fs.ErrPermission)
	if err != nil && !isRefused && !errors.Is(err, fs.ErrNotExist) {
		return head, w.session.heed(err)
	}
	if isRefused || head.ETag != w.ETag(url) {
		if err := w.Relearn(url); err != nil {
			return head, err
		}
	}
	if _, statErr := Stat(url); isRefused && errors.Is(statErr, fs.ErrNotExist) {
		return head, statErr
	}
	return head, err
}

// Put writes an object in the place of the one with an ETag, or with "" of none. It returns the new ETag.
func (w *Writer) Put(url string, data []byte, checksum, replaces string) (string, error) {
	write := s3.Write{Name: nameOf(url), Body: io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), Checksum: checksum, Replaces: replaces}
	etag, err := w.client.Put(w.session.context(), write)
	return etag, w.written(write.Name, write.Body.Size(), etag, err)
}

// Upload is Put for a local file of any size.
func (w *Writer) Upload(url, local, checksum, replaces string) error {
	file, err := os.Open(local)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	write := s3.Write{Name: nameOf(url), Body: io.NewSectionReader(file, 0, info.Size()), Checksum: checksum, Replaces: replaces}
	etag, err := w.client.Upload(w.session.context(), w.session.aborting, write)
	return w.written(write.Name, info.Size(), etag, err)
}

// Copy has the store copy an object that was written with that checksum.
func (w *Writer) Copy(url, original, checksum string) error {
	info, err := w.session.stat(nameOf(original))
	if err != nil {
		return err
	}
	etag, err := w.client.Copy(w.session.context(), info.object, nameOf(url), checksum)
	return w.written(nameOf(url), info.Size(), etag, err)
}

// Remove succeeds also if there is no such object.
func (w *Writer) Remove(url string) error {
	err := w.client.Remove(w.session.context(), nameOf(url))
	return w.changed(nameOf(url), nil, err)
}

// AbortUploads aborts the multipart uploads to one object.
func (w *Writer) AbortUploads(url string) error {
	return w.session.heed(w.client.AbortUploads(w.session.context(), nameOf(url)))
}

func (w *Writer) written(name s3.Name, size int64, etag string, err error) error {
	return w.changed(name, &objectInfo{object: s3.Object{Name: name, Size: size, Modified: time.Now(), ETag: etag}}, err)
}

// changed notes what a key holds after a request, unless that failed.
func (w *Writer) changed(name s3.Name, info *objectInfo, err error) error {
	s := w.session
	s.mu.Lock()
	s.writtenTo[around(name)] = true
	s.mu.Unlock()
	if err == nil {
		s.note(name, answer{info: info})
	}
	return s.heed(err)
}

// Pause waits, unless the command ends first.
func (w *Writer) Pause(while time.Duration) error {
	select {
	case <-time.After(while):
		return nil
	case <-w.session.context().Done():
		return context.Cause(w.session.context())
	}
}
