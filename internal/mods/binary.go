package mods

import (
	"bytes"
	"errors"
	"fmt"

	"tsload/internal/timerange"
)

// A .mods2 file is a run of records, with no header, count or checksum.
//
//	record     u8 type, i64 start, i64 end, then by type
//	  0 table  vstr table, predicate, svar n, n x vstr column
//	  1 tree   vstr path pattern
//	predicate  u8 type, then by type
//	  0 NOP                  nothing
//	  1 FULL_EXACT_MATCH     device
//	  2 SEGMENT_EXACT_MATCH  vstr value, svar index
//	  3 AND                  svar n, n x predicate
//	  4 DEVICE_IN            svar n, n x device
//	  5 SEGMENT_NOT_NULL     svar index
//	device     uvar n, n x vstr segment; segment 0 is the table
const (
	recordTable = 0
	recordTree  = 1

	predicateNop               = 0
	predicateFullExactMatch    = 1
	predicateSegmentExactMatch = 2
	predicateAnd               = 3
	predicateDeviceIn          = 4
	predicateSegmentNotNull    = 5
)

// maxPredicateDepth bounds recursion. IoTDB writes one AND around plain conditions.
const maxPredicateDepth = 256

func parseBinary(data []byte) ([]record, error) {
	var records []record
	c := &cursor{data: data}
	for c.pos < len(data) {
		start := c.pos
		records = append(records, readRecord(c))
		if c.err != nil {
			return nil, &SyntaxError{Offset: int64(start), Cause: binaryCause(data[start:], c.err), err: c.err}
		}
	}
	return records, nil
}

// binaryCause names the likely accident where the bytes of a bad record show it.
func binaryCause(rest []byte, err error) string {
	switch {
	case len(rest) > 1 && len(bytes.TrimLeft(rest, "\x00")) == 0:
		return fmt.Sprintf("the last %d bytes are zeros, as after a power cut", len(rest))
	case bytes.HasPrefix(rest, []byte(textRecordType)):
		return "this is the text of a " + TextSuffix + " file"
	}
	return err.Error()
}

func readRecord(c *cursor) record {
	kind := c.u8()
	if kind != recordTable && kind != recordTree {
		c.fail(fmt.Errorf("unknown record type %d", kind))
	}
	r := record{deletion: deletion{timerange.Of(c.i64(), c.i64()), everyChunk}}
	c.fail(checkRange(r.Range))
	if kind == recordTable {
		r.table = readTableTarget(c)
		return r
	}
	pattern, err := parsePattern(c.name("path"))
	c.fail(err)
	c.fail(checkNoOldNames(pattern))
	r.pattern = pattern
	return r
}

func readTableTarget(c *cursor) *tableTarget {
	target := &tableTarget{name: c.name("table name"), devices: new(predicate)}
	start := c.pos
	readPredicate(c, target.devices, 1)
	target.devices.encoded = string(c.data[start:c.pos])
	for n := c.natural("column count"); n > 0 && c.err == nil; n-- {
		target.columns = append(target.columns, c.name("column name"))
	}
	return target
}

// readPredicate adds the conditions of the next predicate to p.
func readPredicate(c *cursor, p *predicate, depth int) {
	if depth > maxPredicateDepth {
		c.fail(fmt.Errorf("predicates are nested more than %d deep", maxPredicateDepth))
		return
	}
	kind := c.u8()
	switch kind {
	case predicateNop:
	case predicateFullExactMatch:
		p.among = append(p.among, readDevices(c, 1))
	case predicateSegmentExactMatch:
		value := c.vstr("tag value")
		p.equal = append(p.equal, segmentValue{c.natural("segment index"), value})
	case predicateAnd:
		for n := c.natural("predicate count"); n > 0 && c.err == nil; n-- {
			readPredicate(c, p, depth+1)
		}
	case predicateDeviceIn:
		p.among = append(p.among, readDevices(c, c.natural("device count")))
	case predicateSegmentNotNull:
		p.notNull = append(p.notNull, c.natural("segment index"))
	default:
		c.fail(fmt.Errorf("unknown predicate type %d", kind))
	}
}

func readDevices(c *cursor, count int) deviceSet {
	devices := deviceSet{}
	for ; count > 0 && c.err == nil; count-- {
		var segments []*string
		for n := c.uvar(); n > 0 && c.err == nil; n-- {
			segments = append(segments, c.vstr("device segment"))
		}
		if segmentAt(segments, 0) == nil {
			c.fail(errors.New("a device id has no table name"))
		}
		devices[deviceKey(segments)] = struct{}{}
	}
	return devices
}
