package manifest

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWriteGivesWhatEncodingTheWholeDoes(t *testing.T) {
	for _, text := range []string{version1, merged} {
		m, err := Decode([]byte(text))
		require.NoError(t, err)
		m.FormatVersion = FormatVersion
		m.Sources = append(m.Sources, m.Sources...)
		want, err := json.MarshalIndent(m, "", "  ")
		require.NoError(t, err)
		got, err := m.Encode()
		require.NoError(t, err)
		require.Equal(t, string(want)+"\n", string(got))
	}
}
