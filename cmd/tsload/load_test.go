package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/partition"
	tt "tsload/internal/tsfile/tsfiletest"
)

func TestLoadScripts(t *testing.T) {
	forgetful := iotdbtest.NewFake(t, iotdbtest.Options{Password: " s3cret", Forget: true})
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/load",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "fields": fields},
		Setup: func(env *testscript.Env) error {
			env.Setenv("URL", iotdbtest.NewFake(t, iotdbtest.Options{Password: " s3cret"}).URL())
			env.Setenv("FORGETFUL", forgetful.URL())
			env.Setenv("NANOSECONDS", iotdbtest.NewFake(t, iotdbtest.Options{Password: " s3cret", Settings: partition.Settings{Precision: partition.Nanosecond}}).URL())
			env.Setenv("OLD_NAMES", tt.Testdata("reported/old-names"))
			env.Setenv("CORPUS", tt.Testdata("corpus"))
			tt.WriteFile(t, env.WorkDir+"/a.tsfile", tt.ReadFile(t, tt.Corpus("v3-writer-records")))
			tt.WriteFile(t, env.WorkDir+"/password", []byte("\uFEFF s3cret\r\nsecond line\r\n"))
			tt.WriteFile(t, env.WorkDir+"/utf16", []byte("\xFF\xFEs\x003\x00"))
			return nil
		},
	})
}
