//go:build e2e && unix

package e2e

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/apache"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

func double(x float64) int64 { return int64(math.Float64bits(x)) }

// addWrittenRows adds what python/backfill_files.py writes. device returns the one for a machine.
func addWrittenRows(m tt.Model, file string, textType tsfile.DataType, device func(machine string) tsfile.DeviceID) {
	start := date(2024, time.January, 1)
	early, late := start+1, start+24*hour
	add := func(machine, name string, t tsfile.DataType, points ...tt.Point) {
		m.Add(tt.SeriesOf(device(machine), name, t), points...)
	}
	if strings.Contains(file, "typed") {
		add("m1", "", tsfile.Vector, tt.Point{Time: late})
		add("m1", "small", tsfile.Int32, tt.Point{Time: late, Bits: -5})
		add("m1", "single", tsfile.Float, tt.Point{Time: late, Bits: int64(math.Float32bits(0.1))})
		add("m1", "day", tsfile.Date, tt.Point{Time: late, Bits: 20240229})
		add("m1", "seen", tsfile.Timestamp, tt.Point{Time: late, Bits: start})
		add("m1", "bytes", tsfile.Blob, tt.Point{Time: late, Text: "\x00\xff"})
		add("m1", "price", tsfile.Double, tt.Point{Time: late, Bits: double(19.99)})
		add("m1", "empty", textType, tt.Point{Time: late})
		return
	}
	add("m1", "", tsfile.Vector, tt.Point{Time: early}, tt.Point{Time: late})
	add("m1", "speed", tsfile.Double, tt.Point{Time: early, Bits: double(-3)}, tt.Point{Time: late, Bits: double(0.30000000000000004)})
	add("m1", "count", tsfile.Int64, tt.Point{Time: early, Bits: -1}, tt.Point{Time: late, Bits: 9007199254740993})
	add("m1", "running", tsfile.Boolean, tt.Point{Time: late, Bits: 1})
	add("m1", "code", textType, tt.Point{Time: early, Text: "12"}, tt.Point{Time: late, Text: "007"})
	add("m1", "note", textType, tt.Point{Time: late, Text: "a,\"b\"\nc"})
	add("m 2", "", tsfile.Vector, tt.Point{Time: early})
	add("m 2", "running", tsfile.Boolean, tt.Point{Time: early})
	add("m 2", "note", textType, tt.Point{Time: early, Text: `温度 C:\data`})
}

func TestBackfillFromPandasPyArrowAndDuckDB(t *testing.T) {
	hasTables := emptied(t)
	python, err := apache.DataFramePython()
	require.NoError(t, err)
	dir := t.TempDir()
	_, err = python.Run(filepath.Join("..", "python", "backfill_files.py"), dir)
	require.NoError(t, err)
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, 13)

	want := tt.Model{}
	for i, entry := range entries {
		name := strings.ReplaceAll(entry.Name(), ".", "_")
		args, url := []string{filepath.Join(dir, entry.Name())}, node.URL()
		if entry.IsDir() {
			args = append(args, "--include", "*.parquet")
		}
		if hasTables && i%2 == 0 {
			args, url = append(args, "--table", name, "--tags", "machine"), url+"/"+database
			addWrittenRows(want, name, tsfile.String, func(machine string) tsfile.DeviceID { return tt.Device(name, machine) })
		} else {
			args = append(args, "--into", "root.files."+name+".{machine}")
			addWrittenRows(want, name, tsfile.Text, func(machine string) tsfile.DeviceID {
				return tt.Device("root.files."+name, strings.Replace(machine, "m 2", "`m 2`", 1))
			})
		}
		mustRun(t, loadCommand(t, url, args...))
		_, err := tsload.With("verify", "--server", url).Run(args...)
		require.NoError(t, err)
	}
	requireServerHolds(t, want)
}

func TestBackfillJoinsWhatAServerHas(t *testing.T) {
	hasTables := emptied(t)
	sql(t, node, "", "create aligned timeseries root.plant.press(speed FLOAT, code STRING)", "insert into root.plant.press(time, speed) aligned values (9, 9)")
	dir := t.TempDir()
	write := func(name, text string) string { return tt.WriteFile(t, filepath.Join(dir, name), []byte(text)) }
	write("monday.csv", "Time,Device,speed,code\n1,root.old.press,1,12\n1,root.old.lathe,2,13\n")
	bad := write("tuesday.csv", "Time,Device,speed,code\n2,root.old.lathe,3,14\n2,root.old.press,16777217,15\n")
	flags := []string{dir, "--include", "*.csv", "--rename", "root.old=root.plant"}
	load := loadCommand(t, node.URL(), flags...)

	report, exit := run(t, load)
	require.Equal(t, 1, exit)
	require.Contains(t, fmt.Sprint(report.Problems), `"16777217" would be rounded in a FLOAT, which the series is on the server`)
	require.EqualValues(t, 4, report.Destinations[0].PointsCounted, "nothing of the bad file")

	tt.WriteFile(t, bad, []byte("Time,Device,speed,code\n2,root.old.lathe,3,14\n2,root.old.press,1.5,15\n"))
	write("wednesday.csv", "Time,Device,speed,code\n3,root.old.press,4,\n")
	require.Equal(t, 2, mustRun(t, load).Destinations[0].FilesDelivered)
	require.Zero(t, mustRun(t, load).Destinations[0].FilesDelivered)
	_, err := tsload.With("verify", "--server", node.URL()).Run(flags...)
	require.NoError(t, err)
	require.Equal(t, lines(`
		1.0 | 12 | 2 | 13
		1.5 | 15 | 3 | 14
		4.0 | null | null | null
		9.0 | null | null | null`), sql(t, node, "", "select press.speed, press.code, lathe.speed, lathe.code from root.plant"))
	if !hasTables {
		return
	}

	sql(t, node, database, "create table sensors(line string tag, machine string tag, speed int32 field)")
	rows := write("table.txt", "Machine,Line,Time,Speed\nm1,l1,1,5\n")
	loadAndVerify(t, rows, node.URL()+"/"+database, "--table", "sensors")
	want := tt.Model{}
	want.Add(tt.SeriesOf(tt.Device("sensors", "l1", "m1"), "", tsfile.Vector), tt.Point{Time: 1})
	want.Add(tt.SeriesOf(tt.Device("sensors", "l1", "m1"), "speed", tsfile.Int32), tt.Point{Time: 1, Bits: 5})
	requireServerHolds(t, want)
}
