package tsfile

import "testing"

var BloomHashes = bloomHashes

// SetIndexDegree lets a small file have a deep index.
func SetIndexDegree(t *testing.T, degree int) {
	before := indexDegree
	indexDegree = degree
	t.Cleanup(func() { indexDegree = before })
}
