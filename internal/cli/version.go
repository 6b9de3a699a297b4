package cli

import "runtime/debug"

// The linker sets these in a build by make. A plain `go build` records its commit in the build information.
var (
	version = "0.1.0-dev"
	commit  = ""
)

func describeVersion() string {
	built := commit
	info, ok := debug.ReadBuildInfo()
	if built == "" && ok {
		built = commitOf(info.Settings)
	}
	if built == "" {
		return version
	}
	return version + " (commit " + built + ")"
}

// commitOf is in the form of `git describe --always --dirty`, or "" for a build that recorded none.
func commitOf(settings []debug.BuildSetting) string {
	var revision, dirty string
	for _, s := range settings {
		switch {
		case s.Key == "vcs.revision":
			revision = s.Value[:min(len(s.Value), 12)]
		case s.Key == "vcs.modified" && s.Value == "true":
			dirty = "-dirty"
		}
	}
	return revision + dirty
}
