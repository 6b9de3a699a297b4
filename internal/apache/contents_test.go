//go:build interop

package apache

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// contents is what a reader found in a file, or what a writer was given for it.
type contents struct {
	series     map[seriesKey][]point
	tables     map[string]string
	properties map[string]string
	err        error
}

// seriesKey holds names escaped as in the corpus's digests.
type seriesKey struct {
	device, measurement, dataType string
}

// rowsType marks the series that lists the rows of an aligned device, all-null ones included.
const rowsType = "VECTOR"

// A point's value is its big-endian bytes in hexadecimal, after its length for a byte string.
type point struct {
	time  int64
	value string
}

func newContents() *contents {
	return &contents{series: map[seriesKey][]point{}, tables: map[string]string{}, properties: map[string]string{}}
}

// parseContents reads what the Java and Python programs print, by file. Fields are separated by
// tabs, and each line belongs to the last "file" line before it:
//
//	file      PATH
//	series    DEVICE  MEASUREMENT  TYPE  TIME:VALUE TIME:VALUE ...
//	table     NAME    COLUMN:TYPE:CATEGORY ...
//	property  KEY     VALUE
//	error     MESSAGE
//
// Other lines are the libraries' own chatter.
func parseContents(output string) (map[string]*contents, error) {
	files := map[string]*contents{}
	var file *contents
	for line := range strings.Lines(output) {
		fields := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		switch fields[0] {
		case "file":
			file = newContents()
			files[fields[1]] = file
		case "series":
			key := seriesKey{fields[1], fields[2], fields[3]}
			for text := range strings.FieldsSeq(fields[4]) {
				timeText, value, _ := strings.Cut(text, ":")
				time, err := strconv.ParseInt(timeText, 10, 64)
				if err != nil {
					return nil, err
				}
				file.series[key] = append(file.series[key], point{time, value})
			}
		case "table":
			file.tables[fields[1]] = fields[2]
		case "property":
			file.properties[fields[1]] = fields[2]
		case "error":
			file.err = errors.New(fields[1])
		}
	}
	return files, nil
}

// union joins the points of files. Points of equal time keep their order.
func union(files ...*contents) *contents {
	all := newContents()
	for _, file := range files {
		all.err = errors.Join(all.err, file.err)
		for key, points := range file.series {
			all.series[key] = append(all.series[key], points...)
		}
	}
	for _, points := range all.series {
		slices.SortStableFunc(points, func(a, b point) int { return cmp.Compare(a.time, b.time) })
	}
	return all
}

// digest has a line for each series, in the format of the corpus's .expect.tsv files.
func (c *contents) digest() []string {
	var lines []string
	for key, points := range c.series {
		hash := sha256.New()
		for _, p := range points {
			value, _ := hex.DecodeString(p.value)
			hash.Write(append(binary.BigEndian.AppendUint64(nil, uint64(p.time)), value...))
		}
		lines = append(lines, fmt.Sprintf("%s\t%s\t%s\t%d\t%d\t%d\t%x", key.device, key.measurement, key.dataType,
			len(points), points[0].time, points[len(points)-1].time, hash.Sum(nil)))
	}
	return lines
}

// customProperties leaves out those that describe one file's own pages.
func (c *contents) customProperties() map[string]string {
	custom := maps.Clone(c.properties)
	maps.DeleteFunc(custom, func(key, _ string) bool {
		return strings.HasPrefix(key, "encrypt") || strings.HasPrefix(key, "tablePointCount.")
	})
	return custom
}
