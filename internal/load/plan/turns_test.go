package plan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/journal"
)

func TestOnlySmallGroupsAreChosenWhileAnotherWaits(t *testing.T) {
	// A group is small, large, or small and waiting for its confirmation.
	for groups, want := range map[string]string{
		"small small":             "+0 -0 +1 -1",
		"waits small waits":       "+0 +1 +2 -0 -1 -2",
		"small waits small":       "+0 -0 +1 +2 -1 -2",
		"waits small large":       "+0 +1 -0 -1 +2 -2",
		"waits large small":       "+0 -0 +1 -1 +2 -2",
		"large waits waits":       "+0 -0 +1 +2 -1 -2",
		"waits large waits small": "+0 -0 +1 -1 +2 +3 -2 -3",
	} {
		kinds := strings.Fields(groups)
		var turns []*turn
		numbers := map[*turn]int{}
		for i, kind := range kinds {
			file := &journal.Entry{}
			if kind == "large" {
				file.Size = 1 << 30
			}
			turns = append(turns, &turn{standIn: &File{Group: &Group{Files: []*journal.Entry{file}}}})
			numbers[turns[i]] = i
		}
		var calls []string
		choose := func(chosen *turn) error {
			calls = append(calls, fmt.Sprint("+", numbers[chosen]))
			if kinds[numbers[chosen]] == "waits" {
				chosen.ConfirmAt = time.Now().Add(time.Hour)
			}
			return nil
		}
		finish := func(finished *turn) error {
			calls = append(calls, fmt.Sprint("-", numbers[finished]))
			return nil
		}
		require.NoError(t, takeTurns(turns, choose, finish))
		assert.Equal(t, want, strings.Join(calls, " "), groups)
	}
}
