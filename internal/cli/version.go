package cli

// version is set by the linker.
var version = "0.1.0-dev"

func describeVersion() string { return version }
