package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"tsload/internal/dataset"
	"tsload/internal/partition"
	"tsload/internal/shape"
)

const shapeHelp = `--device, --measurement, --from and --until select as on cat, by the old names and times.
--quote-names, --rename, --to-table and --source-precision then apply in that order.`

func addSelectionFlags(command *cobra.Command, spec *shape.Spec) {
	flags := command.Flags()
	flags.StringArrayVar(&spec.Devices, "device", nil, "only devices that match this `PATTERN`; can be repeated")
	flags.StringArrayVar(&spec.Measurements, "measurement", nil, "only measurements that match this `PATTERN`; can be repeated")
	flags.StringVar(&spec.From, "from", "", "only this `TIME` and later: a timestamp, or RFC 3339")
	flags.StringVar(&spec.Until, "until", "", "only before this `TIME`")
}

func addShapeFlags(command *cobra.Command, spec *shape.Spec) {
	addSelectionFlags(command, spec)
	flags := command.Flags()
	flags.StringArrayVar(&spec.Renames, "rename", nil, "rename a path prefix, a database of tables or a table, as `OLD=NEW`; can be repeated")
	flags.BoolVar(&spec.QuoteNames, "quote-names", false, "put in backquotes the path nodes from IoTDB 0.13 and earlier that now need them")
	flags.StringArrayVar(&spec.ToTables, "to-table", nil, "turn tree devices into rows, by a `RULE` such as 'root.plant.{line}.{machine}=sensors'; can be repeated")
	flags.Var(flagOf(&spec.SourcePrecision, "UNIT", "", partition.ParsePrecision), "source-precision", "rescale times from this unit to the destination's: ms, us or ns")
	completeWith(command, "source-precision", "ms", "us", "ns")
}

// newShape returns nil if no flag asks for one. Dates are in the unit of the sources, which is that of their
// server's properties unless --precision is given.
func newShape(command *cobra.Command, spec shape.Spec, flag partition.Precision, server dataset.ServerSettings) (*shape.Shape, error) {
	if command.Flags().Changed("precision") {
		return shape.New(spec, flag)
	}
	return shape.New(spec, cmp.Or(server.Precision, flag))
}

// shapeRows returns the rows of a summary that say what was selected and changed.
func shapeRows(spec shape.Spec, inputs dataset.Summary) (rows [][]string) {
	if !spec.IsZero() {
		rows = append(rows, []string{"shape", spec.String()})
	}
	if inputs.FilesUnselected > 0 {
		rows = append(rows, []string{"unselected", count(inputs.FilesUnselected, "file") + ", of which only the index was read"})
	}
	return rows
}
