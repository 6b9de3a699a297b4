// Package apache builds and runs Apache's implementations of TsFile, and tsload itself, for the
// interoperability tests and the benchmark. The product does not import it.
package apache

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// CacheDir returns the folder of that name in the user's cache, creating it if need be.
func CacheDir(name string) (string, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "tsload", name)
	return dir, os.MkdirAll(dir, 0o755)
}

// Cached returns a folder under CacheDir(name) that build has filled. It calls build only once for
// a key, which must hold everything that the contents depend on.
func Cached(name string, key []string, build func(dir string) error) (string, error) {
	parent, err := CacheDir(name)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", key))
	dir := filepath.Join(parent, fmt.Sprintf("%x", sum[:8]))
	if exists(dir) {
		return dir, nil
	}

	// The rename keeps an interrupted or concurrent build from being taken for a finished one.
	partial, err := os.MkdirTemp(parent, "partial-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(partial)
	if err := build(partial); err != nil {
		return "", fmt.Errorf("building %s: %w", name, err)
	}
	if err := os.Rename(partial, dir); err != nil && !exists(dir) {
		return "", err
	}
	return dir, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
