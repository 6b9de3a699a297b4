// Package parquetfiletest compares what parquetfile reads with what another program was given to write.
package parquetfiletest

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/parquetfile"
)

// A Column is a line of an .expect.jsonl file.
type Column struct {
	Name string `json:"name"`
	// Type is the kind and its details, such as "Timestamp ms local" or "Decimal 18 3".
	Type string `json:"type"`
	// Cells has nil for a null and otherwise a string: hexadecimal for Float, Double and Binary.
	Cells []any `json:"cells"`
}

var kindNames = [...]string{
	"Refused", "Null", "Boolean", "Int32", "Int64", "Float", "Double", "Date", "Timestamp",
	"Int96", "Unsigned", "Decimal", "String", "Binary",
}

func typeOf(c parquetfile.Column) string {
	name := kindNames[c.Kind]
	switch {
	case c.Kind == parquetfile.Timestamp && c.Local:
		return name + " " + c.Unit + " local"
	case c.Kind == parquetfile.Timestamp:
		return name + " " + c.Unit
	case c.Kind == parquetfile.Decimal:
		return fmt.Sprint(name, " ", c.Precision, " ", c.Scale)
	default:
		return name
	}
}

func cell(kind parquetfile.Kind, cells parquetfile.Cells, row int) any {
	switch {
	case cells.Null != nil && cells.Null[row]:
		return nil
	case kind == parquetfile.Float || kind == parquetfile.Double:
		return strconv.FormatUint(cells.Numbers[row], 16)
	case kind.InNumbers():
		return strconv.FormatInt(int64(cells.Numbers[row]), 10)
	case kind == parquetfile.Binary:
		return hex.EncodeToString(cells.Texts[row])
	default:
		return string(cells.Texts[row])
	}
}

// Read returns all the columns of a file. Those that are refused have no cells.
func Read(path string, data []byte) ([]Column, error) {
	f, err := parquetfile.Open(path, bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	var columns []Column
	var readable []int
	for i, c := range f.Columns {
		columns = append(columns, Column{Name: c.Name, Type: typeOf(c), Cells: []any{}})
		if c.Kind != parquetfile.Refused {
			readable = append(readable, i)
		}
	}
	var rows int64
	for group := range f.Groups {
		for batch, err := range f.Read(group, readable) {
			if err != nil {
				return nil, err
			}
			if batch.FirstRow != rows {
				return nil, fmt.Errorf("after %d rows comes a batch that starts at %d", rows, batch.FirstRow)
			}
			rows += int64(batch.Rows)
			for place, i := range readable {
				for row := range batch.Rows {
					columns[i].Cells = append(columns[i].Cells, cell(f.Columns[i].Kind, batch.Columns[place], row))
				}
			}
		}
	}
	return columns, nil
}

// Expected returns the columns in the .expect.jsonl beside a Parquet file. Files whose names agree up to the first dot
// share one.
func Expected(t testing.TB, path string) (columns []Column) {
	t.Helper()
	stem, _, _ := strings.Cut(filepath.Base(path), ".")
	data, err := os.ReadFile(filepath.Join(filepath.Dir(path), stem+".expect.jsonl"))
	require.NoError(t, err)
	for line := range bytes.Lines(data) {
		var column Column
		require.NoError(t, json.Unmarshal(line, &column))
		columns = append(columns, column)
	}
	return columns
}

// RequireColumns reads a Parquet file, and reports the first difference from want.
func RequireColumns(t testing.TB, want []Column, path string) {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	got, err := Read(path, data)
	require.NoError(t, err)
	require.Len(t, got, len(want))
	for i, column := range want {
		require.Equal(t, column.Name, got[i].Name)
		require.Equal(t, column.Type, got[i].Type, "column %q", column.Name)
		require.Equal(t, len(column.Cells), len(got[i].Cells), "rows of column %q", column.Name)
		for row, cell := range column.Cells {
			if cell != got[i].Cells[row] {
				require.Equal(t, cell, got[i].Cells[row], "column %q, row %d", column.Name, row)
			}
		}
	}
}
