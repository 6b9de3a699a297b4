package cli

import (
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/tsfile/tsfiletest"
)

// configured reads the flags of a load into a plain server.
func configured(t *testing.T, args ...string) (destination iotdb.Config, source *iotdb.Config, err error) {
	var f connectionFlags
	a, command := new(app), new(cobra.Command)
	f.add(command)
	f.addSource(command)
	require.NoError(t, command.ParseFlags(args))
	destinations, err := a.configure(t.Context(), &f, "--to", []string{"new:6667"})
	if err != nil {
		return iotdb.Config{}, nil, err
	}
	source, err = a.configureSource(t.Context(), &f)
	return destinations[0], source, err
}

func TestSourceHasItsOwnPassword(t *testing.T) {
	t.Setenv("TSLOAD_PASSWORD", "new")
	t.Setenv("TSLOAD_SOURCE_PASSWORD", "old")
	destination, source, err := configured(t, "--schema-from", "ann@old:1")
	require.NoError(t, err)
	require.Equal(t, []string{"new", "old", "ann"}, []string{destination.Password, source.Password, source.URL.User})

	file := tsfiletest.WriteFile(t, filepath.Join(t.TempDir(), "password"), []byte("filed\n"))
	destination, source, err = configured(t, "--schema-from", "old:1", "--source-password-file", file)
	require.NoError(t, err)
	require.Equal(t, []string{"new", "filed"}, []string{destination.Password, source.Password})

	t.Setenv("TSLOAD_SOURCE_PASSWORD", "")
	_, _, err = configured(t, "--schema-from", "old:1", "--password-file", file)
	require.ErrorContains(t, err, "set TSLOAD_SOURCE_PASSWORD, or name a file with --source-password-file")
	_, _, err = configured(t, "--source-password-file", file)
	require.ErrorContains(t, err, "needs --schema-from")
	_, _, err = configured(t, "--schema-from", "ann:secret@old:1")
	require.ErrorContains(t, err, "must not hold a password")
	require.NotContains(t, err.Error(), "secret")
}

func TestCAFileNeedsEitherURLToUseTLS(t *testing.T) {
	t.Setenv("TSLOAD_PASSWORD", "new")
	t.Setenv("TSLOAD_SOURCE_PASSWORD", "root")
	old := iotdbtest.NewFake(t, iotdbtest.Options{TLS: true})
	_, source, err := configured(t, "--ca-file", old.CAFile, "--schema-from", old.URL())
	require.NoError(t, err)
	iotdbtest.Dial(t, *source)

	_, _, err = configured(t, "--ca-file", old.CAFile, "--schema-from", "old:1")
	require.ErrorContains(t, err, "--ca-file needs an iotdbs:// URL")
}
