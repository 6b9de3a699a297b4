package storage

import "io/fs"

// A FileSet finds a file under any of its names, as SameFile does. The zero value is empty.
type FileSet struct {
	// A file is in the first if the system has a number for it, and else among those that look like it.
	numbered map[any]string
	alike    map[looks][]namedFile
}

type looks struct{ size, modified int64 }

func looksOf(info fs.FileInfo) looks { return looks{info.Size(), info.ModTime().UnixNano()} }

type namedFile struct {
	name string
	info fs.FileInfo
}

func identityOf(info fs.FileInfo) (identity any, known bool) {
	if object, ok := info.(*objectInfo); ok {
		return object.version(), true
	}
	return inodeOf(info)
}

// Add passes over a file that cannot be looked at.
func (s *FileSet) Add(name string) {
	info, err := Stat(name)
	if err != nil {
		return
	}
	if s.numbered == nil {
		s.numbered, s.alike = map[any]string{}, map[looks][]namedFile{}
	}
	if identity, known := identityOf(info); known {
		s.numbered[identity] = name
		return
	}
	s.alike[looksOf(info)] = append(s.alike[looksOf(info)], namedFile{name, info})
}

// Find returns the name under which the set has a file, if it does.
func (s *FileSet) Find(name string) (other string, found bool) {
	if s.numbered == nil {
		return "", false
	}
	info, err := Stat(name)
	if err != nil {
		return "", false
	}
	if identity, known := identityOf(info); known {
		other, found = s.numbered[identity]
		return other, found
	}
	for _, f := range s.alike[looksOf(info)] {
		if SameFile(info, f.info) {
			return f.name, true
		}
	}
	return "", false
}
