package vfs

import "bytes"

// WriteAll writes buffers as one, without joining them first where the system can.
func WriteAll(f File, buffers [][]byte) error {
	if g, ok := f.(interface{ writeAll([][]byte) error }); ok {
		return g.writeAll(buffers)
	}
	_, err := f.Write(bytes.Join(buffers, nil))
	return err
}
