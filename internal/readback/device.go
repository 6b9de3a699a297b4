package readback

import (
	"context"
	"maps"
	"slices"

	"tsload/internal/iotdb"
	"tsload/internal/plainmerge"
	"tsload/internal/timerange"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
)

// A Visitor takes one point of a server. A table's rows come as points of the measurement "".
type Visitor = func(measurement, typeName string, time int64, v tsfile.Value)

// ReadDevice passes on what a server has of some measurements within some times, and of a table all its fields.
func ReadDevice(ctx context.Context, conn *iotdb.Conn, name plainmerge.Name, measurements []string, times timerange.Range, visit Visitor) error {
	c := comparison{conn: conn, catalog: newCatalog(conn)}
	d := &device{Device: &plainmerge.Device{Name: name, Times: times}}
	if name.Table {
		t, err := c.catalog.table(ctx, name.Database, name.ID.Table())
		if err != nil || t == nil {
			return err
		}
		measurements = append([]string{""}, slices.Sorted(maps.Keys(t.fields))...)
	}
	width := columnsPerQuery
	if !joinable(d.Device) {
		width = 1
	}
	for asked := range slices.Chunk(measurements, width) {
		err := c.read(ctx, []*device{d}, asked, times, func(r *reply) error {
			r.visit(asked, visit)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// AlignedColumns returns all measurements of a tree device if the server has it as aligned, and otherwise none.
func AlignedColumns(ctx context.Context, conn *iotdb.Conn, device string) (measurements []string, err error) {
	isAligned := false
	err = conn.EachRow(ctx, iotdb.Tree, "show devices "+iotdb.QuotePath(device), []string{"IsAligned"}, func(row []string) error {
		isAligned = row[0] == "true"
		return nil
	})
	if err != nil || !isAligned {
		return nil, err
	}
	err = conn.EachRow(ctx, iotdb.Tree, "show timeseries "+iotdb.QuotePath(device)+".*", []string{"Timeseries"}, func(row []string) error {
		_, measurement := treepath.Cut(row[0])
		measurements = append(measurements, measurement)
		return nil
	})
	return measurements, err
}

func (r *reply) visit(measurements []string, visit Visitor) {
	for _, name := range measurements {
		at, known := r.columns[name]
		for row := range r.block.Rows {
			if name == "" {
				visit(name, tsfile.Vector.String(), r.timeAt(row), tsfile.Value{})
			} else if !known {
				break
			} else if v, ok := r.block.Columns[at].At(row); ok {
				visit(name, r.header.Types[at], r.timeAt(row), v)
			}
		}
	}
}
