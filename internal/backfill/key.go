package backfill

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"

	"tsload/internal/csvfile"
)

// A keyReader joins the cells that tell a row's device. For each:
//
//	u8 1 if it is quoted,  uvar size,  text
type keyReader struct {
	*parser
	layout      *layout
	key, before []byte
	hasRead     bool
}

// read returns a key that is valid until the next, and whether it is that of the row before.
func (k *keyReader) read(r *row) (key []byte, isAsBefore bool) {
	key = k.before[:0]
	for _, position := range k.layout.keys {
		cell := &r.cells[position]
		if c := &k.layout.columns[position]; c.hasNumbers() {
			number := k.textOf(c, r, position)
			cell = &number
		}
		quoted := byte(0)
		if cell.Quoted {
			quoted = 1
		}
		key = appendSized(append(key, quoted), cell.Text)
	}
	isAsBefore = k.hasRead && bytes.Equal(key, k.key)
	k.key, k.before, k.hasRead = key, k.key, true
	return key, isAsBefore
}

func cellsOfKey(key []byte) (cells []csvfile.Cell) {
	for len(key) > 0 {
		cell := csvfile.Cell{Quoted: key[0] == 1}
		cell.Text, key = cutSized(key[1:])
		cells = append(cells, cell)
	}
	return cells
}

func appendSized(dst, data []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

func cutSized(data []byte) (first, rest []byte) {
	size, n := binary.Uvarint(data)
	return data[n:][:size], data[n+int(size):]
}

// joinKeys puts them in an order that does not depend on the workers.
func joinKeys(keys map[string]struct{}) (joined []byte) {
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		joined = appendSized(joined, []byte(key))
	}
	return joined
}
