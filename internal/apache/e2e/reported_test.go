//go:build e2e && unix

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/tsfile/tsfiletest"
)

// These came to harm on a real server, or were refused by one, when sent as they are.
func TestSchemasThatChangedArriveAsTheyEnded(t *testing.T) {
	for _, c := range []struct{ input, expected, table, columns string }{
		{"dropped-column", "dropped-column/expect.tsv", "t", "time id a b"},
		{"added-column", "added-column/expect.tsv", "t", "time id a b site"},
		{"compacted-table/compacted.tsfile", "compacted-table/compacted.expect.tsv", "m", "time line v"},
		{"altered-type", "altered-type/expect.tsv", "", ""},
		{"v3-device-depths/one-week.tsfile", "v3-device-depths/one-week.expect.tsv", "", ""},
		{"v3-device-depths/two-weeks.tsfile", "v3-device-depths/two-weeks.expect.tsv", "", ""},
	} {
		t.Run(c.input, func(t *testing.T) {
			if !emptied(t) && c.table != "" {
				t.Skip("the node has no tables")
			}
			path, url := tsfiletest.Testdata("reported/"+c.input), node.URL()+"/"+database
			mustRun(t, loadCommand(t, url, path))
			_, err := tsload.Run("verify", path, "--server", url, "--exact")
			require.NoError(t, err)

			expected := string(tsfiletest.ReadFile(t, tsfiletest.Testdata("reported/"+c.expected)))
			if c.table == "" {
				require.Equal(t, expected, digest(t))
				return
			}
			require.Equal(t, expected, digest(t, database))
			var names []string
			describe := "describe " + iotdb.QuoteTable(database, c.table)
			require.NoError(t, iotdbtest.RealNode(t).EachRow(t.Context(), iotdb.Table, describe, []string{"ColumnName"}, func(row []string) error {
				names = append(names, row[0])
				return nil
			}))
			require.Equal(t, c.columns, strings.Join(names, " "))
		})
	}
}
