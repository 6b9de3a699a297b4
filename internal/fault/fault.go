// Package fault describes what went wrong, where, and what to do about it.
package fault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
)

// A Code names a kind of fault. Scripts see codes in JSON output, so they never change.
type Code string

// Faults in a TsFile.
const (
	NotTsFile      Code = "not-tsfile"
	Version        Code = "version"
	Unsealed       Code = "unsealed"
	Encrypted      Code = "encrypted"
	Unsupported    Code = "unsupported"
	Damaged        Code = "damaged"
	Limit          Code = "limit"
	ChunkForm      Code = "chunk-form"
	MissingChunk   Code = "missing-chunk"
	PageRows       Code = "page-rows"
	EmptyPage      Code = "empty-page"
	Statistics     Code = "statistics"
	TimeOrder      Code = "time-order"
	Index          Code = "index"
	Bloom          Code = "bloom-filter"
	OldFloatLayout Code = "old-float-layout"
	OldRLBE        Code = "old-rlbe"
	GorillaNaN     Code = "gorilla-v1-nan"
	WideSprintz    Code = "wide-sprintz"
	LostValues     Code = "lost-values"
	PlainTime      Code = "plain-time"
	StrayChunk     Code = "stray-chunk"
	ObjectColumn   Code = "object-column"
	Deletions      Code = "deletions"
	Salvaged       Code = "salvaged"
	Precision      Code = "precision"
	NoInput        Code = "no-input"
)

// BadRows is a fault in a CSV or Parquet file.
const BadRows Code = "bad-rows"

// Faults in a split.
const (
	Partition   Code = "partition"
	Manifest    Code = "manifest"
	Missing     Code = "missing"
	Extra       Code = "extra"
	Altered     Code = "altered"
	Different   Code = "different"
	Unfinished  Code = "unfinished"
	SmallFiles  Code = "small-files"
	Overwritten Code = "overwritten"
	// Shape is for data that cannot be given the names, the model or the format version that were asked for.
	Shape Code = "shape"
)

// Shards says that not all shards of a run have finished, or that they do not belong together.
const Shards Code = "shards"

// Faults in a server's folders.
const (
	Replicas   Code = "replicas"
	Compaction Code = "compaction"
	Excluded   Code = "excluded"
	// NoLog is for rows that were not flushed, and whose write-ahead log is not to be had.
	NoLog Code = "no-wal"
)

// Faults between a file and a server.
const (
	Incompatible Code = "incompatible" // the server would misread it, and it cannot be repaired
	Schema       Code = "schema"
	IllegalName  Code = "illegal-name"
	Refused      Code = "refused"
	Adapted      Code = "adapted"
	NotCarried   Code = "not-carried"
	Expired      Code = "expired"
	Privilege    Code = "privilege"
	NotArrived   Code = "not-arrived"
	Miscounted   Code = "miscounted" // the server counts more points than it returns
	Network      Code = "network"
	Login        Code = "login"
	State        Code = "state"
)

// Faults in how tsload was called, or in its surroundings.
const (
	BadUsage Code = "usage"
	Exists   Code = "exists"
	IO       Code = "io"
	Locked   Code = "locked"
	Changed  Code = "changed"
	// Memory is for an input that cannot be worked on within --memory.
	Memory Code = "memory"
	// Internal is a bug in tsload.
	Internal Code = "internal"
)

// A Class says whom a fault concerns. Its value is the exit code.
type Class int

// The classes, from the least to the most urgent.
const (
	Data        Class = 1
	Usage       Class = 2
	Environment Class = 3
)

// Class returns the class of faults with this code.
func (c Code) Class() Class {
	switch c {
	case BadUsage, Exists:
		return Usage
	case IO, Locked, Changed, Memory, Network, Login, Privilege, State, Internal:
		return Environment
	default:
		return Data
	}
}

// An Error is a problem or a warning. Only Code and Message are always set.
type Error struct {
	Code   Code   `json:"code"`
	File   string `json:"file,omitempty"`
	Series string `json:"series,omitempty"`
	Offset int64  `json:"offset,omitempty"`
	// A cell has a Column, and in CSV a Line or in Parquet a Row. Both count from 1.
	Line    int64  `json:"line,omitempty"`
	Row     int64  `json:"row,omitempty"`
	Column  string `json:"column,omitempty"`
	Message string `json:"message"`
	Advice  string `json:"advice,omitempty"`
	cause   error
}

var usualAdvice = map[Code]string{
	Damaged:     "restore the file from a copy, or recover its whole chunks with `tsload split --salvage`",
	Unsealed:    "if nothing writes to it, recover its whole chunks with `tsload split --salvage`",
	Internal:    "this is a bug in tsload, and no input was changed; please report it with this message and the output of `tsload --version`",
	Unsupported: "rewrite the file with a released version of Apache TsFile",
	Limit:       "no known writer produces this, so the file is probably damaged; restore it from a copy",
	IO:          "check the path, its permissions and the free space, then run the command again",
}

// New returns a fault in file, which may be empty.
func New(code Code, file, format string, args ...any) *Error {
	return &Error{Code: code, File: file, Message: fmt.Sprintf(format, args...), Advice: usualAdvice[code]}
}

// Bug returns a fault that only a mistake in tsload can cause.
func Bug(format string, args ...any) *Error {
	return New(Internal, "", "internal error: "+format, args...)
}

// At sets the offset in the file.
func (e *Error) At(offset int64) *Error {
	e.Offset = offset
	return e
}

// OnLine sets the line of a text file.
func (e *Error) OnLine(line int64) *Error {
	e.Line = line
	return e
}

// In sets the series or device.
func (e *Error) In(series string) *Error {
	e.Series = series
	return e
}

// Advise says what to do.
func (e *Error) Advise(format string, args ...any) *Error {
	e.Advice = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string {
	var b strings.Builder
	if e.File != "" {
		b.WriteString(e.File + ": ")
	}
	if e.Offset != 0 {
		fmt.Fprintf(&b, "offset %d: ", e.Offset)
	}
	if e.Line != 0 {
		fmt.Fprintf(&b, "line %d: ", e.Line)
	}
	if e.Row != 0 {
		fmt.Fprintf(&b, "row %d: ", e.Row)
	}
	if e.Column != "" {
		fmt.Fprintf(&b, "column %q: ", e.Column)
	}
	if e.Series != "" {
		b.WriteString(e.Series + ": ")
	}
	b.WriteString(e.Message)
	if e.Advice != "" {
		b.WriteString("; " + e.Advice)
	}
	return b.String()
}

func (e *Error) Unwrap() error { return e.cause }

// Of returns the fault in err. Any other error either comes from the operating system, or is a bug.
func Of(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	e := Bug("%v", err)
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		e = New(IO, path.Path, "cannot %s: %v", path.Op, path.Err)
	} else if isFromSystem(err) {
		e = New(IO, "", "%v", err)
	}
	e.cause = err
	return e
}

func isFromSystem(err error) bool {
	_, isErrno := errors.AsType[syscall.Errno](err)
	_, isLink := errors.AsType[*os.LinkError](err)
	_, isNetwork := errors.AsType[net.Error](err)
	return isErrno || isLink || isNetwork || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.Canceled)
}
