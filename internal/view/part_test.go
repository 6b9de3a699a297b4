package view_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/sink/upload"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/view"
)

// addPart takes a nil part for all of the scope.
func (o *outcome) addPart(t require.TestingT, v *view.View, scope *view.Scope, part *timerange.Range) {
	ctx := context.Background()
	r, err := v.Open(ctx, scope, view.ReadOptions{Part: part})
	require.NoError(t, err)
	defer r.Close()
	out := upload.New(upload.Options{Version: r.Version, Metadata: r.Metadata, Target: readsAnything, FileSize: 1 << 30})
	require.NoError(t, r.ReadAll(ctx, out))
	require.NoError(t, o.takeFiles(ctx, out, timerange.None))
	o.figures.Add(r.Figures)
}

func TestPropertyPartsOfAScopeAreItsBytesEvenIfSurveyedByIndex(t *testing.T) {
	forScenarios(t, true, func(t *rapid.T, s *scenario) {
		tune := drawTuning(t)
		scopesOf := func(indexOnly bool) (*view.View, []*view.Scope) {
			v := s.newView(t, tune)
			var files []*view.File
			for i := range s.inputs {
				files = append(files, s.file(i))
				files[i].Input.IndexOnly = indexOnly
				files[i].Input.Size = 1000
				files[i].Rank = source.Rank{2, 0, int64(i), int64(i + 1)}
			}
			refusals, err := v.SurveyAll(context.Background(), files)
			require.NoError(t, err)
			admitted := slices.DeleteFunc(files, func(f *view.File) bool { return refusals[f.Order] != nil })
			return v, view.Scopes(view.Units(admitted), tune.scopeSize)
		}
		var whole, parts outcome
		v, scopes := scopesOf(false)
		for _, scope := range scopes {
			whole.addPart(t, v, scope, nil)
		}
		v, scopes = scopesOf(true)
		for _, scope := range scopes {
			for units := range slices.Chunk(scope.Units, pick(t, "units", 1, 2, 5)) {
				parts.addPart(t, v, scope, new(units[0].Partition.Union(units[len(units)-1].Partition)))
			}
		}
		// Groups are merged only within the part, so their chunks can be cut elsewhere.
		if tune.mergesInGroups() {
			require.Equal(t, whole.model(t), parts.model(t))
		} else {
			require.Equal(t, whole.files, parts.files)
		}
		require.Equal(t, tune.allowForGroups(countsOf(whole.figures), parts.figures), countsOf(parts.figures))
	})
}
