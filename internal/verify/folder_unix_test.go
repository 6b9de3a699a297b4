//go:build unix

package verify_test

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/verify"
)

func TestFIFONamedAsTheManifestIsRefused(t *testing.T) {
	splitSample(t)
	require.NoError(t, os.Remove("out/manifest.json"))
	require.NoError(t, syscall.Mkfifo("out/manifest.json", 0o666))
	for _, path := range []string{"out", "out/manifest.json"} {
		requireOnly(t, run(t, verify.Options{}, path), fault.Manifest, "manifest.json: not a regular file")
	}
}

func TestOutputThatIsALinkToAnotherIsMissing(t *testing.T) {
	splitSample(t)
	require.NoError(t, os.RemoveAll("out/1"))
	require.NoError(t, os.Symlink("0", "out/1"))
	requireOnly(t, run(t, verify.Options{}, "out"), fault.Missing, "out/1/a.tsfile: the manifest lists this output, but it is only another name")
}
