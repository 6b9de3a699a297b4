package schema

import (
	"context"
	"log/slog"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
)

// Changes are what a server needs in order to have a schema.
type Changes struct {
	// Conflicts are what the server has otherwise, or cannot hold. With any, nothing is applied.
	Conflicts fault.List
	// Warnings are differences that will remain. They do not repeat Schema.Warnings.
	Warnings fault.List
	Summary  Summary

	want  *Schema
	steps []step
	// otherFormats is how many series the server has with another encoding or compression.
	otherFormats int
}

// A Summary counts the things that are to be made or added to.
type Summary struct {
	Databases int `json:"databases"`
	Templates int `json:"templates"`
	// Series includes those that devices get from templates.
	Series int `json:"series"`
	Tables int `json:"tables"`
	// AttributeRows counts the devices of tables whose attribute values are to be set.
	AttributeRows int `json:"attribute_rows"`
	TTLs          int `json:"ttls"`
}

// Empty reports whether there is nothing to apply.
func (c *Changes) Empty() bool { return len(c.steps) == 0 }

// Apply makes the changes, and then reads the server again to see that it has the whole schema. After an
// error, a new Compare finds what is left to do. Errors of the connection are returned as they are.
func (c *Changes) Apply(ctx context.Context, conn *iotdb.Conn) error {
	if len(c.Conflicts) > 0 {
		return c.Conflicts[0]
	}
	if c.Empty() {
		return nil
	}
	for i, s := range c.steps {
		slog.Debug("changing the schema", "host", conn.Host(), "step", i+1, "of", len(c.steps))
		if err := s.apply(ctx, conn); err != nil {
			return err
		}
	}
	return c.checkArrived(ctx, conn)
}

func (c *Changes) checkArrived(ctx context.Context, conn *iotdb.Conn) error {
	left, err := Compare(ctx, conn, c.want)
	if err != nil {
		return err
	}
	const advice = "see whether something else changes the server's schema, and run the command again"
	switch {
	case len(left.Conflicts) > 0:
		return left.Conflicts[0]
	case !left.Empty():
		return fault.New(fault.NotArrived, "", "%s accepted the schema, but still needs: %.300s", conn.Host(), left.steps[0].statements()[0].SQL).Advise(advice)
	case left.otherFormats > c.otherFormats:
		return fault.New(fault.NotArrived, "", "%s accepted the schema, but made %d series with another encoding or compression", conn.Host(), left.otherFormats-c.otherFormats).Advise(advice)
	}
	return nil
}
