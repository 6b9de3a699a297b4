package backfill

import (
	"bytes"
	"encoding/json"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tsload/internal/csvfile"
	"tsload/internal/manifest/exported"
	"tsload/internal/parquetfile"
	"tsload/internal/partition"
	"tsload/internal/storage"
	"tsload/internal/tsfile"
)

// A Format is a kind of file.
type Format string

// The formats. NDJSON is only what cat prints.
const (
	CSV     Format = "csv"
	Parquet Format = "parquet"
	NDJSON  Format = "ndjson"
)

var (
	compressedEndings = []string{".gz", ".gzip", ".zst", ".zstd"}
	csvEndings        = []string{".csv", ".tsv", ".tab", ".xlsx", ".xls"} // the last two, to be told that they are not CSV
	parquetEndings    = []string{".parquet", ".pq"}
	jsonEndings       = []string{".ndjson", ".jsonl"}

	// knownStart matches the headers that need no flag.
	knownStart = regexp.MustCompile(`(?i)^\s*"?(time|device)"? *[,;\t|] *"?(root\.|device|measurement)`)
	jsonStart  = []byte(`{"device":`)
)

// Stem returns a file's name without the endings of its format.
func Stem(name string) string {
	for _, endings := range [][]string{compressedEndings, slices.Concat(csvEndings, parquetEndings, jsonEndings)} {
		if hasEnding(name, endings) && name != filepath.Ext(name) {
			name = strings.TrimSuffix(name, filepath.Ext(name))
		}
	}
	return name
}

func hasEnding(name string, endings []string) bool {
	return slices.Contains(endings, strings.ToLower(filepath.Ext(name)))
}

// Detect returns "" for a file that is to be taken for a TsFile: one that starts as such, cannot be read, or shows no
// sign of being anything else. expectsRows says that the user's flags are such a sign.
func Detect(path string, expectsRows bool) Format {
	file, err := storage.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	if tsfile.HasMagic(file) {
		return ""
	}
	const enough = 256
	head, _ := io.ReadAll(io.NewSectionReader(file, 0, enough))
	if parquetfile.HasMagic(head) || hasEnding(path, parquetEndings) {
		return Parquet
	}
	name := path
	if hasEnding(name, compressedEndings) {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	// Reading the file reports what is wrong with it.
	text, _ := csvfile.StartsWith(file, enough)
	switch {
	case bytes.HasPrefix(text, jsonStart) || hasEnding(name, jsonEndings):
		return NDJSON
	case expectsRows || hasEnding(name, csvEndings) || knownStart.Match(text):
		return CSV
	}
	return ""
}

// ExportOf returns what a file of Parquet says of itself, or nil if tsload did not export it.
func ExportOf(path string, size int64) *Export {
	file, err := storage.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	stored, err := parquetfile.Open(path, file, size)
	if err != nil {
		return nil
	}
	text, isOurs := stored.Lookup(exported.MetadataKey)
	var m exported.Metadata
	if !isOurs || json.Unmarshal([]byte(text), &m) != nil || m.FormatVersion > exported.FormatVersion {
		return nil
	}
	// pyarrow keeps the entry when it writes a table again with other columns.
	isSame := func(described exported.Column, c parquetfile.Column) bool { return described.Name == c.Name }
	precision, err := partition.ParsePrecision(string(m.Precision))
	if err != nil || !slices.EqualFunc(m.Columns, stored.Columns, isSame) {
		return nil
	}
	return &Export{Settings: exported.Settings{Format: exported.Parquet, Precision: precision}, Schema: m.Schema}
}
