// Package history makes up the life of an IoTDB server from a seed: inserts, deletions, flushes,
// compactions and changes of schema. Its end-to-end test runs such a history on a real server, loads
// that server's folder into another, and compares what SQL returns from the two.
//
//	make history SEEDS=1-30
//
// A history ends in a flush, or in a kill that leaves its last rows only in the write-ahead log. A Workload is
// one without an end, for the test that follows a running server.
//
// A history can be printed as SQL, cut down by hand, and run again with the test's -script flag.
package history

import (
	"fmt"
	"strings"

	"tsload/internal/iotdb"
)

// A History is what a server was asked to do, in order.
type History struct {
	// Steps leave all that decides a query's answer in the TsFiles, their deletion files and the log.
	Steps []Step
	// Killed says that the server is killed after them, without a flush. There is then no epilogue.
	Killed bool
	// Epilogue follows them. It changes answers without leaving a trace in any file, so only a load
	// that asks the source server for its schema can follow it.
	Epilogue []Step
}

// A Step is one statement.
type Step struct {
	Kind    Kind
	Dialect iotdb.Dialect
	SQL     string
	// Rows is set for an insert that goes through a call of its own. SQL then inserts the same.
	Rows *Rows
}

// A Kind says what a step is there to exercise. It is printed as a comment.
type Kind string

// The kinds of step.
const (
	CreateDatabase Kind = "create database"
	DropDatabase   Kind = "drop database"
	Flush          Kind = "flush"
	FlushOneSpace  Kind = "flush one space"
	Snapshot       Kind = "snapshot the oldest memtable"
	Compact        Kind = "compact"
	StoppedPipe    Kind = "stopped pipe"
	SetTTL         Kind = "set TTL"
	Expire         Kind = "let old points expire"

	InsertRow     Kind = "insert a row"
	InsertRows    Kind = "insert rows"
	InsertRecords Kind = "insert by insertRecords"
	InsertTablet  Kind = "insert by insertTablet"

	CreateSeries   Kind = "create series"
	DescribeSeries Kind = "set alias, tags or attributes"
	RetypeSeries   Kind = "alter a series' type"
	DeletePoints   Kind = "delete points"
	DropSeries     Kind = "drop series"
	DropDevice     Kind = "drop a device"
	UseTemplate    Kind = "use a template"

	CreateTable   Kind = "create table"
	AddColumn     Kind = "add a column"
	RetypeColumn  Kind = "alter a column's type"
	SetAttribute  Kind = "set an attribute"
	Comment       Kind = "comment"
	DeleteRows    Kind = "delete rows"
	DeleteDevices Kind = "delete devices"
	DropColumn    Kind = "drop a column"
	DropTable     Kind = "drop a table"
)

const (
	setDialect   = "set sql_dialect="
	epilogueMark = "-- epilogue"
	killMark     = "-- kill"
	endOfSQL     = "; -- "
)

// Script writes the history as SQL, one statement a line.
func (h History) Script() string {
	var script strings.Builder
	dialect := iotdb.Tree
	write := func(steps []Step) {
		for _, step := range steps {
			if step.Dialect != dialect {
				dialect = step.Dialect
				fmt.Fprintf(&script, "%s%s;\n", setDialect, dialect)
			}
			fmt.Fprintln(&script, step.SQL+endOfSQL+string(step.Kind))
		}
	}
	write(h.Steps)
	if h.Killed {
		fmt.Fprintln(&script, killMark)
	} else {
		fmt.Fprintln(&script, epilogueMark)
		write(h.Epilogue)
	}
	return script.String()
}

// ParseScript reads what Script wrote. Comments may be left out. All its inserts go as SQL.
func ParseScript(script string) History {
	var h History
	steps := &h.Steps
	dialect := iotdb.Tree
	for line := range strings.Lines(script) {
		line = strings.TrimSuffix(strings.TrimSpace(line), ";")
		switch {
		case line == epilogueMark:
			steps = &h.Epilogue
		case line == killMark:
			h.Killed = true
		case line == "" || strings.HasPrefix(line, "--"):
		case strings.HasPrefix(line, setDialect):
			dialect = iotdb.Dialect(strings.TrimPrefix(line, setDialect))
		default:
			statement, kind, _ := strings.Cut(line, endOfSQL)
			*steps = append(*steps, Step{Kind: Kind(kind), Dialect: dialect, SQL: statement})
		}
	}
	return h
}

// Compaction returns the statement that turns every kind of compaction on or off. Whoever runs a
// history must let the server finish after turning it on.
func Compaction(on bool) string {
	return fmt.Sprintf(`set configuration "enable_seq_space_compaction"="%[1]t" `+
		`"enable_unseq_space_compaction"="%[1]t" "enable_cross_space_compaction"="%[1]t"`, on)
}
