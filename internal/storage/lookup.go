package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"tsload/internal/fault"
	"tsload/internal/storage/s3"
)

// knowledge is what a session has learnt of the store's keys. It answers from that for as long as the command runs.
type knowledge struct {
	asking singleflight.Group

	mu sync.RWMutex
	// These are by their prefixes. trees are recursive, and levels are not.
	trees, levels map[s3.Name]*listing
	// unlisted has the prefixes whose first page was refused, or was not the last.
	unlisted map[s3.Name]bool
	// single goes before any listing. It has what the session wrote, and what could be learnt only by itself.
	single map[s3.Name]answer
	// writtenTo has the prefixes of the folders whose listings are out of date.
	writtenTo map[s3.Name]bool
}

// An answer with neither field says that there is no such name.
type answer struct {
	info *objectInfo
	err  error
}

func (k *knowledge) forget() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.trees, k.levels = map[s3.Name]*listing{}, map[s3.Name]*listing{}
	k.unlisted, k.writtenTo = map[s3.Name]bool{}, map[s3.Name]bool{}
	k.single = map[s3.Name]answer{}
}

func (k *knowledge) keep(l *listing) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !l.recursive {
		k.levels[l.prefix] = l
		delete(k.writtenTo, l.prefix)
		return
	}
	maps.DeleteFunc(k.trees, func(prefix s3.Name, _ *listing) bool { return startsWith(prefix, l.prefix) })
	maps.DeleteFunc(k.levels, func(prefix s3.Name, _ *listing) bool { return startsWith(prefix, l.prefix) })
	maps.DeleteFunc(k.single, func(name s3.Name, _ answer) bool { return startsWith(name, l.prefix) })
	maps.DeleteFunc(k.writtenTo, func(prefix s3.Name, _ bool) bool { return startsWith(prefix, l.prefix) })
	k.trees[l.prefix] = l
}

func (k *knowledge) note(name s3.Name, a answer) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.single[name] = a
}

// listingOf returns the narrowest listing that tells of a name, or nil. The caller holds the lock.
func (k *knowledge) listingOf(name s3.Name) *listing {
	key := name.Key
	for end := len(key); end >= 0; end-- {
		// A listing's prefix is a folder, or an object's key, which then covers the files beside it.
		if 0 < end && end < len(key) && key[end-1] != '/' && key[end] != '.' {
			continue
		}
		prefix := s3.Name{Bucket: name.Bucket, Key: key[:end]}
		for _, l := range []*listing{k.levels[prefix], k.trees[prefix]} {
			if l != nil && l.tells(name) {
				return l
			}
		}
	}
	return nil
}

func (k *knowledge) recall(name s3.Name) (a answer, isKnown bool) {
	k.mu.RLock()
	defer k.mu.RUnlock()
	if a, ok := k.single[name]; ok {
		return a, true
	}
	for _, contents := range []*listing{k.levels[inside(name)], k.trees[inside(name)]} {
		if contents != nil && (contents.count > 0 || name.Key == "") {
			return answer{info: folderInfo(name)}, true
		}
	}
	l := k.listingOf(name)
	if l == nil {
		return a, false
	}
	return answer{info: l.find(name)}, true
}

// contentsOf returns a listing that has all that is right in a folder, or nil.
func (k *knowledge) contentsOf(prefix s3.Name) *listing {
	k.mu.RLock()
	defer k.mu.RUnlock()
	if k.writtenTo[prefix] {
		return nil
	}
	if l := k.levels[prefix]; l != nil {
		return l
	}
	return k.treeAround(prefix)
}

// treeAround is for a caller that holds the lock.
func (k *knowledge) treeAround(prefix s3.Name) *listing {
	for k.trees[prefix] == nil && prefix.Key != "" {
		prefix = around(prefix)
	}
	return k.trees[prefix]
}

func (s *Session) client(name s3.Name) (*s3.Client, error) {
	if !s.NamesStore {
		return nil, &fs.PathError{Op: "read", Path: name.String(), Err: errNotNamed}
	}
	return s.connect()
}

// A depth is how much of a prefix to list.
type depth int

const (
	firstPage depth = iota // of the level
	wholeLevel
	wholeTree
)

// list asks the store, and keeps nothing. isWhole is false only if there is more than a first page.
func (s *Session) list(prefix s3.Name, d depth) (l *listing, isWhole bool, err error) {
	client, err := s.client(prefix)
	if err != nil {
		return nil, false, err
	}
	l = &listing{prefix: prefix, recursive: d == wholeTree}
	for token := ""; ; {
		page, err := client.List(s.context(), prefix, l.recursive, token)
		if err != nil {
			return nil, false, s.heed(err)
		}
		l.add(page.Objects)
		token = page.Next
		if token == "" || d == firstPage && l.count > 0 {
			return l, token == "", nil
		}
	}
}

