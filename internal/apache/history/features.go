package history

import "strings"

// beta is the release that is published as a library, and so the one that most tests run.
const beta = "2.0.1-beta"

// Features say what a history may use.
type Features struct {
	Tables    bool
	AlterType bool // ALTER ... SET DATA TYPE
	Comments  bool // on tables and columns
	// PartialWildcards are nodes such as s* in a deletion. 1.3 records them, but goes on returning the points.
	PartialWildcards bool
	// DeletesRowsInMemory says that whole rows of a tree device may be deleted before they are flushed.
	DeletesRowsInMemory bool
	// KeepsEmptyRows says that a table's rows without values last through a deletion in memory. 2.0.1-beta
	// then forgets every device that has no others.
	KeepsEmptyRows bool
	// EmptyTags says that a tag may be the empty string.
	EmptyTags bool
}

// FeaturesFor returns what a history may use that goes from a server of one version to another.
func FeaturesFor(source, destination string) Features {
	isVersion2 := func(version string) bool { return !strings.HasPrefix(version, "1.") }
	isAfterBeta := func(version string) bool { return isVersion2(version) && version != beta }
	return Features{
		Tables:              isVersion2(source) && isVersion2(destination),
		AlterType:           isAfterBeta(source),
		PartialWildcards:    isVersion2(source),
		DeletesRowsInMemory: !isAfterBeta(source),
		KeepsEmptyRows:      isAfterBeta(source),
		EmptyTags:           true,
		Comments:            isAfterBeta(source) && isAfterBeta(destination),
	}
}
