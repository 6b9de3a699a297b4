package view

// ShrinkLimits makes that many rows a job's worth, so that small files are merged as large ones are. With
// an odd number, three files are too many to be open together.
func (v *View) ShrinkLimits(rows int64) {
	v.limits = limits{
		job:        size{rows: rows, points: 4 * rows, bytes: 64 * rows, inputs: max(rows/8, 1)},
		sliceRows:  2 * rows,
		sliceBytes: 128 * rows,
		sliceText:  int(4 * rows),
		blockCells: int(4 * rows),
		manyChunks: 8,
		open:       defaultLimits.open,
	}
	if rows%2 == 1 {
		v.limits.open.files = 2
	}
}
