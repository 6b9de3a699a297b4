package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"
)

const indent = "  "

// Encode returns what Write writes.
func (m *Manifest) Encode() ([]byte, error) {
	var data bytes.Buffer
	err := m.Write(&data)
	return data.Bytes(), err
}

// Write writes the manifest, with the sources sorted by name. It encodes those one at a time, as they can be a million.
func (m *Manifest) Write(to io.Writer) error {
	rest := *m
	rest.FormatVersion, rest.Sources, rest.Failed = FormatVersion, nil, nil
	around, err := json.MarshalIndent(rest, "", indent)
	if err != nil {
		return err
	}
	before, after, _ := strings.Cut(string(around), "\n"+indent+`"sources": null`)
	out := bufio.NewWriterSize(to, 64<<10)
	// The writer keeps its first error for Flush.
	_, _ = out.WriteString(before)
	sources := slices.Clone(m.Sources)
	slices.SortFunc(sources, func(a, b *Source) int { return strings.Compare(a.Name, b.Name) })
	if err := writeList(out, "sources", sources); err != nil {
		return err
	}
	if len(m.Failed) > 0 {
		_, _ = out.WriteString(",")
		if err := writeList(out, "failed", m.Failed); err != nil {
			return err
		}
	}
	_, _ = out.WriteString(after + "\n")
	return out.Flush()
}

// writeList writes a field of the manifest as json.MarshalIndent does.
func writeList[T any](out *bufio.Writer, name string, items []T) error {
	_, _ = out.WriteString("\n" + indent + `"` + name + `": [`)
	var item bytes.Buffer
	encoder := json.NewEncoder(&item)
	encoder.SetIndent(indent+indent, indent)
	separator, end := "", "]"
	for i := range items {
		item.Reset()
		item.WriteString(separator + "\n" + indent + indent)
		if err := encoder.Encode(items[i]); err != nil {
			return err
		}
		if _, err := out.Write(bytes.TrimSuffix(item.Bytes(), []byte("\n"))); err != nil {
			return err
		}
		separator, end = ",", "\n"+indent+"]"
	}
	_, err := out.WriteString(end)
	return err
}
