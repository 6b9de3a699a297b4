package source

import (
	"path/filepath"
	"regexp"
	"strconv"

	"tsload/internal/manifest"
)

// serverPath is where IoTDB keeps a file:
//
//	{sequence|unsequence}/<database>/<region>/<partition>/<created ms>-<version>-<inner>-<cross>.tsfile
var serverPath = regexp.MustCompile(
	`(?:^|/)(sequence|unsequence)/([^/]+)/(\d{1,18})/(-?\d{1,18})/(?:(\d{1,18})-(\d{1,18})(?:-\d+){1,2}\.tsfile|[^/]+)$`)

// Origin returns where an IoTDB data directory has the input, or nil if it is not in one.
func (in Input) Origin() *manifest.Origin {
	named, _ := filepath.Abs(in.Path)
	for _, name := range []string{named, in.Real} {
		m := serverPath.FindStringSubmatch(filepath.ToSlash(name))
		if m == nil {
			continue
		}
		number := func(i int) *int64 {
			if n, err := strconv.ParseInt(m[i], 10, 64); err == nil {
				return &n
			}
			return nil
		}
		return &manifest.Origin{
			Space: m[1], Database: manifest.ValidName(m[2]), Region: *number(3), Partition: *number(4), CreatedMS: number(5), Version: number(6),
		}
	}
	return nil
}
