package apache

import (
	"io/fs"
	"path/filepath"
)

// TsFilesUnder lists the TsFiles in dir and in the folders below it, in the order of their paths.
func TsFilesUnder(dir string) ([]string, error) {
	var paths []string
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".tsfile" {
			paths = append(paths, path)
		}
		return err
	})
	return paths, err
}
