package iotdbtest

import (
	"fmt"
	"strconv"

	"tsload/internal/iotdb"
	"tsload/internal/iotdb/wire"
)

// A server's status codes.
const (
	codeSuccess          = 200
	codeNoDatabase       = 500
	codeDatabaseExists   = 501
	codeIllegalPath      = 509
	codeDatabaseConflict = 529
	codeNoTable          = 550
	codeNoColumn         = 616
	codeSyntax           = 700
	codeSemantic         = 701
	codeNoMemory         = 719
	codeNoPermission     = 803
)

// A refusal is the status of a statement that failed.
type refusal struct {
	code    int
	message string
}

func refuse(code int, format string, args ...any) *refusal {
	return &refusal{code: code, message: fmt.Sprintf(format, args...)}
}

// execute answers executeStatementV2. iotdb.Conn.Query lists the fields of this reply and of fetch's.
func (s *fakeSession) execute(sql string, answer Answer, fetchSize int) wire.Struct {
	r, refused := s.run(sql, answer)
	if refused != nil {
		return statusReply(refused.code, refused.message)
	}
	var names, types wire.List
	for i, name := range r.names {
		names = append(names, name)
		types = append(types, r.types[i].String())
	}
	s.unfetched = r
	reply := statusReply(codeSuccess, "")
	reply[2] = int64(1)
	reply[3] = names
	reply[6] = types
	reply[13] = s.unfetched.takeBlocks(fetchSize)
	reply[14] = len(s.unfetched.rows) > 0
	return reply
}

// fetch answers fetchResultsV2.
func (s *fakeSession) fetch(fetchSize int) wire.Struct {
	reply := statusReply(codeSuccess, "")
	reply[2] = len(s.unfetched.rows) > 0
	reply[6] = s.unfetched.takeBlocks(fetchSize)
	reply[7] = len(s.unfetched.rows) > 0
	return reply
}

func (s *fakeSession) run(sql string, answer Answer) (result, *refusal) {
	if answer.Columns != nil {
		return textResult(answer.Columns, answer.Rows), nil
	}
	q, refused := parse(s.dialect, sql)
	if refused != nil {
		return result{}, refused
	}
	o := &s.options
	switch {
	case q.verb == showClusterID:
		return textResult([]string{"ClusterId"}, [][]string{{o.ClusterID}}), nil
	case q.verb == listPrivileges:
		return everyPrivilege(), nil
	case q.verb == showTemplates:
		return result{}, nil
	case q.verb == showVariables && o.HideSettings:
		return result{}, refuse(codeNoPermission, "No permissions for this operation, please add privilege MAINTAIN")
	case q.verb == showVariables:
		return textResult([]string{"Variable", "Value"}, [][]string{
			{"TimePartitionInterval", strconv.FormatInt(o.Settings.IntervalMS, 10)},
			{"TimePartitionOrigin", strconv.FormatInt(o.Settings.OriginMS, 10)},
		}), nil
	}
	r, refused := s.query(q)
	tooWide := o.MaxCountColumns > 0 && len(r.names) > o.MaxCountColumns
	if q.verb == selectRows && tooWide {
		return result{}, refuse(codeNoMemory, "There is not enough memory for a query of %d columns", len(r.names))
	}
	return r, refused
}

func (s *fakeSession) query(q *query) (result, *refusal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dialect == iotdb.Table {
		return s.currentStore().queryTables(q, s.options.Settings)
	}
	return s.currentStore().queryTree(q, s.options.Settings)
}

// everyPrivilege is what any user of a Fake has.
func everyPrivilege() result {
	rows := [][]string{{"", "", "SYSTEM"}, {"", "root.**", "WRITE_DATA"}, {"", "root.**", "WRITE_SCHEMA"}}
	for _, name := range []string{"CREATE", "ALTER", "INSERT", "SELECT"} {
		rows = append(rows, []string{"", "*.*", name})
	}
	return textResult([]string{"Role", "Scope", "Privileges"}, rows)
}
