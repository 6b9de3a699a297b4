package csvfile

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"tsload/internal/fault"
)

const (
	utf8Name       = "utf-8"
	byteOrderMark  = "\ufeff"
	encodingAdvice = "say how the file is encoded, as in --encoding gbk or --encoding windows-1252, or save it as UTF-8"
)

// A charset is an encoding and its usual name.
type charset struct {
	name     string
	encoding encoding.Encoding
}

// unicodeCharsets can have a byte order mark. That of UTF-32LE starts with that of UTF-16LE, so it comes first.
var unicodeCharsets = []struct {
	charset
	mark string
}{
	{charset{utf8Name, unicode.UTF8}, byteOrderMark},
	{charset{"utf-32le", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)}, "\xff\xfe\x00\x00"},
	{charset{"utf-32be", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)}, "\x00\x00\xfe\xff"},
	{charset{"utf-16le", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}, "\xff\xfe"},
	{charset{"utf-16be", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}, "\xfe\xff"},
}

// aliases are names that Python and Windows use, and that the registries lack or read otherwise.
var aliases = map[string]string{
	"utf-8-sig": utf8Name, "ascii": utf8Name, "us-ascii": utf8Name,
	"utf16": "utf-16", "utf16le": "utf-16le", "utf16be": "utf-16be", "utf-16-le": "utf-16le", "utf-16-be": "utf-16be",
	"utf32": "utf-32le", "utf-32": "utf-32le", "latin-1": "latin1",
	"cp932": "shift_jis", "cp936": "gbk", "cp949": "euc-kr", "cp950": "big5",
}

// CheckEncoding returns a fault if name is not a value for --encoding.
func CheckEncoding(name string) error {
	_, err := chooseCharset(name, nil)
	return err
}

// chooseCharset goes by the byte order mark in head, then by the name, then by the zero bytes in head.
func chooseCharset(name string, head []byte) (charset, error) {
	wanted := strings.ToLower(strings.TrimSpace(name))
	if alias, ok := aliases[wanted]; ok {
		wanted = alias
	}
	switch wanted {
	case "":
		wanted = utf16OrElse(head, utf8Name)
	case "utf-16":
		wanted = utf16OrElse(head, "utf-16le")
	}
	named, ok := lookUpCharset(wanted)
	if !ok {
		return charset{}, fault.New(fault.BadUsage, "", "--encoding: unknown encoding %q", name).
			Advise("use a name such as utf-8, utf-16, gbk, gb18030, big5, shift_jis, euc-kr, latin1 or windows-1252")
	}
	for _, c := range unicodeCharsets {
		if bytes.HasPrefix(head, []byte(c.mark)) {
			return c.charset, nil
		}
	}
	return named, nil
}

// lookUpCharset prefers the names as browsers read them, because a file said to be latin1 or gb2312 usually has
// the extra characters of Windows too.
func lookUpCharset(name string) (charset, bool) {
	for _, c := range unicodeCharsets {
		if c.name == name {
			return c.charset, true
		}
	}
	if found, err := htmlindex.Get(name); err == nil && found != encoding.Replacement {
		usualName, _ := htmlindex.Name(found)
		return charset{usualName, found}, true
	}
	found, err := ianaindex.IANA.Encoding(name)
	return charset{name, found}, err == nil && found != nil
}

// utf16OrElse knows UTF-16 without a mark by its digits and delimiters, which have a zero in the same half.
func utf16OrElse(head []byte, otherwise string) string {
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	many, few := max(zeros[0], zeros[1]), min(zeros[0], zeros[1])
	isPlain := many >= max(len(head)/8, 2) && few <= many/10
	switch {
	case !isPlain:
		return otherwise
	case zeros[1] == many:
		return "utf-16le"
	default:
		return "utf-16be"
	}
}

// decode returns the text in UTF-8. What is UTF-8 already is left for Block.CheckText, which runs in parallel.
func (c charset) decode(r io.Reader) io.Reader {
	if c.name == utf8Name {
		return r
	}
	encoded, err := c.encoding.NewEncoder().Bytes(replacement)
	if err != nil {
		encoded = nil
	}
	return transform.NewReader(r, strictDecoder{c.encoding.NewDecoder(), encoded})
}

var (
	replacement    = []byte(string(utf8.RuneError))
	errUndecodable = errors.New("bytes that the encoding does not have")
)

// A strictDecoder fails where the decoders of x/text put U+FFFD in place of bad bytes.
type strictDecoder struct {
	transform.Transformer
	// encodedReplacement is U+FFFD in the encodings that have it, where the text may really hold one.
	encodedReplacement []byte
}

func (d strictDecoder) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = d.Transformer.Transform(dst, src, atEOF)
	if atEOF && errors.Is(err, transform.ErrShortSrc) {
		err = errUndecodable
	}
	goodDst, goodSrc := 0, 0
	for {
		distance := bytes.Index(dst[goodDst:written], replacement)
		if distance < 0 {
			return written, read, err
		}
		suspect := goodDst + distance
		if d.encodedReplacement == nil {
			return suspect, read, errUndecodable
		}
		// These encodings have no state, so decoding again with no room for the suspect finds its bytes.
		_, before, _ := d.Transformer.Transform(dst[goodDst:suspect], src[goodSrc:], atEOF)
		goodSrc += before
		if !bytes.HasPrefix(src[goodSrc:], d.encodedReplacement) {
			return suspect, goodSrc, errUndecodable
		}
		goodDst = suspect + len(replacement)
		goodSrc += len(d.encodedReplacement)
	}
}

// checkText returns a fault for the first zero byte or byte that is not UTF-8, in text that starts on a given line.
func checkText(path string, text []byte, line int64) error {
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return nil
	}
	for at := 0; ; {
		r, size := utf8.DecodeRune(text[at:])
		switch {
		case r == 0:
			return fault.New(fault.BadRows, path, "has a zero byte").OnLine(line + countLines(text[:at])).
				Advise("if the file is UTF-16, pass --encoding utf-16le; otherwise it is damaged, or not text")
		case r == utf8.RuneError && size == 1:
			return fault.New(fault.BadRows, path, "is not UTF-8, at the byte 0x%02X", text[at]).OnLine(line + countLines(text[:at])).
				Advise(encodingAdvice)
		}
		at += size
	}
}
