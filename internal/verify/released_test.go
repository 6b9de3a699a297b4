package verify_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/manifest"
	"tsload/internal/pipeline"
	"tsload/internal/source"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/verify"
)

// The folder was written by the first release, and every later one must open it whole.
func TestSplitFolderOfFormatVersion1(t *testing.T) {
	const folder = "testdata/v1"
	sources := []string{tt.Testdata("corpus/server/1.3-tree/data/sequence/root.plant/1/2801"), tt.Corpus("v4-unsealed")}
	report, err := verify.Run(t.Context(), []string{folder}, verify.Options{Sources: sources, Pool: pipeline.NewPool(1, 64<<20)})
	require.NoError(t, err)
	require.Empty(t, report.Problems)
	require.Equal(t, []int{3, 2}, []int{report.Files, report.SourcesCompared})

	m, err := manifest.Read(folder)
	require.NoError(t, err)
	require.Equal(t, []int{1, 2}, []int{m.Sources[0].Order, m.Sources[1].Order})
	require.Equal(t, []source.Rank{{2, 2801, 1, 1798172241367}, {}}, []source.Rank{m.Sources[0].Rank, m.Sources[1].Rank})
	encoded, err := m.Encode()
	require.NoError(t, err)

	// Without what version 2 adds, it is what was stored.
	var fields map[string]any
	require.NoError(t, json.Unmarshal(encoded, &fields))
	fields["format_version"] = 1
	for _, entry := range fields["sources"].([]any) {
		delete(entry.(map[string]any), "order")
		delete(entry.(map[string]any), "rank")
	}
	again, err := json.Marshal(fields)
	require.NoError(t, err)
	stored, err := os.ReadFile(filepath.Join(folder, manifest.FileName))
	require.NoError(t, err)
	require.JSONEq(t, string(stored), string(again), "no field is lost")
}
