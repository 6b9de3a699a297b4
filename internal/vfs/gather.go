package vfs

import "bytes"

// WriteAll writes pieces as one, without joining them first where the system can.
func WriteAll(f File, pieces [][]byte) error {
	if g, ok := f.(interface{ writeAll([][]byte) error }); ok {
		return g.writeAll(pieces)
	}
	_, err := f.Write(bytes.Join(pieces, nil))
	return err
}
