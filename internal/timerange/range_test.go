package timerange

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDescribeLeavesOutEndsThatAreNoBounds(t *testing.T) {
	for times, want := range map[Range]string{
		None:             "no times",
		All:              "all times",
		Of(All.Start, 5): "the times up to 5",
		Of(-5, All.End):  "the times from -5 on",
		Of(-5, 5):        "the times from -5 to 5",
	} {
		assert.Equal(t, want, times.Describe())
	}
}
