package history

import "strings"

// Features say what a history may use.
type Features struct {
	Tables    bool
	AlterType bool // ALTER ... SET DATA TYPE
	Comments  bool // on tables and columns
}

// FeaturesFor returns what a history may use that goes from a server of one version to another.
func FeaturesFor(source, destination string) Features {
	hasTables := func(version string) bool { return !strings.HasPrefix(version, "1.") }
	isAfterBeta := func(version string) bool { return hasTables(version) && version != "2.0.1-beta" }
	return Features{
		Tables:    hasTables(source) && hasTables(destination),
		AlterType: isAfterBeta(source),
		Comments:  isAfterBeta(source) && isAfterBeta(destination),
	}
}
