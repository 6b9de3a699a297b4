package backfill

import (
	"context"

	"tsload/internal/checksum"
	"tsload/internal/csvfile"
	"tsload/internal/parquetfile"
)

// readParquet makes a part of each row group.
func (f *file) readParquet(ctx context.Context, p pass, yield func(*part) bool) error {
	stored, err := parquetfile.Open(f.Path, p.opened, f.stamp.Size)
	if err != nil {
		return err
	}
	if f.layout == nil {
		if err := f.takeSchema(stored); err != nil {
			return err
		}
	}
	var wanted []int
	for i := range stored.Columns {
		c := &f.layout.columns[i]
		if c.role != SkippedRole && p.wants(c) {
			wanted = append(wanted, i)
		}
	}
	for i := range stored.Groups {
		next := &part{size: f.stamp.Size / int64(len(stored.Groups)), memory: int64(f.conversion.limits.runSize)}
		next.rows = func(yield func(*row) bool) error { return f.groupRows(ctx, stored, i, wanted, yield) }
		if !yield(next) {
			return nil
		}
	}
	if p.sum != nil {
		*p.sum, err = checksum.Read(ctx, p.opened)
	}
	return err
}

func (f *file) takeSchema(stored *parquetfile.File) error {
	columns := make([]column, len(stored.Columns))
	for i, c := range stored.Columns {
		columns[i] = parquetColumn(&c)
	}
	l, cells, e := f.layoutOf(columns)
	if e != nil {
		return e
	}
	f.layout, f.folderCells = l, cells
	return nil
}

func (f *file) groupRows(ctx context.Context, stored *parquetfile.File, group int, wanted []int, yield func(*row) bool) error {
	r := row{cells: make([]csvfile.Cell, len(stored.Columns)), numbers: make([]uint64, len(stored.Columns))}
	r.cells = append(r.cells, f.folderCells...)
	for batch, err := range stored.Read(group, wanted) {
		if err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		for n := range batch.Rows {
			for i, position := range wanted {
				from := &batch.Columns[i]
				cell := &r.cells[position]
				switch {
				case from.Null != nil && from.Null[n]:
					*cell = csvfile.Cell{}
				case len(from.Numbers) > 0:
					cell.Quoted, r.numbers[position] = true, from.Numbers[n]
				case len(from.Texts) > 0:
					*cell = csvfile.Cell{Text: from.Texts[n], Quoted: true}
				}
			}
			r.place = batch.FirstRow + int64(n) + 1
			if !yield(&r) {
				return nil
			}
		}
	}
	return nil
}
