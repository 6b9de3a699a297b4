//go:build e2e

package schema_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/schema"
	"tsload/internal/tsfile"
)

const benchSize = 100_000

func benchSeries(n int, tagged bool) map[string]schema.Series {
	all := map[string]schema.Series{}
	for i := range n {
		series := schema.Series{Type: tsfile.Double, Encoding: encoding.Gorilla, Compression: compression.LZ4}
		if tagged {
			series.Tags = map[string]string{"unit": fmt.Sprint("u", i%7), "kind": "sensor"}
		}
		all[fmt.Sprint("s", i)] = series
	}
	return all
}

func benchTree(devices int, like schema.Device) *schema.Schema {
	s := &schema.Schema{Databases: []schema.Database{{Name: "root.sch_bench"}}, Devices: map[string]*schema.Device{}}
	for i := range devices {
		device := like
		device.Path = fmt.Sprint("root.sch_bench.d", i)
		s.Devices[device.Path] = &device
	}
	return s
}

func benchTable(devices int) *schema.Schema {
	table := &schema.Table{Database: "sch_bench", Name: "t", Columns: []schema.Column{
		{Name: "id", Type: tsfile.String, Category: tsfile.Tag},
		{Name: "note", Type: tsfile.String, Category: tsfile.Attribute},
		{Name: "v", Type: tsfile.Double, Category: tsfile.Field},
	}}
	for i := range devices {
		table.Devices = append(table.Devices, schema.TableDevice{"id": fmt.Sprint("d", i), "note": fmt.Sprint("n", i)})
	}
	return &schema.Schema{Databases: []schema.Database{{Name: "sch_bench"}}, Tables: map[string]*schema.Table{"sch_bench.t": table}}
}

// BenchmarkCopy applies and reads 100,000 series, or devices of a table. Run it with -benchtime 1x.
func BenchmarkCopy(b *testing.B) {
	templated := benchTree(benchSize/10, schema.Device{Template: "sch_bench"})
	templated.Templates = map[string]*schema.Template{"sch_bench": {Name: "sch_bench", Series: benchSeries(10, false), SetOn: []string{"root.sch_bench"}}}
	tagged := benchTree(benchSize/100, schema.Device{Series: benchSeries(100, true)})
	for _, c := range []struct {
		name         string
		before, want *schema.Schema
	}{
		{"tagged", &schema.Schema{}, tagged},
		{"aligned100", &schema.Schema{}, benchTree(benchSize/100, schema.Device{Aligned: true, Series: benchSeries(100, false)})},
		{"aligned10", &schema.Schema{}, benchTree(benchSize/10, schema.Device{Aligned: true, Series: benchSeries(10, false)})},
		{"template", &schema.Schema{}, templated},
		{"tagsAfterLoad", benchTree(benchSize/100, schema.Device{Series: benchSeries(100, false)}), tagged},
		{"attributeValues", &schema.Schema{}, benchTable(benchSize)},
	} {
		b.Run(c.name, func(b *testing.B) {
			_, node := servers(b)
			if c.want.Tables != nil && !node.HasTables() {
				b.Skip("the server has no tables")
			}
			for b.Loop() {
				require.NoError(b, node.compare(b, c.before).Apply(b.Context(), node.Conn))
				started := time.Now()
				require.NoError(b, node.compare(b, c.want).Apply(b.Context(), node.Conn))
				b.ReportMetric(time.Since(started).Seconds(), "s/apply")
				started = time.Now()
				node.read(b)
				b.ReportMetric(time.Since(started).Seconds(), "s/read")
				node.empty(b)
			}
		})
	}
}
