package shape

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/tsfile"
)

// A Spec is a shape as the flags give it, and as manifests and load state record it. The zero value changes nothing.
type Spec struct {
	Devices      []string `json:"device,omitempty"`
	Measurements []string `json:"measurement,omitempty"`
	From         string   `json:"from,omitempty"`
	Until        string   `json:"until,omitempty"`

	QuoteNames bool     `json:"quote_names,omitempty"`
	Renames    []string `json:"rename,omitempty"`
	ToTables   []string `json:"to_table,omitempty"`

	SourcePrecision partition.Precision `json:"source_precision,omitempty"`
	FormatVersion   tsfile.Version      `json:"format_version,omitempty"`
}

// IsZero reports whether the spec asks for nothing.
func (s Spec) IsZero() bool { return s.Equal(Spec{}) }

// Equal reports whether two specs have the same key.
func (s Spec) Equal(other Spec) bool { return s.Key() == other.Key() }

// Key is the same for specs that differ only in an order of flags that makes no difference.
func (s Spec) Key() checksum.Sum {
	sorted := func(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
	s.Devices = sorted(s.Devices)
	s.Measurements = sorted(s.Measurements)
	s.Renames = sorted(s.Renames)
	data, _ := json.Marshal(s) // strings and numbers always encode
	return checksum.Of(data)
}

// Flags returns the arguments that give the spec.
func (s Spec) Flags() (words []string) {
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				words = append(words, "--"+flag, value)
			}
		}
	}
	add("device", s.Devices...)
	add("measurement", s.Measurements...)
	add("from", s.From)
	add("until", s.Until)
	if s.QuoteNames {
		words = append(words, "--quote-names")
	}
	add("rename", s.Renames...)
	add("to-table", s.ToTables...)
	add("source-precision", string(s.SourcePrecision))
	if s.FormatVersion != 0 {
		add("format-version", fmt.Sprint(s.FormatVersion))
	}
	return words
}

// String returns the flags, as a shell takes them.
func (s Spec) String() string {
	words := s.Flags()
	for i, word := range words {
		words[i] = fault.ShellWord(word)
	}
	return strings.Join(words, " ")
}
