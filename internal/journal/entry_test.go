package journal

import (
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/source"
)

func TestAFileOfRowsFromAnEarlierRunIsNotTakenForATsFile(t *testing.T) {
	e := Entry{Path: "/data/monday.csv", Content: source.ContentOfRows(1, "sum")}
	_, err := source.Open(e.Input(nil))
	require.ErrorContains(t, err, "only the load that named this file of rows can send it")
}
