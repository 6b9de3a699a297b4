package fault

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestErrorNamesFileOffsetSeriesCauseAndAdvice(t *testing.T) {
	e := New(Statistics, "a.tsfile", "%d is wrong", 5).At(70).In("root.d.s").Advise("do %s", "this")
	require.EqualError(t, e, "a.tsfile: offset 70: root.d.s: 5 is wrong; do this")
	require.Same(t, e, Of(fmt.Errorf("wrapped: %w", e)))
}

func TestErrorsOfTheSystemConcernTheEnvironment(t *testing.T) {
	e := Of(&fs.PathError{Op: "open", Path: "a", Err: fs.ErrPermission})
	require.ErrorIs(t, e, fs.ErrPermission)
	require.ErrorContains(t, e, "a: cannot open: permission denied; check")
	require.Equal(t, Environment, List{New(Damaged, "", ""), e, New(BadUsage, "", "")}.Worst())
	require.Zero(t, List{}.Worst())
}

func TestTallyCountsWhatItDoesNotKeep(t *testing.T) {
	tally := Tally{Keep: 2}
	for i := range 5 {
		tally.Add(New(Bloom, "", "fault %d", i))
	}
	tally.Add(New(Index, "", "other"))
	for range 2 {
		require.Equal(t, "[fault 0 fault 1 (and 3 more like it) other]", fmt.Sprint(tally.Faults()))
	}
}

func TestNoFindingsAreEmptyListsInJSON(t *testing.T) {
	data, err := json.Marshal(Findings{})
	require.NoError(t, err)
	require.JSONEq(t, `{"problems": [], "warnings": []}`, string(data))
}

func TestAnErrorThatIsNotTheSystemsIsCalledABug(t *testing.T) {
	for _, e := range []*Error{Bug("a device is out of order"), Of(errors.New("a device is out of order"))} {
		require.Equal(t, Internal, e.Code)
		require.ErrorContains(t, e, "this is a bug in tsload")
		require.NotContains(t, e.Error(), "free space")
	}
	require.Equal(t, IO, Of(&os.LinkError{Op: "rename", Err: syscall.EXDEV}).Code)
}
