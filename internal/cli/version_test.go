package cli

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCommitOf(t *testing.T) {
	built := func(modified string) []debug.BuildSetting {
		return []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef0123456789abcdef01234567"}, {Key: "vcs.modified", Value: modified}}
	}
	require.Equal(t, "0123456789ab", commitOf(built("false")))
	require.Equal(t, "0123456789ab-dirty", commitOf(built("true")))
	require.Empty(t, commitOf(nil))
}
