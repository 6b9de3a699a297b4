package schema_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/schema"
)

var twoDatabases = &schema.Schema{Databases: []schema.Database{{Name: "root.site.north"}, {Name: "fleet"}}}

func TestDatabasesAloneCostLittle(t *testing.T) {
	statements := make(chan string, 100)
	fake := iotdbtest.NewFake(t, iotdbtest.Options{Hook: func(r iotdbtest.Request) iotdbtest.Answer {
		if r.SQL != "" {
			statements <- r.SQL
		}
		return iotdbtest.Answer{}
	}})
	conn := iotdbtest.Dial(t, fake.Config())
	changes, err := schema.Compare(t.Context(), conn, twoDatabases)
	require.NoError(t, err)
	assert.Equal(t, schema.Summary{Databases: 2}, changes.Summary)
	require.NoError(t, changes.Apply(t.Context(), conn))
	close(statements)
	var seen []string
	for statement := range statements {
		seen = append(seen, statement)
	}
	const show = "show databases"
	assert.Equal(t, []string{show, show, "create database root.`site`.`north`", `create database "fleet"`, show, show}, seen)
}

// applyWith applies two databases to a server that gives this answer to creating the second.
func applyWith(t *testing.T, answer iotdbtest.Answer) error {
	fake := iotdbtest.NewFake(t, iotdbtest.Options{Hook: func(r iotdbtest.Request) iotdbtest.Answer {
		if r.SQL == `create database "fleet"` {
			return answer
		}
		return iotdbtest.Answer{}
	}})
	conn := iotdbtest.Dial(t, fake.Config())
	changes, err := schema.Compare(t.Context(), conn, twoDatabases)
	require.NoError(t, err)
	return changes.Apply(t.Context(), conn)
}

func TestAChangeThatIsAcceptedAndLostFails(t *testing.T) {
	err := applyWith(t, iotdbtest.Answer{Code: 200})
	require.ErrorContains(t, err, `still needs: create database "fleet"`)
	assert.Equal(t, fault.NotArrived, fault.Of(err).Code)
}

func TestErrorsOfTheConnectionComeBackAsTheyAre(t *testing.T) {
	assert.True(t, iotdb.LacksPrivilege(applyWith(t, iotdbtest.Answer{Code: 803})))
	err := applyWith(t, iotdbtest.Answer{Drop: true})
	require.Error(t, err)
	_, isFault := errors.AsType[*fault.Error](err)
	assert.False(t, isFault)
	assert.Equal(t, iotdb.Retry, iotdb.Classify(err))
}

func TestAnUnknownTypeIsNotGuessed(t *testing.T) {
	answers := map[string]iotdbtest.Answer{
		"show device templates":             {Columns: []string{"TemplateName"}, Rows: [][]string{{"t"}}},
		"show nodes in device template `t`": {Columns: []string{"ChildNodes", "DataType", "Encoding", "Compression"}, Rows: [][]string{{"s", "INT128", "PLAIN", "LZ4"}}},
	}
	fake := iotdbtest.NewFake(t, iotdbtest.Options{Hook: func(r iotdbtest.Request) iotdbtest.Answer { return answers[r.SQL] }})
	_, err := schema.Read(t.Context(), iotdbtest.Dial(t, fake.Config()))
	require.ErrorContains(t, err, `the unknown DataType "INT128"`)
}
