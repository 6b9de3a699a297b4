package dataset

// A Summary says what a dataset does not have of the files that its paths hold.
type Summary struct{}

// Summary returns the dataset's.
func (d *Dataset) Summary() Summary { return d.summary }
