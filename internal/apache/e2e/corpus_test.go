//go:build e2e && unix

package e2e

import (
	"flag"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/tsfile/tsfiletest"
)

var wholeCorpus = flag.Bool("corpus", false, "load every case of the corpus, and not only the hard ones")

// hard are the cases that servers accept and then get wrong, or refuse, when sent as they are.
var hard = regexp.MustCompile(`sparse|v4-(late-column-ragged|time-plain|encodings-plain|rlbe|float-overflow|camel|time-column|encoding-regular|` +
	`table-and-tree|duplicates|device-depths|extreme-times\.|names|table-tags)|v3-(encodings-plain|late-column-ragged|time-plain-aligned)|2\.2\.1-table|2\.4\.0-float`)

// refusals are the cases that cannot be loaded into a millisecond server, with the reason.
var refusals = map[string]string{
	"extreme-times":          "precision",
	"extreme-times-origin":   "precision",
	"device-depths":          "illegal-name",
	"names":                  "illegal-name",
	"py-2.3.0-float-ts2diff": "lost-values",
}

func TestCorpusArrivesOrIsRefusedBeforeSending(t *testing.T) {
	for _, c := range slices.Concat(tsfiletest.Cases(t, "corpus"), tsfiletest.Cases(t, "corpus/faulty")) {
		name := strings.TrimSuffix(filepath.Base(c.Path), ".tsfile")
		if c.Is("unsealed") || c.Is("encrypted") || !*wholeCorpus && !hard.MatchString(filepath.Base(c.Path)) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			hasTables := emptied(t)
			refusal := refusals[strings.TrimPrefix(strings.TrimPrefix(name, "v3-"), "v4-")]
			file := tsfiletest.Open(t, tsfiletest.ReadFile(t, c.Path))
			if !hasTables && slices.ContainsFunc(file.DeviceIDs(), file.IsTable) {
				refusal = "incompatible"
			}
			proxy := iotdbtest.NewProxy(t, node.Port, false)
			url := proxy.URL() + "/" + database
			report, exit := run(t, loadCommand(t, url, c.Path))
			if refusal != "" {
				require.Equal(t, 1, exit)
				require.Equal(t, refusal, report.Problems[0].Code, report.Problems)
				require.Zero(t, proxy.Seen(iotdbtest.Piece))
				return
			}
			require.Empty(t, report.Problems)
			model := tsfiletest.Read(t, c.Path)
			require.Equal(t, tsfiletest.Expected(t, c.Path), model.Digest())
			requireServerHolds(t, model)
			_, err := tsload.Run("verify", c.Path, "--server", url)
			if strings.HasSuffix(name, "-empty") {
				require.ErrorContains(t, err, "nothing was compared")
				return
			}
			require.NoError(t, err)
		})
	}
}

func TestDataDirectoriesComeBackAsTheirServersHadThem(t *testing.T) {
	for dir, database := range map[string][]string{
		"corpus/server/1.3-tree": nil, "corpus/server/2.0-tree": nil, "corpus/server/2.0-table": {"plant"},
		"deletions/tree-names": nil, "deletions/tree-patterns": nil, "deletions/table-rows": {"tags"}, "deletions/table-columns": {"drops"},
		"crashed/1.3-tree": nil, "crashed/2.0-beta-tree": nil, "crashed/2.0-tree": nil, "crashed/2.0-beta-table": {"plant"}, "crashed/2.0-table": {"plant"},
	} {
		t.Run(dir, func(t *testing.T) {
			data := tsfiletest.Testdata(dir + "/data")
			load := loadCommand(t, node.URL(), data)
			if !emptied(t) && database != nil {
				report, _ := run(t, load)
				require.Equal(t, "incompatible", report.Problems[0].Code)
				return
			}
			mustRun(t, load)
			require.Equal(t, string(tsfiletest.ReadFile(t, tsfiletest.Testdata(dir+"/expect.tsv"))), digest(t, database...))
			_, err := tsload.Run("verify", data, "--server", node.URL(), "--exact")
			require.NoError(t, err)
		})
	}
}
