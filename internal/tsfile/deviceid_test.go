package tsfile_test

import (
	"cmp"
	"slices"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/require"

	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

func TestNamesSortByUTF16(t *testing.T) {
	names := []string{"", "a", "aa", "a\uFFFF", "a😀", "é", "温", "\uD7FF", "\uE000", "\uFFFF", "😀", "\U0010FFFF"}
	for _, a := range names {
		for _, b := range names {
			require.Equal(t, slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b))), tsfile.CompareNames(a, b), "%q %q", a, b)
		}
	}
}

func TestDevicesSortBySegmentAndNeverReadAlike(t *testing.T) {
	ids := []tsfile.DeviceID{
		tt.Device("t"), tt.Device("t", `\N`, "b"), tt.Device("t", ""), tt.Device("t", "a"), tt.Device("t", "a", "b"), tt.Device("t", "a.b"), tt.Device("t", "null", "b"),
	}
	var names []string
	for i, a := range ids {
		names = append(names, a.String())
		for k, b := range ids {
			require.Equal(t, cmp.Compare(i, k), a.Compare(b), "%v %v", a, b)
		}
	}
	require.Equal(t, []string{"t", `t.\N.b`, "t.", "t.a", "t.a.b", `t.a\.b`, "t.null.b"}, names)
	require.Equal(t, tt.Device("t", "a"), tt.Device("t", "a", `\N`, `\N`))
}