// learn is list for a listing that is kept if it is whole. Callers that want the same share the requests.
func (s *Session) learn(prefix s3.Name, d depth) (*listing, error) {
	result, err, _ := s.asking.Do(fmt.Sprint(d, prefix), func() (any, error) {
		l, isWhole, err := s.list(prefix, d)
		if isWhole {
			s.keep(l)
		}
		return l, err
	})
	return result.(*listing), err
}

// learnFolder lists a folder if one request does it, since more questions about it tend to follow.
func (s *Session) learnFolder(prefix s3.Name) error {
	s.mu.RLock()
	isTried := s.unlisted[prefix] || s.levels[prefix] != nil || s.treeAround(prefix) != nil
	s.mu.RUnlock()
	if isTried {
		return nil
	}
	_, err := s.learn(prefix, firstPage)
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unlisted[prefix] = s.levels[prefix] == nil
	return nil
}

// learnName is for a name in a folder that is large, or that may not be listed.
func (s *Session) learnName(name s3.Name) answer {
	alike, err := s.learn(name, wholeLevel)
	if err == nil {
		return answer{info: alike.find(name)}
	}
	if !errors.Is(err, fs.ErrPermission) {
		return answer{err: err}
	}
	// A policy may allow the prefix "backup/" and not "backup".
	contents, err := s.learn(inside(name), firstPage)
	var a answer
	switch {
	case err != nil && !errors.Is(err, fs.ErrPermission):
		return answer{err: err}
	case err != nil:
		a.err = err
	case contents.count > 0 || name.Key == "":
		a.info = folderInfo(name)
	}
	s.note(name, a)
	return a
}

func (s *Session) stat(name s3.Name) (*objectInfo, error) {
	a, isKnown := s.recall(name)
	if !isKnown {
		if err := s.learnFolder(around(name)); err != nil {
			return nil, err
		}
		a, isKnown = s.recall(name)
	}
	if !isKnown {
		a = s.learnName(name)
	}
	if a.info == nil && a.err == nil {
		return nil, &fs.PathError{Op: "stat", Path: name.String(), Err: fs.ErrNotExist}
	}
	return a.info, a.err
}

// readDir returns an error beside the entries if the folder has a key that no path leads to.
func (s *Session) readDir(folder s3.Name) (entries []fs.DirEntry, err error) {
	prefix := inside(folder)
	l := s.contentsOf(prefix)
	if l == nil {
		l, err = s.learn(prefix, wholeLevel)
		if err != nil {
			return nil, err
		}
	}
	if folder.Key != "" && !l.hasAny(prefix.Key) {
		cause := fs.ErrNotExist
		if info, _ := s.stat(folder); info != nil && !info.isFolder {
			cause = syscall.ENOTDIR
		}
		return nil, &fs.PathError{Op: "open", Path: folder.String(), Err: cause}
	}
	for o := range l.within(prefix.Key) {
		name, _, isFolder := strings.Cut(o.Key[len(prefix.Key):], "/")
		isMarker := o.Key == prefix.Key
		isNoName := name == "" || name == "." || name == ".."
		// Some tools mark a folder with an empty object of its name.
		isHidden := !isFolder && !isMarker && l.hasAny(o.Key+"/")
		switch {
		case !isNoName && !isHidden:
			entries = append(entries, &dirEntry{&folder, strings.Clone(name), isFolder})
		case isMarker || !isFolder && o.Size == 0:
		default:
			err = fault.New(fault.BadUsage, folder.String(), "the key %q cannot be a file's path, since it has an empty name, a dot folder or the name of a folder", o.Key).
				Advise("copy what it holds to another key, and remove it")
		}
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// Survey lists, side by side, all that is below some paths and what is right in the folders above them. Later questions
// about those need no request. It leaves errors to those questions, except that a bucket must exist.
func Survey(paths []string) {
	s := current.Load()
	var group errgroup.Group
	group.SetLimit(s3.Transfers)
	above := map[s3.Name]bool{}
	for _, path := range paths {
		if !IsURL(path) {
			continue
		}
		name := nameOf(path)
		group.Go(func() error { return s.surveyBelow(name) })
		for prefix := around(name); !above[prefix]; prefix = around(prefix) {
			above[prefix] = true
			group.Go(func() error {
				_ = s.learnFolder(prefix)
				return nil
			})
		}
	}
	if err := group.Wait(); err != nil {
		s.fail(err)
	}
}

func (s *Session) surveyBelow(name s3.Name) error {
	info, err := s.stat(name)
	if errors.Is(err, s3.ErrNoBucket) {
		return err
	}
	s.mu.RLock()
	isListed := s.treeAround(inside(name)) != nil
	s.mu.RUnlock()
	if info != nil && info.isFolder && !isListed {
		_, _ = s.learn(inside(name), wholeTree)
	}
	return nil
}

// Forget drops what is known of the store's keys, for a command that watches them.
func Forget() { current.Load().forget() }
