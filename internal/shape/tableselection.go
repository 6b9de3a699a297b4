package shape

import "tsload/internal/tsfile"

// MayHaveTable reports whether a table could have a device that is wanted, whatever devices it has now.
func (s *Shape) MayHaveTable(name string) bool {
	untagged := tsfile.NewDeviceID(&name)
	if s.HasDevice(untagged) {
		return true
	}
	// If the start of a pattern matches the table's name and a dot, there are tags that match the rest.
	for _, pattern := range s.Spec.Devices {
		for end := 1; end <= len(pattern); end++ {
			if compile([]string{pattern[:end]}, anyNode).MatchString(untagged.String() + ".") {
				return true
			}
		}
	}
	return false
}
