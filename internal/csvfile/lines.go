package csvfile

import "bytes"

var crlf = []byte("\r\n")

func isLineEnd(b byte) bool { return b == '\n' || b == '\r' }

// afterLineEnd returns the start of the next line, given the place of a line end or the end of the text.
func afterLineEnd(text []byte, at int) int {
	if at+1 < len(text) && text[at] == '\r' && text[at+1] == '\n' {
		return at + 2
	}
	return min(at+1, len(text))
}

// wholeLines returns the length of text up to and including its last line end.
func wholeLines(text []byte) int {
	length := len(text)
	for length > 0 && !isLineEnd(text[length-1]) {
		length--
	}
	return length
}

// countLines returns the number of line ends.
func countLines(text []byte) int64 {
	count := bytes.Count(text, []byte{'\n'})
	if returns := bytes.Count(text, []byte{'\r'}); returns > 0 {
		count += returns - bytes.Count(text, crlf)
	}
	return int64(count)
}
