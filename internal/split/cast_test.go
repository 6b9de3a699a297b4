package split_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	tt "tsload/internal/tsfile/tsfiletest"
)

func TestMergeWritesAUnitAgainWhenALaterSourceAltersItsType(t *testing.T) {
	t.Chdir(t.TempDir())
	reported := tt.Testdata("reported/altered-type")
	c := newMerge(reported + "/data/sequence/root.alt/9/2800/1798189666278-1-0-0.tsfile")
	c.run(t)
	require.Contains(t, tt.Read(t, c.mergedFiles(t)...).Digest(), "INT32")

	c.paths = []string{reported}
	c.run(t)
	require.Equal(t, string(tt.ReadFile(t, reported+"/expect.tsv")), tt.Read(t, c.mergedFiles(t)...).Digest())
	require.Empty(t, c.verify(t).Problems)
}
