package history

import (
	"encoding/binary"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"tsload/internal/iotdb"
	"tsload/internal/iotdb/wire"
	"tsload/internal/tsfile"
)

const callTimeout = 2 * time.Minute

// A Session inserts as IoTDB's client libraries do, by calls that tsload's own client has no use for.
type Session struct {
	socket net.Conn
	id     int64
}

// OpenSession logs in as root. The database is that of the tables to write, or "" for the tree model.
//
//	TSOpenSessionReq{1: protocol, 2: zone, 3: user, 4: password, 5: options}
//	TSOpenSessionResp{1: status, 3: session}
func OpenSession(host, database string) (*Session, error) {
	socket, err := net.Dial("tcp", host)
	if err != nil {
		return nil, err
	}
	options := wire.Map{"version": "V_1_0", "sql_dialect": string(iotdb.Tree)}
	if database != "" {
		options["sql_dialect"] = string(iotdb.Table)
		options["db"] = database
	}
	s := &Session{socket: socket}
	login, err := s.call("openSession", wire.Struct{1: int32(2), 2: "UTC", 3: "root", 4: "root", 5: options})
	if err != nil {
		s.Close()
		return nil, err
	}
	s.id = wire.Get[int64](login, 3)
	return s, nil
}

// Close ends the session.
func (s *Session) Close() { s.socket.Close() }

// Insert writes rows in the form InsertTablet or InsertRecords.
func (s *Session) Insert(form Kind, rows *Rows) error {
	name, request := "insertTablet", tabletRequest
	if form == InsertRecords {
		name, request = "insertRecords", recordsRequest
	}
	status, err := s.call(name, request(s.id, rows))
	if err != nil {
		return err
	}
	const success, successWithRedirect = 200, 400
	code := wire.Get[int32](status, 1)
	if code != success && code != successWithRedirect {
		return fmt.Errorf("%s: status %d: %s", name, code, status.Text(2))
	}
	return nil
}

func (s *Session) call(name string, request wire.Struct) (wire.Struct, error) {
	if err := s.socket.SetDeadline(time.Now().Add(callTimeout)); err != nil {
		return nil, err
	}
	if err := wire.Write(s.socket, wire.Message{Name: name, Kind: thrift.CALL, Body: wire.Struct{1: request}}); err != nil {
		return nil, err
	}
	reply, err := wire.Read(s.socket)
	return wire.Get[wire.Struct](reply.Body, 0), err
}

// recordsRequest has a record for each row. Its values are each a u8 type and the value, and nulls are left out.
//
//	TSInsertRecordsReq{1: session, 2: devices, 3: names for each, 4: values for each, 5: times, 6: aligned}
func recordsRequest(session int64, rows *Rows) wire.Struct {
	var devices, names, values, times wire.List
	for i, row := range rows.Values {
		var present wire.List
		var data []byte
		for j, column := range rows.Columns {
			if row[j] != nil {
				present = append(present, column.Name)
				data = append(data, byte(column.Type))
				data = appendValue(data, row[j])
			}
		}
		devices = append(devices, rows.Device)
		names = append(names, present)
		values = append(values, data)
		times = append(times, rows.Times[i])
	}
	return wire.Struct{1: session, 2: devices, 3: names, 4: values, 5: times, 6: rows.Aligned}
}

// tabletRequest has the values column by column. Then each column has a byte 1, and a bitmap that is set
// for null, low bit first.
//
//	TSInsertTabletReq{1: session, 2: device or table, 3: names, 4: values, 5: times, 6: types, 7: rows,
//	                  8: aligned, 9: is a table, 10: categories}
func tabletRequest(session int64, rows *Rows) wire.Struct {
	var names, types, categories wire.List
	var values, bitmaps, times []byte
	for j, column := range rows.Columns {
		names = append(names, column.Name)
		types = append(types, int32(column.Type))
		categories = append(categories, int8(slices.Index([]Category{Tag, Field, Attribute}, column.Category)))
		nulls := make([]byte, len(rows.Times)/8+1)
		for i, row := range rows.Values {
			if row[j] == nil {
				nulls[i/8] |= 1 << (i % 8)
				values = appendValue(values, placeholder(column.Type))
			} else {
				values = appendValue(values, row[j])
			}
		}
		bitmaps = slices.Concat(bitmaps, []byte{1}, nulls)
	}
	for _, t := range rows.Times {
		times = appendValue(times, t)
	}
	request := wire.Struct{
		1: session, 2: rows.Device, 3: names, 4: slices.Concat(values, bitmaps), 5: times,
		6: types, 7: int32(len(rows.Times)), 8: rows.Aligned,
	}
	if rows.Table != "" {
		request[2] = rows.Table
		request[9] = true
		request[10] = categories
	}
	return request
}

// placeholder returns what takes the space of a null in a tablet.
func placeholder(t tsfile.DataType) any {
	switch t {
	case tsfile.Boolean:
		return false
	case tsfile.Int32, tsfile.Float, tsfile.Date:
		return int32(10000101) // a valid date
	case tsfile.Int64, tsfile.Double, tsfile.Timestamp:
		return int64(0)
	default:
		return ""
	}
}

func appendValue(data []byte, value any) []byte {
	if text, ok := value.(string); ok {
		value = []byte(text)
	}
	if bytes, ok := value.([]byte); ok {
		data = binary.BigEndian.AppendUint32(data, uint32(len(bytes)))
	}
	data, err := binary.Append(data, binary.BigEndian, value)
	if err != nil {
		panic(err)
	}
	return data
}
