//go:build !unix

package encoding

import (
	"slices"
	"testing"
)

func guarded(_ testing.TB, data []byte) []byte { return slices.Clip(data) }
