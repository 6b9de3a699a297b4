//go:build !amd64 || purego

package compression

// takeShortMatches leaves all sequences to takeSequence.
func takeShortMatches(*partWriter) {}
