package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"tsload/internal/iotdb/iotdbtest"
	tt "tsload/internal/tsfile/tsfiletest"
)

func TestVerifyScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/verify",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "fields": fields},
		Setup: func(env *testscript.Env) error {
			env.Setenv("URL", iotdbtest.NewFake(t, iotdbtest.Options{}).URL())
			env.Setenv("TSLOAD_PASSWORD", "root")
			env.Setenv("CORPUS", tt.Testdata("corpus"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			even := tt.OneDevice(tt.SeriesChunk("s", tt.Times(0, 2, 100)))
			even.Write(t, env.WorkDir+"/even.tsfile")
			even.Write(t, env.WorkDir+"/data/sequence/root.__system/1/0/1-1-0-0.tsfile")
			tt.OneDevice(tt.SeriesChunk("s", tt.Times(1, 2, 100))).Write(t, env.WorkDir+"/odd.tsfile")
			tt.File{}.Write(t, env.WorkDir+"/empty.tsfile")
			return nil
		},
	})
}
