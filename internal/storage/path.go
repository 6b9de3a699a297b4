package storage

import (
	"os"
	"path"
	"path/filepath"
	"strings"
)

const scheme = "s3://"

// IsURL reports whether a path is s3://bucket or s3://bucket/key.
func IsURL(name string) bool { return strings.HasPrefix(name, scheme) }

// splitURL returns the bucket and the clean key, which is "" for the bucket itself.
func splitURL(name string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(name, scheme), "/")
	return bucket, path.Clean("/" + key)[1:]
}

func urlOf(bucket, key string) string {
	if key == "" {
		return scheme + bucket
	}
	return scheme + bucket + "/" + key
}

// The functions below are those of path/filepath, for which a bucket is a root.

// Clean is filepath.Clean.
func Clean(name string) string {
	if IsURL(name) {
		return urlOf(splitURL(name))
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
	if folder == scheme {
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
