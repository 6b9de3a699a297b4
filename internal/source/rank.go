package source

// InDataDirectory reports whether the file, or the source that it was split from, lay in a server's data directory.
func (r Rank) InDataDirectory() bool { return r[0] >= 2 }

// CreatedMS returns when the server began a file of its data directory, or 0 if its name does not tell.
func (r Rank) CreatedMS() int64 { return r[3] }

// Cluster numbers, from 0, the clusters that have the file's database. It is 0 outside a data directory.
func (r Rank) Cluster() int64 { return max(r[0]/2-1, 0) }
