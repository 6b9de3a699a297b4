package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// A stream is stdout or stderr. It remembers its first failure, so that printing needs no checks.
type stream struct {
	to       io.Writer
	terminal bool

	mu  sync.Mutex
	err error
}

func newStream(to io.Writer) *stream {
	file, ok := to.(*os.File)
	return &stream{to: to, terminal: ok && term.IsTerminal(int(file.Fd()))}
}

func (s *stream) Write(p []byte) (n int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		n, s.err = s.to.Write(p)
	}
	return n, s.err
}

// redirect returns where the stream went before.
func (s *stream) redirect(to io.Writer) io.Writer {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.to
	s.to = to
	return before
}

func isClosedPipe(err error) bool {
	const brokenPipe, pipeClosing = syscall.Errno(109), syscall.Errno(232)
	return errors.Is(err, syscall.EPIPE) || runtime.GOOS == "windows" && (errors.Is(err, brokenPipe) || errors.Is(err, pipeClosing))
}

// printf prints one line. Names come from files, so nothing in it may control a terminal.
func (s *stream) printf(format string, args ...any) {
	_, _ = io.WriteString(s, escape(fmt.Sprintf(format, args...))+"\n")
}

// printTable prints rows in columns, each aligned as its letter in align says: l or r.
func (s *stream) printTable(indent, align string, rows [][]string) {
	widths := make([]int, len(align))
	for _, row := range rows {
		for i, cell := range row {
			row[i] = escape(cell)
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	for _, row := range rows {
		line := indent
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell))
			if align[i] == 'r' {
				line += padding + cell + "  "
			} else {
				line += cell + padding + "  "
			}
		}
		s.printf("%s", strings.TrimRight(line, " "))
	}
}

func (s *stream) printJSON(v any) {
	encoder := json.NewEncoder(jsonLineWriter{s})
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		s.err = err
	}
}

// A jsonLineWriter is given one whole line. It passes that on in pieces, so as not to copy a report of very many files.
type jsonLineWriter struct{ to *stream }

func (w jsonLineWriter) Write(line []byte) (int, error) {
	const pieceSize = 64 << 10
	rest := bytes.TrimSuffix(line, []byte("\n"))
	for len(rest) > pieceSize {
		end := pieceSize
		for end < len(rest) && !utf8.RuneStart(rest[end]) {
			end++
		}
		// The encoder leaves some control characters as they are, and escape writes them as JSON does.
		_, _ = io.WriteString(w.to, escape(string(rest[:end])))
		rest = rest[end:]
	}
	w.to.printf("%s", rest)
	return len(line), nil
}

// escape spells out control characters, those that reorder text, and bytes that are not UTF-8.
func escape(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\x%02x`, text[0])
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
		text = text[size:]
	}
	return b.String()
}

// An escapingWriter passes whole lines on to a stream's printf.
type escapingWriter struct {
	to      *stream
	partial []byte
}

func (w *escapingWriter) Write(p []byte) (int, error) {
	w.partial = append(w.partial, p...)
	for {
		line, rest, whole := bytes.Cut(w.partial, []byte("\n"))
		if !whole {
			return len(p), w.to.err
		}
		w.to.printf("%s", line)
		w.partial = rest
	}
}
