package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

// damagedFiles are by name. Each page has times on both sides of a week's boundary.
func damagedFiles() map[string]tt.File {
	times := []int64{1, 2, 700_000_000}
	undecodable := tt.SeriesChunk("bad", times)
	undecodable.Pages[0].Body = []byte{0x7F, 1}
	misstated := tt.SeriesChunk("s", times)
	misstated.Pages[0].Stated = &tt.Page{Times: times, Values: []any{2, 3, 4}}
	table := tt.File{Groups: []tt.Group{{Device: tt.Device("t"), Chunks: []tt.Chunk{tt.TimeChunk(times), tt.ValueChunk("v", tsfile.Int32, []any{1, 2, 3})}}}}
	table.Schemas = []tsfile.TableSchema{{Name: "t", Columns: []tsfile.ColumnSchema{{Name: "v", Type: tsfile.Int32, Category: 5}}}}
	return map[string]tt.File{
		"page.tsfile":     tt.OneDevice(undecodable, tt.SeriesChunk("good", times)),
		"value.tsfile":    tt.OneDevice(misstated),
		"category.tsfile": table,
	}
}

func TestSalvageScripts(t *testing.T) {
	fake := iotdbtest.NewFake(t, iotdbtest.Options{Password: "s3cret"})
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/salvage",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "fields": fields},
		Setup: func(env *testscript.Env) error {
			env.Setenv("URL", fake.URL())
			env.Setenv("TSLOAD_PASSWORD", "s3cret")
			for name, f := range damagedFiles() {
				f.Write(t, env.WorkDir+"/"+name)
			}
			return nil
		},
	})
}
