package publish

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"log/slog"

	"tsload/internal/fault"
	"tsload/internal/storage"
	"tsload/internal/vfs"
)

// A Manifest is the list of a folder's outputs.
type Manifest interface {
	Write(io.Writer) error
}

// A Change is outputs that arrive, in the place of some that leave.
type Change struct {
	Arriving, Leaving []File
	// Meanwhile is the manifest once the leaving ones have gone, or nil for none. After is the one at the end.
	Meanwhile, After Manifest
}

// CheckRoom fails if a file that is not leaving has the name of one of the outputs.
func (f *Folder) CheckRoom(outputs []File, leaving map[string]bool) error {
	// Publish reports the failure of an earlier change.
	_ = f.Wait()
	for _, o := range outputs {
		name := f.nameOf(o.Path)
		_, err := storage.Lstat(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case !leaving[o.Path] && !f.overlooked[o.Path]:
			return fault.New(fault.Exists, name, "the file exists, and no manifest lists it as an output of this source").
				Advise("tsload removes only its own outputs, so move it away or name another folder with --out")
		}
	}
	return nil
}

// Publish gives the arriving files their final names and lists them. In an object store that takes long, so it
// only begins, and Wait tells how it ends. After an error it may not be called again.
func (f *Folder) Publish(c Change) error {
	if err := f.Wait(); err != nil || f.dryRun {
		return err
	}
	if f.bucket == nil {
		return f.apply(c)
	}
	// The caller goes on, and may change what the manifests are made of.
	after, err := encode(c.After)
	if err == nil && len(c.Leaving) > 0 && c.Meanwhile != nil {
		c.Meanwhile, err = encode(c.Meanwhile)
	}
	if err != nil {
		return err
	}
	c.After = after
	f.bucket.startBacklog(int64(len(after)))
	f.sending.start(func() error { return f.apply(c) })
	return nil
}

// Wait returns once all that Publish and Park have begun is done.
func (f *Folder) Wait() error { return f.sending.wait() }

func encode(m Manifest) (vfs.Bytes, error) {
	if encoded, ok := m.(vfs.Bytes); ok {
		return encoded, nil
	}
	var data bytes.Buffer
	err := m.Write(&data)
	return data.Bytes(), err
}

func (f *Folder) apply(c Change) error {
	pending := pendingList{FormatVersion: pendingVersion}
	var old []string
	for _, o := range c.Leaving {
		old = append(old, o.Path)
		pending.Files = append(pending.Files, pendingFile{Path: o.Path})
	}
	for _, o := range c.Arriving {
		pending.Files = append(pending.Files, pendingFile{o.Path, o.Checksum})
	}
	list, err := json.Marshal(pending)
	if err != nil {
		return err
	}
	if err := f.place.writePending(list); err != nil {
		return err
	}
	if len(old) > 0 {
		if err := f.place.writeManifest(c.Meanwhile); err != nil {
			return err
		}
		if err := f.place.remove(old); err != nil {
			return err
		}
	}
	if err := f.place.moveIn(c.Arriving); err != nil {
		return err
	}
	if err := f.place.writeManifest(c.After); err != nil {
		return err
	}
	slog.Debug("published", "arrived", len(c.Arriving), "left", len(c.Leaving))
	return f.place.removePending()
}
