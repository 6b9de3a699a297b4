package load

import (
	"context"
	"strings"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/load/plan"
	"tsload/internal/schema"
	"tsload/internal/tsfile"
)

// An oldServer is the server of --schema-from, as it was when the run began. It is a catalog.OldServer.
type oldServer struct {
	iotdb.Server
	schema *schema.Schema
}

// readOldServer only reads. It is called after the files are listed, so that the schema covers them all.
func readOldServer(ctx context.Context, config iotdb.Config) (old *oldServer, err error) {
	defer func() {
		if err != nil && ctx.Err() == nil {
			err = iotdb.Explain(NameOf(config.URL), err)
		}
	}()
	conn, err := iotdb.Dial(ctx, config, 0)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	old = new(oldServer)
	old.Server, err = conn.Describe(ctx)
	if err != nil {
		return nil, err
	}
	old.schema, err = schema.Read(ctx, conn)
	return old, err
}

// reshaped returns the server as it would be if it had written the files as a destination gets them.
func (o *oldServer) reshaped(to plan.Target) (*oldServer, error) {
	reshaped, err := o.schema.Reshaped(to.Shape, to.TableDatabase(""))
	return &oldServer{o.Server, reshaped}, err
}

func (o *oldServer) Device(path string) (aligned, exists bool) {
	d := o.schema.Devices[path]
	return d != nil && d.Aligned, d != nil
}

func (o *oldServer) Series(device, measurement string) (tsfile.DataType, bool) {
	s, exists := o.schema.SeriesOf(device)[measurement]
	return s.Type, exists
}

func (o *oldServer) Table(database, name string) *tsfile.TableSchema {
	t := o.schema.Table(strings.ToLower(database), name)
	if t == nil {
		return nil
	}
	described := &tsfile.TableSchema{Name: name}
	for _, c := range t.Columns {
		described.Columns = append(described.Columns, tsfile.ColumnSchema{Name: c.Name, Type: c.Type, Category: c.Category})
	}
	return described
}

// learnOfOldServer takes what is known of the server that wrote the files: from the server, or from its folders.
func (r *run) learnOfOldServer(ctx context.Context, data *dataset.Dataset) (err error) {
	r.oldSettings = data.ServerSettings()
	if r.SchemaFrom == nil {
		named := data.Databases()
		// A shape that has matched nothing so far has not renamed them. Each file names its own when it comes.
		if !r.Follow || r.shape == nil {
			for _, d := range named {
				r.databases = append(r.databases, d.Name)
			}
		}
		if len(named) > 0 {
			r.warn(fault.New(fault.NotCarried, "", "TsFiles do not carry aliases, tags, attributes, templates, TTLs, comments, the values of ATTRIBUTE columns, "+
				"series and columns without points, or users").Advise("while the old server runs, --schema-from copies all of these but the users"))
		}
		return nil
	}
	r.old, err = readOldServer(ctx, *r.SchemaFrom)
	if err != nil {
		return err
	}
	// Destinations differ only in the database of the tables.
	copied, err := r.old.reshaped(plan.Target{Shape: r.shape, Database: r.Destinations[0].URL.Database})
	if err != nil {
		return err
	}
	r.note(fault.Findings{Warnings: copied.schema.Warnings()})
	r.report.NotCarried = copied.schema.NotCarried
	name := NameOf(r.SchemaFrom.URL)
	if r.oldSettings.Precision != "" && r.oldSettings.Precision != r.old.Precision {
		return fault.New(fault.Precision, r.oldSettings.File, "the server that wrote these files counts time in %s, and %s in %s", r.oldSettings.Precision, name, r.old.Precision).
			Advise("name the server that wrote the files with --schema-from")
	}
	if given := r.Shape.SourcePrecision; given != "" && given != r.old.Precision {
		return fault.New(fault.BadUsage, name, "--source-precision is %s, but the old server counts time in %s", given, r.old.Precision).
			Advise("give --source-precision %s", r.old.Precision)
	}
	r.oldSettings = dataset.ServerSettings{Precision: r.old.Precision, IntervalMS: r.old.IntervalMS, OriginMS: r.old.OriginMS, File: name}
	return nil
}
