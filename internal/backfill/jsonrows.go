package backfill

import (
	"bytes"
	"encoding/json"
	"errors"

	"tsload/internal/csvfile"
	"tsload/internal/fault"
)

// A jsonPoint is one line of what cat prints as NDJSON.
type jsonPoint struct {
	Device      *string         `json:"device"`
	Measurement *string         `json:"measurement"`
	Type        *string         `json:"type"`
	Time        json.RawMessage `json:"time"`
	Value       json.RawMessage `json:"value"`
	Bytes       []byte          `json:"value_base64"`
}

// jsonRows gives each line the cells that cat prints as CSV.
func (f *file) jsonRows(block *csvfile.Block, yield func(*row) bool) error {
	if err := block.CheckText(); err != nil {
		return err
	}
	r := row{place: block.Line - 1}
	for line := range bytes.Lines(block.Text) {
		r.place++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var err error
		r.cells, err = appendJSONCells(r.cells[:0], line)
		r.problem = nil
		if err != nil {
			e := fault.New(fault.BadRows, "", "%s is not a point as `tsload cat` prints one: %v", quoteCell(bytes.TrimSpace(line)), err)
			r.problem = f.locate(e.Advise("turn other JSON into CSV or Parquet first"), r.place, nil)
		}
		if !yield(&r) {
			break
		}
	}
	return nil
}

func appendJSONCells(cells []csvfile.Cell, line []byte) ([]csvfile.Cell, error) {
	var p jsonPoint
	if err := json.Unmarshal(line, &p); err != nil {
		return cells, err
	}
	if p.Device == nil || p.Measurement == nil || p.Type == nil || p.Time == nil || p.Value == nil && p.Bytes == nil {
		return cells, errors.New("it needs device, measurement, type, time and value")
	}
	for _, name := range []string{*p.Device, *p.Measurement, *p.Type} {
		cells = append(cells, csvfile.Cell{Text: []byte(name), Quoted: true})
	}
	value := csvfile.Cell{Text: p.Bytes, Quoted: true}
	if p.Value != nil {
		value = jsonCell(p.Value)
	}
	return append(cells, jsonCell(p.Time), value), nil
}

// jsonCell keeps a number's own digits.
func jsonCell(value json.RawMessage) csvfile.Cell {
	var text string
	switch {
	case string(value) == "null":
		return csvfile.Cell{}
	case value[0] == '"' && json.Unmarshal(value, &text) == nil:
		return csvfile.Cell{Text: []byte(text), Quoted: true}
	}
	return csvfile.Cell{Text: value}
}
