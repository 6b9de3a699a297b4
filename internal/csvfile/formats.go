package csvfile

import (
	"regexp"
	"strings"

	"tsload/internal/fault"
)

const saveAsCSV = `save the sheet as "CSV UTF-8"`

// otherFormats are what people mistake for CSV. A pattern sees the first bytes of a file, each as one character.
// Where the magic is made of letters, as a column's name might be, the pattern also wants the bytes that follow it.
var otherFormats = []struct {
	pattern      *regexp.Regexp
	name, advice string
}{
	{regexp.MustCompile(`(?s)^PK\x03\x04.*(\[Content_Types\]\.xml|_rels/|xl/|docProps/)`), "an Excel workbook (xlsx)", saveAsCSV},
	{regexp.MustCompile(`(?s)^PK\x03\x04.*opendocument\.spreadsheet`), "an OpenDocument spreadsheet (ods)", saveAsCSV},
	{regexp.MustCompile(`^PK(\x03\x04|\x05\x06)`), "a zip archive", "unpack it first; only gzip and zstd are read directly"},
	{regexp.MustCompile(`^\xd0\xcf\x11\xe0`), "an Excel workbook (xls)", saveAsCSV},
	{regexp.MustCompile(`^BZh[1-9](1AY&SY|\x17rE8P)`), "compressed with bzip2", "decompress it first; only gzip and zstd are read directly"},
	{regexp.MustCompile(`^\xfd7zXZ\x00`), "compressed with xz", "decompress it first; only gzip and zstd are read directly"},
	{regexp.MustCompile(`^(\x1f\x8b|\x28\xb5\x2f\xfd)`), "compressed twice", "decompress it first"},
	{regexp.MustCompile(`(?s)^.{257}ustar( +|)\x00`), "a tar archive", "unpack it first"},
	{regexp.MustCompile(`^PAR1[\x00-\x08\x0e-\x1f]`), "a Parquet file", "pass it as Parquet, with no compression around it"},
	{regexp.MustCompile(`^TsFile[\x03\x04]`), "a TsFile", "pass it as a TsFile, with no compression around it"},
}

// refuseOtherFormat says what a file is, if its first bytes after decompression are not those of text.
func refuseOtherFormat(path string, head []byte) error {
	var characters strings.Builder
	for _, b := range head {
		characters.WriteRune(rune(b))
	}
	for _, format := range otherFormats {
		if format.pattern.MatchString(characters.String()) {
			return fault.New(fault.BadRows, path, "is not CSV text, but %s", format.name).Advise("%s", format.advice)
		}
	}
	return nil
}
