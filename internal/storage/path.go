package storage

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"tsload/internal/storage/s3"
)

// IsURL reports whether a path is s3://bucket or s3://bucket/key.
func IsURL(name string) bool { return strings.HasPrefix(name, s3.Scheme) }

// nameOf returns the bucket and the clean key of a URL. The key is "" for the bucket itself.
func nameOf(url string) s3.Name {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(url, s3.Scheme), "/")
	return s3.Name{Bucket: bucket, Key: path.Clean("/" + key)[1:]}
}

// inside returns the prefix of all that a folder holds.
func inside(folder s3.Name) s3.Name {
	if folder.Key != "" {
		folder.Key += "/"
	}
	return folder
}

// around returns the prefix of the folder that holds an object or a folder.
func around(name s3.Name) s3.Name {
	name.Key, _ = path.Split(strings.TrimSuffix(name.Key, "/"))
	return name
}

func startsWith(name, prefix s3.Name) bool {
	return name.Bucket == prefix.Bucket && strings.HasPrefix(name.Key, prefix.Key)
}

// The functions below are those of path/filepath, for which a bucket is a root.

// Clean is filepath.Clean.
func Clean(name string) string {
	if IsURL(name) {
		return nameOf(name).String()
	}
	return filepath.Clean(name)
}

// Join is filepath.Join.
func Join(elements ...string) string {
	if len(elements) > 0 && IsURL(elements[0]) {
		return Clean(filepath.ToSlash(strings.Join(elements, "/")))
	}
	return filepath.Join(elements...)
}

// Dir is filepath.Dir.
func Dir(name string) string {
	if !IsURL(name) {
		return filepath.Dir(name)
	}
	folder, _ := path.Split(name)
	if folder == s3.Scheme {
		return name
	}
	return Clean(folder)
}

// IsAbs is filepath.IsAbs.
func IsAbs(name string) bool { return IsURL(name) || filepath.IsAbs(name) }

// Abs is filepath.Abs.
func Abs(name string) (string, error) {
	if IsURL(name) {
		return Clean(name), nil
	}
	return filepath.Abs(name)
}

// RealPath returns the absolute path of an existing file, without symbolic links.
func RealPath(name string) (string, error) {
	if IsURL(name) {
		_, err := Stat(name)
		if err != nil {
			return "", err
		}
		return Clean(name), nil
	}
	// Not filepath.Abs, which would take "link/.." for ".".
	if !filepath.IsAbs(name) && filepath.VolumeName(name) == "" {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		name = Child(here, name)
	}
	return filepath.EvalSymlinks(name)
}

// Separator returns what stands between the names in a path.
func Separator(name string) string {
	if IsURL(name) {
		return "/"
	}
	return string(filepath.Separator)
}

// Child is Join without the cleaning, which would take "link/.." for ".".
func Child(dir, name string) string {
	separator := Separator(dir)
	return strings.TrimSuffix(dir, separator) + separator + name
}

// IsWithin reports whether a clean path is a directory, or lies in it.
func IsWithin(name, dir string) bool {
	return strings.HasPrefix(name+Separator(name), Child(dir, ""))
}
