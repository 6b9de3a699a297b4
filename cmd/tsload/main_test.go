package main

import (
	"encoding/json"
	"errors"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"tsload": main}) }

func TestScripts(t *testing.T) {
	const hostile = "\x1b[2J\u009b\u202e\n"
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "fields": fields},
		Setup: func(env *testscript.Env) error {
			env.Setenv("CORPUS", tt.Testdata("corpus"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			tt.WriteFile(t, env.WorkDir+"/a.tsfile", tt.ReadFile(t, tt.Corpus("v4-sparse-3-decoded-empty-page")))
			tt.File{
				Groups:   []tt.Group{{Device: tt.Device("t"+hostile, hostile), Chunks: []tt.Chunk{tt.SeriesChunk(hostile, []int64{1, 1})}}},
				Metadata: tsfile.Metadata{Schemas: []tsfile.TableSchema{{Name: "t" + hostile, Columns: []tsfile.ColumnSchema{{Name: hostile}}}}},
			}.Write(t, env.WorkDir+"/hostile.tsfile")
			return nil
		},
	})
}

// exits CODE PROGRAM ARG... is exec with an exact exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, not %s", code, args[0])
	}
}

// fields PATH NAME... requires that an object in the JSON on stdout has these fields, and perhaps newer ones.
// The path has names joined by slashes, and takes the first item of each list.
func fields(ts *testscript.TestScript, _ bool, args []string) {
	var object map[string]any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &object))
	for _, name := range strings.FieldsFunc(args[0], func(r rune) bool { return r == '/' }) {
		value := object[name]
		if list, ok := value.([]any); ok && len(list) > 0 {
			value = list[0]
		}
		object, _ = value.(map[string]any)
	}
	for _, name := range args[1:] {
		if object[name] == nil {
			ts.Fatalf("%s has no %s, only %v", args[0], name, slices.Sorted(maps.Keys(object)))
		}
	}
}
