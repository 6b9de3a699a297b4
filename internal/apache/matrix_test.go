//go:build interop

package apache

import "slices"

// A sample is a file that one of Apache's writers makes during the test.
type sample struct {
	name string
	// readers lists every implementation that reads the source correctly. The test fails if any
	// other does too, so the list cannot quietly shrink to nothing.
	readers []*implementation
	// repairedFor lists those that cannot read the source but must read its split.
	repairedFor []*implementation
	// problem and warning are the codes that verify must report for the source.
	problem, warning string
	// refusedSeries is set if the points cannot be recovered.
	refusedSeries string
	// property and column are custom metadata that the readers must find in the source.
	property, column string
}

var (
	allReaders = []*implementation{javaV4, javaV3, python}
	v4Readers  = []*implementation{javaV4, python}
	v3Readers  = []*implementation{javaV4, javaV3}
	onlyJavaV4 = []*implementation{javaV4}
	onlyJavaV3 = []*implementation{javaV3}
	onlyPython = []*implementation{python}
)

// Python has no call that makes an aligned tree device, so Java's chunk writers lay out the
// short-column sample as the C++ library did before 2.5.0.
var samplesByWriter = map[*implementation][]sample{
	javaV4: slices.Concat(
		readBy(v4Readers, commonSamples...),
		readBy(v4Readers, "float-rlbe", "camel", "table", "table-batched"),
		readBy(onlyJavaV4, samplesBeyondPython...),
		[]sample{
			{name: "time-column", readers: v4Readers, column: "taken_at:TIMESTAMP:TIME"},
			{name: "plain-time", repairedFor: v4Readers, warning: "plain-time"},
			{name: "short-column", problem: "page-rows", refusedSeries: "int64_plain"},
		}),
	javaV3: slices.Concat(
		readBy(v3Readers, commonSamples...),
		readBy(v3Readers, samplesBeyondPython...),
		[]sample{
			{name: "float-rlbe", readers: onlyJavaV3, warning: "old-rlbe"},
			{name: "plain-time", repairedFor: v3Readers, warning: "plain-time"},
			{name: "short-column", problem: "page-rows", refusedSeries: "int64_plain"},
		}),
	python: slices.Concat(
		readBy(v4Readers, "plain", "encodings", "sprintz", "compressions", "float-ts2diff"),
		readBy(v4Readers, "scattered-nulls", "null-page", "null-last-page", "long-strings", "null-tags"),
		[]sample{
			{name: "time-column", readers: v4Readers, column: "taken_at:TIMESTAMP:TIME"},
			{name: "sprintz-hundredths", readers: onlyPython, repairedFor: onlyJavaV4, warning: "wide-sprintz"},
			{name: "properties", readers: v4Readers, property: "owner"},
			// The C++ writer keeps a trailing null in the device id; Java drops it, and misses the bloom filter.
			{name: "null-last-tag", readers: onlyPython, repairedFor: onlyJavaV4, problem: "bloom-filter"},
		}),
	python240: {
		{name: "int-ts2diff-steps", problem: "lost-values", refusedSeries: "s_int32"},
		{name: "float-ts2diff-steps", problem: "lost-values", refusedSeries: "s_float"},
		{name: "float-ts2diff", repairedFor: v4Readers, problem: "old-float-layout"},
		{name: "null-page", readers: v4Readers, problem: "empty-page"},
	},
	python230: {
		// Steps between the bits of floats of either sign overflow, and the writer drops the block.
		{name: "float-ts2diff-signs", problem: "lost-values", refusedSeries: "s_double"},
		{name: "float-ts2diff", repairedFor: v4Readers, problem: "old-float-layout"},
		{name: "null-page", readers: v4Readers, problem: "empty-page"},
		{name: "null-last-page", readers: v4Readers, problem: "page-rows"},
	},
	python221: {
		// This release stores root.sg.d as three segments, not two, so a query by name misses it.
		{name: "float-ts2diff", repairedFor: v4Readers, problem: "old-float-layout"},
		{name: "scattered-nulls", repairedFor: v4Readers, problem: "page-rows"},
		{name: "long-strings", repairedFor: v4Readers, problem: "page-rows"},
		{name: "null-last-page", readers: v4Readers, problem: "page-rows"},
	},
}

var (
	commonSamples = []string{
		"plain", "rle", "ts2diff", "gorilla", "chimp", "sprintz", "zigzag", "rlbe", "dictionary",
		"uncompressed", "snappy", "gzip", "lz4", "zstd", "lzma2", "sparse", "sparse-batched",
	}
	// The C++ library misreads Java's INT64 RLE, and fails on the other pairs of type and encoding.
	samplesBeyondPython = []string{"int64-rle", "boolean-rle", "float-rle", "gorilla-v1", "time-sprintz", "time-zigzag"}
)

func readBy(readers []*implementation, names ...string) []sample {
	var samples []sample
	for _, name := range names {
		samples = append(samples, sample{name: name, readers: readers})
	}
	return samples
}
