package dataset

import (
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/magiconair/properties"

	"tsload/internal/fault"
	"tsload/internal/storage"
)

// readProperties returns the values of a Java properties file, trimmed as the server trims them. One that does not exist has none.
func readProperties(name string) (map[string]string, error) {
	text, err := storage.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	// The library takes a line that is continued over CR LF for ended.
	parsed, err := loader.LoadBytes(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
	if err != nil {
		return nil, err
	}
	values := parsed.Map()
	for key, value := range values {
		values[key] = strings.TrimSpace(value)
	}
	return values, nil
}

// properties is readProperties, with a warning for a file that cannot be read.
func (s *search) properties(name string) map[string]string {
	values, err := readProperties(name)
	if err != nil {
		s.warnOnce(fault.New(fault.Precision, ShortPath(name), "cannot read the server's settings: %v", err).Advise(stateSettings))
	}
	return values
}

const stateSettings = "check the precision and the partition interval yourself"

func firstThatExists(dir string, names ...string) string {
	for _, name := range names {
		name = storage.Join(dir, filepath.FromSlash(name))
		if exists(name) {
			return name
		}
	}
	return ""
}

// nodeProperties returns the file in which a DataNode has recorded who it is, or "" if the directory is no DataNode's.
func nodeProperties(dir string) string {
	return firstThatExists(dir, "system/system.properties", "system/schema/system.properties")
}

// configuration returns the files with a home's settings: one since 1.3.3, two since 1.0, and another before.
func configuration(home string) (files []string) {
	for _, names := range [][]string{{"system"}, {"common", "datanode"}, {"engine"}} {
		for _, name := range names {
			files = append(files, storage.Join(home, "conf", "iotdb-"+name+".properties"))
		}
		if slices.ContainsFunc(files, exists) {
			return files
		}
		files = nil
	}
	return nil
}

// configuredDataFolders returns the real paths of those that a home's settings name.
func configuredDataFolders(home string) []string {
	return configuredFolders(home, "dn_data_dirs", "data_dirs")
}

// configuredFolders returns the real paths that some settings of a home list. Commas divide disks, and semicolons tiers.
func configuredFolders(home string, keys ...string) (folders []string) {
	for _, file := range configuration(home) {
		values, _ := readProperties(file) // reported with the settings
		for _, key := range keys {
			for _, name := range strings.FieldsFunc(values[key], func(r rune) bool { return r == ',' || r == ';' }) {
				name = filepath.FromSlash(strings.TrimSpace(name))
				if !storage.IsAbs(name) {
					name = storage.Join(home, name)
				}
				folders = append(folders, realOrAbsolute(name))
			}
		}
	}
	return folders
}
