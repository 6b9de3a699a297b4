package schema

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"
)

// A server prints a series' tags, and its attributes, as
//
//	{"key":"value","key":"value"}
//
// and escapes nothing. So where a key or a value holds one of these marks, the text has several readings.
const (
	pairsStart = `{"`
	afterKey   = `":"`
	afterValue = `","`
	pairsEnd   = `"}`
)

// pairsBody returns the text between the first quote and the last.
func pairsBody(text string) string {
	return strings.TrimSuffix(strings.TrimPrefix(text, pairsStart), pairsEnd)
}

// readPairs returns the likeliest reading of a text. It is sure if there is no other, or if no key or
// value of it has a quote.
func readPairs(text string) (pairs map[string]string, sure bool) {
	if text == "" {
		return nil, true
	}
	body := pairsBody(text)
	if pairs := plainPairs(body); pairs != nil {
		return pairs, true
	}
	key, value, _ := strings.Cut(body, afterKey)
	onePair := map[string]string{key: value}
	if len(slices.Collect(cuts(body, afterKey))) == 1 {
		return onePair, true
	}
	if pairs := likelyPairs(body); pairs != nil {
		return pairs, false
	}
	return onePair, false
}

// plainPairs returns the reading in which every quote belongs to a mark, or nil if there is none.
func plainPairs(body string) map[string]string {
	// Cut at its quotes, such a body is: key : value , key : value
	parts := strings.Split(body, `"`)
	if len(parts)%4 != 3 {
		return nil
	}
	pairs := map[string]string{}
	for i := 0; i < len(parts); i += 4 {
		_, repeated := pairs[parts[i]]
		if repeated || parts[i+1] != ":" || i > 0 && parts[i-1] != "," {
			return nil
		}
		pairs[parts[i]] = parts[i+2]
	}
	return pairs
}

// likelyPairs ends each value at the first mark, unless it is JSON that goes further. It returns nil if
// that is no reading.
func likelyPairs(body string) map[string]string {
	pairs := map[string]string{}
	for more := true; more; {
		key, rest, found := strings.Cut(body, afterKey)
		if _, repeated := pairs[key]; repeated || !found {
			return nil
		}
		whole := jsonLength(rest)
		var tail string
		tail, body, more = strings.Cut(rest[whole:], afterValue)
		pairs[key] = rest[:whole] + tail
	}
	return pairs
}

// jsonLength returns the length of the JSON object or array that a text starts with, or 0.
func jsonLength(text string) int {
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return 0
	}
	var value json.RawMessage
	if err := json.NewDecoder(strings.NewReader(text)).Decode(&value); err != nil {
		return 0
	}
	return len(value)
}

// cuts yields each place where a text has a mark. Marks may share a quote.
func cuts(text, mark string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := range len(text) {
			if strings.HasPrefix(text[at:], mark) && !yield(at) {
				return
			}
		}
	}
}

// printAlike reports whether a server prints two sets of pairs the same, but for their order.
func printAlike(a, b map[string]string) bool { return slices.Equal(printedParts(a), printedParts(b)) }

func printedParts(pairs map[string]string) (parts []string) {
	for key, value := range pairs {
		parts = append(parts, strings.Split(key+afterKey+value, afterValue)...)
	}
	slices.Sort(parts)
	return parts
}
