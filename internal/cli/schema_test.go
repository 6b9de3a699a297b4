package cli

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb/iotdbtest"
)

// runSchema runs the command on a server with one series, which has this attribute, and one trigger.
func runSchema(t *testing.T, attribute string, flags ...string) (exit int, stdout, stderr string) {
	answers := map[string]iotdbtest.Answer{
		"show databases details":   {Columns: []string{"Database"}, Rows: [][]string{{"root.a"}}},
		"show devices root.`a`.**": {Columns: []string{"Device", "IsAligned", "Template"}, Rows: [][]string{{"root.a.d", "false", ""}}},
		"show timeseries root.`a`.**": {
			Columns: strings.Fields("Timeseries Alias DataType Encoding Compression Tags Attributes Deadband DeadbandParameters ViewType"),
			Rows:    [][]string{{"root.a.d.s", "", "INT32", "RLE", "LZ4", "", `{"k":"` + attribute + `"}`, "", "", "BASE"}},
		},
		"show triggers": {Columns: []string{"TriggerName"}, Rows: [][]string{{"alarm"}}},
	}
	fake := iotdbtest.NewFake(t, iotdbtest.Options{Version: "1.3.7", Hook: func(r iotdbtest.Request) iotdbtest.Answer {
		if r.SQL == "" {
			return iotdbtest.Answer{}
		}
		assert.Regexp(t, "^(show|list|count) ", r.SQL, "the server must only be read")
		if answer, found := answers[r.SQL]; found {
			return answer
		}
		return iotdbtest.Answer{Columns: []string{"Nothing"}}
	}})
	t.Setenv("TSLOAD_PASSWORD", "root")
	var out, errs bytes.Buffer
	exit = Run(t.Context(), append([]string{"schema", fake.URL()}, flags...), &out, &errs)
	return exit, out.String(), errs.String()
}

const createSeries = "create timeseries root.`a`.`d`.`s` with datatype=INT32, encoding=RLE, compressor=LZ4"

func TestSchemaPrintsSQL(t *testing.T) {
	exit, stdout, stderr := runSchema(t, "it's")
	assert.Zero(t, exit, stderr)
	assert.Equal(t, "create database root.`a`;\n"+createSeries+" attributes('k'='it''s');\nexit;\n-- triggers are not carried (1): alarm\n", stdout)
	assert.Contains(t, stderr, "warning: triggers are not carried (1): alarm")
}

func TestSchemaFailsIfItsSQLIsIncomplete(t *testing.T) {
	exit, stdout, stderr := runSchema(t, "a;b")
	assert.Equal(t, 1, exit)
	assert.Contains(t, stdout, "-- left out: "+createSeries)
	assert.Contains(t, stderr, "error: the SQL is incomplete")

	exit, stdout, stderr = runSchema(t, "a;b", "--json")
	assert.Zero(t, exit, stderr)
	var report struct {
		Summary    map[string]int
		Statements []map[string]string
		NotCarried []map[string]any `json:"not_carried"`
	}
	require.NoError(t, json.Unmarshal([]byte(stdout), &report))
	assert.Equal(t, 1, report.Summary["series"])
	assert.Equal(t, map[string]string{"dialect": "tree", "sql": createSeries + " attributes('k'='a;b')"}, report.Statements[1])
	assert.Equal(t, []map[string]any{{"kind": "triggers", "names": []any{"alarm"}}}, report.NotCarried)
}
