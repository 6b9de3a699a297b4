package split_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

// Apache's C++ writer 2.2 stores each node as a segment. A server loads that, and then finds no data.
func TestTreePathStoredNodeByNodeGetsTheIdThatReadersSearchFor(t *testing.T) {
	var f tt.File
	for _, nodes := range [][]string{{"root", "a"}, {"root", "sg", "x"}, {"root", "sg", "y", "z", "w"}} {
		f.Groups = append(f.Groups, tt.Group{Device: tt.Device(nodes...), Chunks: []tt.Chunk{tt.SeriesChunk("s", []int64{1})}})
	}
	c := commandFor(t, f.Bytes())
	report, got := c.check(t)
	require.Equal(t, f.Model().Digest(), got.Digest())
	require.Len(t, report.Warnings, 2)
	require.Equal(t, fault.Index, report.Warnings[0].Code)

	output := tt.Open(t, tt.ReadFile(t, c.output("0/in.tsfile")))
	require.Empty(t, output.Defects)
	require.Equal(t, []tsfile.DeviceID{tt.Device("root", "a"), tt.Device("root.sg", "x"), tt.Device("root.sg.y", "z", "w")}, output.DeviceIDs())
}
