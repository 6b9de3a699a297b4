package csvfile

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/fault"
)

// readAll returns the rows that come before any error.
func readAll(r io.Reader, options Options) (*File, []row, error) {
	f, err := Open("in.csv", r, options)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	var rows []row
	var s Scanner
	for block, err := range f.Blocks() {
		if err != nil {
			return f, rows, err
		}
		for s.Reset(f, block); s.Next(); {
			rows = append(rows, currentRow(&s))
		}
		block.Release()
	}
	return f, rows, nil
}

func currentRow(s *Scanner) row {
	r := row{Line: s.Line}
	for _, cell := range s.Cells {
		text := string(cell.Text)
		if cell.Quoted {
			text = quoted(text)
		}
		r.Cells = append(r.Cells, text)
	}
	if s.Problem != nil {
		r.ProblemLine = s.Problem.Line
	}
	return r
}

func requireFault(t require.TestingT, err error, code fault.Code, line int64, text string) {
	require.ErrorContains(t, err, text)
	f := fault.Of(err)
	require.Equal(t, []any{code, "in.csv", line}, []any{f.Code, f.File, f.Line}, "%v", err)
	require.NotEmpty(t, f.Advice)
}

func sound(line int64, cells ...string) row { return row{Line: line, Cells: cells} }

func TestRows(t *testing.T) {
	for _, c := range []struct {
		quoting Quoting
		body    string
		want    []row
	}{
		{Standard, "1,a\n2,b\r\n3,c\r4,d\x1a", []row{sound(2, "1", "a"), sound(3, "2", "b"), sound(4, "3", "c"), sound(5, "4", "d")}},
		{Standard, "\n \t\n, ,\r\n 1 ,,\n\"\"\n\x1a", []row{sound(5, " 1 ", "", ""), sound(6, "«»")}},
		{Standard, " \"a,\"\"\r\nb\r\"\t,c\n2", []row{sound(2, "«a,\"\r\nb\r»", "c"), sound(5, "2")}},
		{Standard, "5\" pipe,x\n6\" pipe,\\", []row{sound(2, `5" pipe`, "x"), sound(3, `6" pipe`, `\`)}},
		{Standard, "\"\n\",\"a\n\" \"b,c\n2", []row{{2, []string{"«\n»", "«a\n»", "c"}, 3}, sound(5, "2")}},
		{Standard, "1\n2,\"a\n3\n", []row{sound(2, "1"), {3, []string{"2", "«a\n3\n»"}, 3}}},
		{Backslash, `"a\,"b"","",", "\n\r\\n" ,C:\data,"x\"`, []row{sound(2, `«a,"b"»`, "«»", `"`, "«\n\r\\n»", `C:\data`, `«x\»`)}},
		{Backslash, "\"a,b\"\na\\\r\nb\\\\\nc\\", []row{sound(2, `"a`, `b"`), sound(3, "a\r\nb\\"), {5, []string{"c"}, 5}}},
		{Lines, "{\"a\":\"\\\n\n{,}", []row{sound(1, "h"), sound(2, `{"a":"\`), sound(4, "{,}")}},
	} {
		for size := range len(c.body) + 3 {
			_, rows, err := readAll(strings.NewReader("h\n"+c.body), Options{Quoting: c.quoting, BlockSize: size})
			require.NoError(t, err)
			require.Equal(t, c.want, rows, "%q in blocks of %d", c.body, size)
		}
	}
}

func requirePlainAgrees(t require.TestingT, body string, options Options) {
	text := "h\n" + body
	want := plainRows(body, options.Quoting, options.Delimiter, 2)
	if options.Quoting == Lines {
		want = plainRows(text, Lines, 0, 1)
	}
	options.Encoding = "utf-8"
	_, rows, err := readAll(strings.NewReader(text), options)
	if err != nil {
		require.Error(t, refuseOtherFormat("", []byte(text)))
		return
	}
	require.Equal(t, want, rows)
}

var pieces = rapid.SampledFrom([]string{
	",", ",", ";", "\t", " ", `"`, `"`, `""`, `\`, "\n", "\n", "\r", "\r\n", "n", "-", "é", "\x1a", "\xac", "1.5,22.25,-3,4000,,5e7,60",
})

func TestAgainstPlainScanner(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		body := strings.Join(rapid.SliceOfN(pieces, 20, 200).Draw(t, "body"), "")
		for _, quoting := range []Quoting{Standard, Backslash, Lines} {
			for _, delimiter := range []byte(",\t ") {
				for _, size := range []int{1, 2, 7, 100, 0} {
					requirePlainAgrees(t, body, Options{Quoting: quoting, Delimiter: delimiter, BlockSize: size})
				}
			}
		}
	})
}

func TestReadsWhatEncodingCSVWrites(t *testing.T) {
	cells := rapid.Map(rapid.SliceOfN(pieces, 0, 5), func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(t *rapid.T) {
		records := rapid.SliceOf(rapid.SliceOf(cells)).Draw(t, "records")
		for i := range records {
			records[i] = append(records[i], "not blank")
		}
		text := bytes.NewBufferString("h\n")
		require.NoError(t, csv.NewWriter(text).WriteAll(records))
		_, rows, err := readAll(text, Options{BlockSize: rapid.IntRange(1, 300).Draw(t, "size")})
		require.NoError(t, err)
		require.Len(t, rows, len(records))
		for i, r := range rows {
			require.Equal(t, records[i], withoutMarks(r.Cells))
		}
	})
}

func withoutMarks(cells []string) (texts []string) {
	for _, cell := range cells {
		texts = append(texts, strings.TrimSuffix(strings.TrimPrefix(cell, "«"), "»"))
	}
	return texts
}

// requireEncodingCSVAgrees leaves out what the two read differently on purpose: CR, Ctrl-Z and blank rows.
func requireEncodingCSVAgrees(t require.TestingT, body string) {
	reader := csv.NewReader(strings.NewReader(body))
	reader.FieldsPerRecord = -1
	records, err := reader.ReadAll()
	if err != nil || strings.ContainsAny(body, "\r\x1a«»") {
		return
	}
	var got [][]string
	for _, r := range plainRows(body, Standard, ',', 1) {
		require.Zero(t, r.ProblemLine)
		got = append(got, withoutMarks(r.Cells))
	}
	require.Equal(t, withoutBlanks(records), withoutBlanks(got))
}

func withoutBlanks(records [][]string) (kept [][]string) {
	for _, record := range records {
		if strings.Trim(strings.Join(record, ""), " \t") != "" {
			kept = append(kept, record)
		}
	}
	return kept
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("Report \"x\n\"Time\";\"a\nb\"\r\n1; \"x\"\"\n\" ;5\" pipe\r2;\\;\\\n\x1a"), uint8(3), uint8(1))
	f.Add([]byte("sep=,\nTime,a\n"+strings.Repeat("1.5,-22,", 20)+"\"x\"\n"), uint8(200), uint8(0))
	f.Add([]byte("\xff\xfeT\x00,\x00a\x00\n\x001\x00"), uint8(1), uint8(2))
	f.Add(gzipped("Time,a\n1,2\n"), uint8(5), uint8(0))
	f.Add(zstded("Time,a\n1,2\n"), uint8(5), uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, size, choice uint8) {
		requireEncodingCSVAgrees(t, string(data))
		for _, quoting := range []Quoting{Standard, Backslash, Lines} {
			requirePlainAgrees(t, string(data), Options{Quoting: quoting, Delimiter: ",;\t "[choice%4], BlockSize: 1 + int(size)})

			// As a whole file, the data also meets the decompressors, the decoders and the search for a header.
			options := Options{Quoting: quoting, Encoding: []string{"", "", "gb18030"}[choice%3], BlockSize: 4096}
			options.IsHeader = func(names []Name) bool { return len(names) > 1 }
			_, want, wantErr := readAll(bytes.NewReader(data), options)
			options.BlockSize = 1 + int(size)
			_, rows, err := readAll(bytes.NewReader(data), options)
			require.Equal(t, wantErr, err)
			require.Equal(t, want, rows)
			if err != nil {
				require.Contains(t, []fault.Code{fault.BadRows, fault.Limit}, fault.Of(err).Code)
			}
		}
	})
}

func TestBitmapAgainstPlain(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := rapid.Byte().Draw(t, "wanted")
		near := rapid.SampledFrom([]byte{b, b + 1, b - 1, b ^ 0x80, 0, 0xff, '"', '\r', '\n'})
		text := rapid.SliceOfN(near, windowSize, 2*windowSize).Draw(t, "text")
		all := func(delimiters, quotes, lineEnds uint64) [3]uint64 { return [3]uint64{delimiters, quotes, lineEnds} }
		want := all(plainBitmapsOf(text[:windowSize], b))
		require.Equal(t, want, all(bitmapsOf(text, b)))
		require.Equal(t, want, all(bitmapsByWords((*[windowSize]byte)(text), b)))
	})
}

func TestLongestRow(t *testing.T) {
	longest := strings.Repeat("x", MaxLine)
	for _, size := range []int{1000, 2 * MaxLine} {
		_, rows, err := readAll(strings.NewReader("h\n1\n"+longest+"\r\n2"), Options{BlockSize: size})
		require.NoError(t, err)
		require.Len(t, rows, 3)
		assert.Equal(t, sound(4, "2"), rows[2])

		_, rows, err = readAll(strings.NewReader("h\n1\n"+longest+"x\n2"), Options{BlockSize: size})
		requireFault(t, err, fault.Limit, 3, "longer than the limit of 16 MiB")
		assert.Equal(t, []row{sound(2, "1")}, rows)
	}
}

// An endless reader repeats one byte, and counts how often.
type endless struct {
	b     byte
	count int
}

func (r *endless) Read(p []byte) (int, error) {
	r.count += copy(p, bytes.Repeat([]byte{r.b}, len(p)))
	return len(p), nil
}

func TestEndlessRowIsRefusedEarly(t *testing.T) {
	for _, c := range []struct {
		start string
		rest  byte
		line  int64
		want  string
	}{
		{"", 'x', 1, "longer than"},
		{"h\n", ',', 2, "longer than"},
		{"h\n\"\n\",\"", '\n', 3, "a quote opens here"},
	} {
		rest := &endless{b: c.rest}
		_, _, err := readAll(io.MultiReader(strings.NewReader(c.start), rest), Options{})
		requireFault(t, err, fault.Limit, c.line, c.want)
		assert.Less(t, rest.count, MaxLine+1<<20)
	}
}

func TestMostColumns(t *testing.T) {
	for _, cell := range []string{"x,", ` "",`} {
		most := strings.Repeat(cell, MaxColumns-1) + "x"
		f, rows, err := readAll(strings.NewReader(most+"\n"+most+"\n"+most+",\n"+most+","+most+"\n1"), Options{})
		require.NoError(t, err)
		assert.Len(t, f.Header, MaxColumns)
		require.Len(t, rows, 4)
		assert.Equal(t, []int64{0, 3, 4, 0}, []int64{rows[0].ProblemLine, rows[1].ProblemLine, rows[2].ProblemLine, rows[3].ProblemLine})
		assert.Len(t, rows[2].Cells, MaxColumns)

		_, _, err = readAll(strings.NewReader(most+","+most), Options{})
		requireFault(t, err, fault.Limit, 1, "100000 columns")
	}
}

// sampleRows are like a historian's: a time, a device and ten numbers.
func sampleRows(size int, device, lineEnd string) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for t := int64(1_700_000_000_000); len(text) < size; t += 1000 {
		text = fmt.Appendf(text, "%d,"+device, t, random.IntN(100))
		for range 5 {
			text = fmt.Appendf(text, ",%.2f,%d", random.NormFloat64()*100, random.IntN(20000))
		}
		text = append(text, lineEnd...)
	}
	return text
}

func TestScanningDoesNotAllocate(t *testing.T) {
	for _, quoting := range []Quoting{Standard, Backslash} {
		f := &File{syntax: syntax{quoting, ','}}
		text := sampleRows(10_000, ` "d""\\%d"`, "\r\n")
		block := &Block{}
		var s Scanner
		rows := 0
		assert.Zero(t, testing.AllocsPerRun(3, func() {
			block.Text = append(block.Text[:0], text...)
			for s.Reset(f, block); s.Next(); {
				rows++
			}
		}))
		assert.Equal(t, 4*bytes.Count(text, crlf), rows)
	}
}

var benchmarks = []struct {
	name, device, lineEnd string
	quoting               Quoting
}{
	{"plain", "d%d", "\n", Standard},
	{"crlf", "d%d", "\r\n", Standard},
	{"quoted", `"d%d"`, "\n", Standard},
	{"backslash", `"d%d"`, "\n", Backslash},
}

func BenchmarkScanner(b *testing.B) {
	for _, c := range benchmarks {
		b.Run(c.name, func(b *testing.B) {
			f := &File{syntax: syntax{c.quoting, ','}}
			block := &Block{Text: sampleRows(defaultBlockSize, c.device, c.lineEnd)}
			var s Scanner
			b.SetBytes(int64(len(block.Text)))
			b.ReportAllocs()
			for b.Loop() {
				for s.Reset(f, block); s.Next(); {
					if len(s.Cells) != 12 {
						b.Fatal(currentRow(&s))
					}
				}
			}
		})
	}
}

func BenchmarkBlocks(b *testing.B) {
	for _, c := range benchmarks {
		b.Run(c.name, func(b *testing.B) {
			text := sampleRows(16<<20, c.device, c.lineEnd)
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				f, err := Open("in.csv", bytes.NewReader(text), Options{Quoting: c.quoting})
				require.NoError(b, err)
				for block, err := range f.Blocks() {
					require.NoError(b, err)
					block.Release()
				}
				f.Close()
			}
		})
	}
}
