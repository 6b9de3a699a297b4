package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/load"
	"tsload/internal/schema"
)

type schemaReport struct {
	outcome
	Server     string             `json:"server"`
	Summary    schema.Summary     `json:"summary"`
	Statements []schema.Statement `json:"statements"`
	NotCarried []schema.Omission  `json:"not_carried"`
	fault.Findings
}

func (a *app) schemaCommand() *cobra.Command {
	var connection connectionFlags
	command := &cobra.Command{
		Use:   "schema URL",
		Short: "Print the schema of a running IoTDB as SQL",
		Long: `Print the SQL that makes a server's schema on an empty server, for IoTDB's CLI: databases, templates,
series with their aliases, tags and attributes, tables with their attribute values, and TTLs. What is
not carried, such as users and pipes, is listed at the end. The server is only read.

To copy the schema straight to another server, use ` + "`tsload load --schema-from URL`" + `.
The password comes from --password-file, or TSLOAD_PASSWORD, or a prompt.`,
		Example: `  tsload schema iotdb://root@old.example.com:6667 > schema.sql
  tsload schema old.example.com:6667 --json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one server, as iotdb://user@host:port")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			configs, err := a.configure(command.Context(), &connection, "URL", args)
			if err != nil {
				return err
			}
			report := schemaReport{Server: load.NameOf(configs[0].URL), Statements: []schema.Statement{}, NotCarried: []schema.Omission{}}
			err = a.printSchema(command.Context(), configs[0], &report)
			a.finish(command.Context(), &report, &report.Findings, err, nil)
			return nil
		},
	}
	connection.add(command)
	return command
}

// printSchema fills the report, and prints the SQL unless JSON is wanted. After an error it prints nothing.
func (a *app) printSchema(ctx context.Context, config iotdb.Config, report *schemaReport) error {
	conn, err := iotdb.Dial(ctx, config, 0)
	if err != nil {
		return iotdb.Explain(report.Server, err)
	}
	defer conn.Close()
	found, err := schema.Read(ctx, conn)
	if err != nil {
		return iotdb.Explain(report.Server, err)
	}
	script := schema.NewScript(found)
	report.Summary = script.Summary
	report.Statements = script.Statements
	report.NotCarried = append(report.NotCarried, found.NotCarried...)
	report.Warnings = script.Warnings
	if config.URL.Database != "" {
		unused := fault.New(fault.BadUsage, "", "the URL's database is not used, as the whole schema is printed").Advise("leave it out")
		report.Warnings = append(report.Warnings, unused)
	}
	if a.json {
		return nil
	}
	// The stream keeps any error of writing, and Run reports it.
	out := bufio.NewWriter(a.stdout)
	for _, line := range script.Lines {
		fmt.Fprintln(out, line)
	}
	_ = out.Flush()
	if script.Incomplete != nil {
		report.Problems = append(report.Problems, script.Incomplete)
	}
	return nil
}
