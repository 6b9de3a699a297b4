//go:build !amd64 || purego

package csvfile

const hasVectors = false

var bitmapsByVectors = bitmapsByWords
