package backfill

import (
	"context"
	"iter"
	"slices"

	"tsload/internal/checksum"
	"tsload/internal/csvfile"
	"tsload/internal/parquetfile"
)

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
	for group := range stored.Groups {
		for next := range f.partsOfGroup(ctx, stored, group, p) {
			if !yield(next) {
				return nil
			}
		}
	}
	if p.sum != nil {
		*p.sum, err = checksum.Read(ctx, p.opened)
	}
	return err
}

// partsOfGroup divides a wide row group by its fields, since a page of each would not fit in memory. Each part reads the time and the keys.
func (f *file) partsOfGroup(ctx context.Context, stored *parquetfile.File, group int, p pass) iter.Seq[*part] {
	var shared, fields []int
	for i := range stored.Columns {
		c := &f.layout.columns[i]
		switch {
		case c.role == SkippedRole || !p.wants(c):
		case c.role == FieldRole:
			fields = append(fields, i)
		default:
			shared = append(shared, i)
		}
	}
	limits := f.conversion.limits
	return func(yield func(*part) bool) {
		for first := 0; first < len(f.layout.columns); {
			next := &part{first: first, end: len(f.layout.columns), memory: int64(limits.runSize)}
			wanted := slices.Clone(shared)
			for pages := int64(0); len(fields) > 0 && pages < limits.pagesSize; fields = fields[1:] {
				pages += stored.Memory(group, fields[0])
				wanted = append(wanted, fields[0])
			}
			if len(fields) > 0 {
				next.end = fields[0]
			}
			next.size = f.stamp.Size * int64(next.end-first) / int64(len(stored.Groups)*len(f.layout.columns))
			next.rows = func(yield func(*row) bool) error { return f.groupRows(ctx, stored, group, wanted, yield) }
			if !yield(next) {
				return
			}
			first = next.end
		}
	}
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
