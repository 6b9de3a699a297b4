package cli

import (
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/vbauerster/mpb/v8/decor"

	tt "tsload/internal/tsfile/tsfiletest"
)

func TestCatEscapesWholeLinesForATerminal(t *testing.T) {
	var screen strings.Builder
	w := &escapingWriter{to: newStream(&screen)}
	for _, part := range []string{"a\x1b[2J\xe6", "\xb8\xa9\xff\nb\r", "\n"} {
		_, err := io.WriteString(w, part)
		require.NoError(t, err)
	}
	require.Equal(t, `a\u001b[2J温\xff`+"\n"+`b\u000d`+"\n", screen.String())
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestResultThatCannotBeWrittenIsAFailure(t *testing.T) {
	for _, command := range []string{"cat", "inspect", "verify"} {
		var stderr strings.Builder
		require.Equal(t, 3, Run(t.Context(), []string{command, tt.Corpus("v4-one-page")}, fullDisk{}, &stderr), command)
		require.Contains(t, stderr.String(), "cannot write the result")
	}
}

func TestNumbersForPeople(t *testing.T) {
	require.Equal(t, "999 1,000 -100 -1,234,567", strings.Join([]string{commas(999), commas(1000), commas(-100), commas(-1234567)}, " "))
	require.Equal(t, "999 B, 1.0 kB, 1.0 MB", strings.Join([]string{size(999), size(1000), size(999_999)}, ", "))
	require.Equal(t, "2.0 MB of 10.0 MB, 1.0 MB/s, 9s left", new(progress).describe(decor.Statistics{Current: 2e6, Total: 10e6}, 2*time.Second))
}

func TestLongJSONIsOneLineWithNoControlCharacters(t *testing.T) {
	want := strings.Repeat("门\u202e\x7f", 50_000)
	var printed strings.Builder
	newStream(&printed).printJSON(want)
	require.Equal(t, `"`+strings.Repeat(`门\u202e\u007f`, 50_000)+"\"\n", printed.String())
}
