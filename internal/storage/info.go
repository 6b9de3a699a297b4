package storage

import (
	"hash/crc32"
	"io/fs"
	"path"
	"time"

	"tsload/internal/storage/s3"
)

// An objectInfo describes an object, or a folder: a prefix, up to a slash, that any key has.
type objectInfo struct {
	object   s3.Object
	isFolder bool
}

func folderInfo(name s3.Name) *objectInfo {
	return &objectInfo{object: s3.Object{Name: name}, isFolder: true}
}

// A version is what one key held at one time.
type version struct {
	name s3.Name
	etag string
}

func versionOf(o s3.Object) version { return version{o.Name, o.ETag} }

func (i *objectInfo) version() version  { return versionOf(i.object) }
func (i *objectInfo) Name() string      { return path.Base(i.object.String()) }
func (i *objectInfo) Size() int64       { return i.object.Size }
func (i *objectInfo) IsDir() bool       { return i.isFolder }
func (i *objectInfo) Sys() any          { return nil }
func (i *objectInfo) Mode() fs.FileMode { return typeOf(i.isFolder) | 0o444 }

// ModTime has a digest of the ETag for its part below a millisecond. A store may keep only seconds, and the time must
// change whenever the object does.
func (i *objectInfo) ModTime() time.Time {
	digest := time.Duration(crc32.ChecksumIEEE([]byte(i.object.ETag)))
	return i.object.Modified.Add(digest % time.Millisecond)
}

func typeOf(isFolder bool) fs.FileMode {
	if isFolder {
		return fs.ModeDir
	}
	return 0
}

// A dirEntry is small, since a folder can have a million.
type dirEntry struct {
	folder   *s3.Name
	name     string
	isFolder bool
}

func (e *dirEntry) Name() string               { return e.name }
func (e *dirEntry) IsDir() bool                { return e.isFolder }
func (e *dirEntry) Type() fs.FileMode          { return typeOf(e.isFolder) }
func (e *dirEntry) Info() (fs.FileInfo, error) { return Stat(Child(e.folder.String(), e.name)) }
