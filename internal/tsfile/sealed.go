package tsfile

import "io"

// IsSealed reports whether a file of that size ends as a finished TsFile does.
func IsSealed(r io.ReaderAt, size int64) bool {
	return size >= int64(headSize+tailSize) && HasMagic(io.NewSectionReader(r, size-int64(len(magic)), int64(len(magic))))
}
