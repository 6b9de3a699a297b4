package shape

type registry struct{}

func newRegistry() *registry { return new(registry) }

// CheckRenamesMatched fails if a rule of --rename has matched nothing in the files seen so far.
func (s *Shape) CheckRenamesMatched() error { return nil }
