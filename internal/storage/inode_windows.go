package storage

import "io/fs"

// inodeOf knows none, since Windows tells a file's number only to os.SameFile.
func inodeOf(fs.FileInfo) (inode any, known bool) { return nil, false }
