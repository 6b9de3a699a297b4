package csvfile

import (
	"bytes"
	"io"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
)

func gzipped(text string) []byte {
	var stored bytes.Buffer
	w := gzip.NewWriter(&stored)
	w.Name = "in.csv"
	w.Write([]byte(text)) //nolint:errcheck // a buffer takes anything
	w.Close()
	return stored.Bytes()
}

func zstded(text string) []byte { return zstd.EncodeTo(nil, []byte(text)) }

func uncompressed(text string) []byte { return []byte(text) }

var compressors = map[string]func(string) []byte{"": uncompressed, "gzip": gzipped, "zstd": zstded}

func encode(t *testing.T, name, text string) string {
	c, err := chooseCharset(name, nil)
	require.NoError(t, err)
	encoded, err := c.encoding.NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func TestEncodings(t *testing.T) {
	for _, c := range []struct{ stored, mark, flag, cell string }{
		{"utf-8", "", "", "温度"},
		{"utf-8", "\ufeff", "gbk", "温度"},
		{"utf-8", "\ufeff\ufeff", "UTF-8-SIG", "\ufffd"},
		{"utf-16le", "\ufeff", "", "\ufffd😀\ufffd"},
		{"utf-16be", "\ufeff", "latin1", "é\ufffd"},
		{"utf-16le", "", "", "一"},
		{"utf-16be", "", "", "温度"},
		{"utf-16be", "", "utf-16", "温度"},
		{"utf-32le", "\ufeff", "", "😀\ufffd"},
		{"utf-32be", "\ufeff", "", "😀"},
		{"gbk", "", "GB2312", "温度"},
		{"gbk", "", "cp936", "倈"}, // its second byte is a bar
		{"gb18030", "\ufeff", "gb18030", "温\ufffd😀"},
		{"shift_jis", "", "Shift_JIS", "表"}, // its second byte is a backslash
		{"windows-1252", "", "latin1", "°€"},
		{"cp437", "", "cp437", "░"},
	} {
		text := c.mark + "Time|a\n" + strings.Repeat("1700000000|"+c.cell+"\n", 500)
		for compression, compress := range compressors {
			stored := compress(encode(t, c.stored, text))
			f, rows, err := readAll(iotest.HalfReader(bytes.NewReader(stored)), Options{Encoding: c.flag, Quoting: Backslash, BlockSize: 100})
			require.NoError(t, err, c)
			assert.Equal(t, Dialect{compression, c.stored, '|', 1}, f.Dialect)
			assert.Equal(t, []string{"Time", "a"}, textsOf(f.Header), c)
			require.Len(t, rows, 500)
			for i, r := range rows {
				require.Equal(t, sound(int64(i+2), "1700000000", c.cell), r, c)
			}
		}
	}
}

func TestUndecodableBytes(t *testing.T) {
	for _, c := range []struct{ encoding, cell, bad string }{
		{"gbk", "温", "\x81\x20\n"},
		{"gbk", "温", "\xce"},
		{"gb18030", "\ufffd", "\xff\n"},
		{"shift_jis", "表", "\x81\n"},
		{"windows-1252", "é", "\x81"},
		{"utf-16le", "\ufffd", "\x00\xd8\n\x00"},
		{"utf-16le", "\ufffd", "1"},
		{"utf-32be", "\ufffd", "\x00\x11\x00\x00"},
	} {
		for _, lines := range []int{0, 1, 3000} {
			stored := encode(t, c.encoding, strings.Repeat(c.cell+"\r\n", lines)+c.cell) + c.bad
			_, rows, err := readAll(strings.NewReader(stored), Options{Encoding: c.encoding, BlockSize: 1000})
			requireFault(t, err, fault.BadRows, int64(lines+1), "not "+c.encoding)
			assert.Len(t, rows, max(lines-1, 0))
		}
	}
}

func TestCheckEncoding(t *testing.T) {
	for _, name := range []string{"", "UTF8", "ascii", "Big5", "euc-kr", "ISO-8859-15", "utf-32"} {
		assert.NoError(t, CheckEncoding(name))
	}
	for _, name := range []string{"klingon", "utf-7", "iso-2022-kr"} {
		err := CheckEncoding(name)
		require.ErrorContains(t, err, "--encoding")
		assert.Equal(t, fault.BadUsage, fault.Of(err).Code)
	}
}

func TestTextThatIsNotUTF8(t *testing.T) {
	check := func(text string) error { return (&Block{path: "in.csv", Line: 10, Text: []byte(text)}).CheckText() }
	assert.NoError(t, check("é\ufffd\n"))
	requireFault(t, check("\ufffd\r\nb\r\xb0C\x00"), fault.BadRows, 12, "0xB0; say how the file is encoded, as in --encoding")
	requireFault(t, check("é\n\x00\xb0"), fault.BadRows, 11, "zero byte")

	for _, text := range []string{"title\nTime,\xb0C\n", "title\n\xb0C\nTime,a\n", "Time,\"a\n\xb0C\"\n"} {
		_, _, err := readAll(strings.NewReader(text), Options{IsHeader: hasTime})
		requireFault(t, err, fault.BadRows, 2, "--encoding")
	}
}

func TestTeeAndRawSizeCoverTheFile(t *testing.T) {
	const skippableFrame = "\x50\x2a\x4d\x18\x01\x00\x00\x00x"
	body := string(sampleRows(200_000, "d%d", "\n"))
	for compression, compress := range compressors {
		stored := slices.Concat(compress("h\n"+body[:1001]), compress(body[1001:]), compress(""))
		if compression == "zstd" {
			stored = slices.Concat([]byte(skippableFrame), stored, []byte(skippableFrame))
		}
		var tee, text bytes.Buffer
		f, err := Open("in.csv", iotest.DataErrReader(bytes.NewReader(stored)), Options{Tee: &tee, BlockSize: 50_000})
		require.NoError(t, err)
		var rawSize int64
		for block, err := range f.Blocks() {
			require.NoError(t, err)
			require.NoError(t, block.CheckText())
			rawSize += block.RawSize
			text.Write(block.Text)
			block.Release()
		}
		f.Close()
		assert.Equal(t, body, text.String())
		assert.Equal(t, stored, tee.Bytes())
		assert.EqualValues(t, len(stored), rawSize)
	}
}

func TestTruncatedStream(t *testing.T) {
	for _, compress := range []func(string) []byte{gzipped, zstded} {
		first := compress("h\n1,22\n")
		stored := slices.Concat(first, compress("1,22\n1,22\n"))
		for length := 4; length < len(stored); length++ {
			if length == len(first) {
				continue
			}
			_, rows, err := readAll(bytes.NewReader(stored[:length]), Options{})
			require.ErrorContains(t, err, "cut short", "%d of %q", length, stored)
			assert.Equal(t, fault.BadRows, fault.Of(err).Code)
			for _, r := range rows {
				assert.Equal(t, []string{"1", "22"}, r.Cells)
			}
		}
	}
}

func TestDamagedStream(t *testing.T) {
	for _, compress := range []func(string) []byte{gzipped, zstded} {
		flipped := compress("h\n1\n")
		flipped[len(flipped)-1] ^= 1
		for _, stored := range [][]byte{flipped, append(compress("h\n1\n"), "2\n3\n4\n5\n6\n7\n"...)} {
			_, _, err := readAll(bytes.NewReader(stored), Options{})
			require.ErrorContains(t, err, "stream is damaged")
			assert.Equal(t, fault.BadRows, fault.Of(err).Code)
		}
	}
	const gigabyteWindow = "\x28\xb5\x2f\xfd\x00\xa0\x09\x00\x00h"
	_, _, err := readAll(strings.NewReader(gigabyteWindow), Options{})
	requireFault(t, err, fault.Limit, 1, "window")
}

func TestErrorOfTheFileIsPassedOn(t *testing.T) {
	broken := &fs.PathError{Op: "read", Path: "in.csv", Err: syscall.EIO}
	for _, compress := range compressors {
		stored := compress(encode(t, "utf-16le", "\ufeffTime,\"a\nb\"\n1,2\n"))
		for length := range len(stored) + 1 {
			_, _, err := readAll(io.MultiReader(bytes.NewReader(stored[:length]), iotest.ErrReader(broken)), Options{IsHeader: hasTime})
			require.Same(t, broken, err, "after %d bytes", length)
		}
	}

	closed, tee := io.Pipe()
	closed.CloseWithError(broken)
	_, _, err := readAll(strings.NewReader("h\n1\n"), Options{Tee: tee})
	assert.Same(t, broken, err)
}

func TestOtherFormats(t *testing.T) {
	for stored, want := range map[string]string{
		"PK\x03\x04\x14\x00\n\xff[Content_Types].xml":   "(xlsx)",
		"PK\x03\x04\x14\x00data.csv":                    "zip archive",
		"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1":              "(xls)",
		"BZh91AY&SY":                                    "bzip2",
		"\xfd7zXZ\x00\x00":                              "xz",
		"PAR1\x15\x04":                                  "Parquet",
		"TsFile\x04":                                    "TsFile",
		strings.Repeat("\x00", 257) + "ustar\x0000":     "tar archive",
		string(gzipped(string(gzipped("Time,a\n1,2")))): "compressed twice",
	} {
		for _, compress := range compressors {
			_, _, err := readAll(bytes.NewReader(compress(stored)), Options{})
			requireFault(t, err, fault.BadRows, 0, want)
		}
	}
	for _, text := range []string{"PAR1,PAR2\n", "PAR1\tTime\n", "BZh1,Time\n", "PK,Time\n"} {
		_, _, err := readAll(strings.NewReader(text), Options{})
		assert.NoError(t, err)
	}
}

func TestStartsWith(t *testing.T) {
	for _, compress := range compressors {
		stored := compress(encode(t, "utf-16be", "\ufeff{\"a\":1}"))
		for n, want := range map[int]string{2: `{"`, 100: `{"a":1}`} {
			start, err := StartsWith(bytes.NewReader(stored), n)
			require.NoError(t, err)
			assert.Equal(t, want, string(start))
		}
	}
	_, err := StartsWith(strings.NewReader("\x1f\x8b"), 1)
	assert.ErrorContains(t, err, "cut short")
}
