package parquetfile

import (
	"errors"
	"fmt"

	"tsload/internal/fault"
)

// The default advice of the codes is about TsFiles.
const (
	restoreAdvice = "restore the Parquet file from a copy, or export it again"
	rewriteAdvice = "write the Parquet file again with the default settings of pyarrow or DuckDB"
	decryptAdvice = "decrypt it with the program that wrote it"
)

// A sourceError is a failure to read, which says nothing about the file's contents.
type sourceError struct{ error }

// damagef returns a fault that explain has yet to give a place.
func damagef(format string, args ...any) error {
	return fault.New(fault.Damaged, "", format, args...).Advise(restoreAdvice)
}

// unsupportedf is like damagef, for what may be valid Parquet.
func unsupportedf(format string, args ...any) error {
	return fault.New(fault.Unsupported, "", format, args...).Advise(rewriteAdvice)
}

// explain turns an error from inside the package into the one that the caller gets.
func (f *File) explain(err error, column string, offset int64) error {
	if failed, ok := errors.AsType[sourceError](err); ok {
		return failed.error
	}
	placed := fault.Of(err).At(offset)
	placed.File = f.path
	placed.Column = column
	return placed
}

// catchPanic is deferred around a library that is given bytes of the file.
func catchPanic(err *error) {
	cause := recover()
	if cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
}
