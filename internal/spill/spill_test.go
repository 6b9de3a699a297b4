package spill

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFullDiskIsNamed(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip("the system has no device that is always full")
	}
	defer full.Close()
	_, err = (&Scratch{disk: &Disk{Dir: "spills", Purpose: "the rows of the write-ahead log"}, own: &tempFile{File: full}}).Add([]byte("x"))
	assert.EqualError(t, err, "spills: cannot write a temporary file for the rows of the write-ahead log: no space left on device; "+
		"make room in this folder, or name another with --spill-dir")
}
