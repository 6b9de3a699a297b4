package schema

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadPairs(t *testing.T) {
	type pairs = map[string]string
	for _, c := range []struct {
		text string
		want pairs
		sure bool
	}{
		{``, nil, true},
		{`{"a":"b"}`, pairs{"a": "b"}, true},
		{`{"a":"","":",","c":":"}`, pairs{"a": "", "": ",", "c": ":"}, true},
		{`{"a":"say "hi"","}`, pairs{"a": `say "hi"",`}, true},
		{`{"a"":""}"}`, pairs{`a"`: `"}`}, true},
		{`{"a":"b":"c"}`, pairs{"a": `b":"c`}, false},
		{`{"a":"1","a":"2"}`, pairs{"a": `1","a":"2`}, false},
		{`{"size":"5"","unit":"in"}`, pairs{"size": `5"`, "unit": "in"}, false},
		{`{"j":"{"x":"1","y":"2"}","k":"["a","b"]"}`, pairs{"j": `{"x":"1","y":"2"}`, "k": `["a","b"]`}, false},
	} {
		got, sure := readPairs(c.text)
		assert.Equal(t, c.want, got, c.text)
		assert.Equal(t, c.sure, sure, c.text)
	}
}

// Any reading must print as the original does, and one that is sure and has quotes must be the original.
func FuzzReadPairs(f *testing.F) {
	f.Add("a", `b","c":"d`, "e", "f")
	f.Add(`a":"`, `{"x":"1"}`, `","`, `"`)
	f.Add("a", `"`, "a", `"`)
	f.Fuzz(func(t *testing.T, key1, value1, key2, value2 string) {
		original := map[string]string{key1: value1, key2: value2}
		var printed []string
		for _, key := range sortedKeys(original) {
			printed = append(printed, key+afterKey+original[key])
		}
		body := strings.Join(printed, afterValue)
		got, sure := readPairs(pairsStart + body + pairsEnd)
		length := -len(afterValue)
		for key, value := range got {
			require.Contains(t, body, key+afterKey+value)
			length += len(key + afterKey + value + afterValue)
		}
		require.Equal(t, len(body), length)
		if sure && plainPairs(body) == nil {
			require.Equal(t, original, got)
		}
	})
}
