package readback

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"tsload/internal/fault"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/tsfile/tsfiletest"
)

// twoDevices returns devices a and b below a path, with points at times 1 and 2.
func twoDevices(below string) []tsfiletest.Group {
	groups := []tsfiletest.Group{points("a", 1, 1, 2), points("b", 1, 1, 2)}
	groups[0].Device, groups[1].Device = tsfiletest.Device(below+".a"), tsfiletest.Device(below+".b")
	return groups
}

func assertBothSay(t *testing.T, node server, file File, messages ...string) {
	t.Helper()
	for _, problems := range []fault.List{check(t, node, file).Problems, compareExactly(t, node, file).Problems} {
		var got []string
		for _, p := range problems {
			got = append(got, p.Message)
		}
		assert.Equal(t, messages, got)
	}
}

func TestATreeOfWhichTheServerHasNothingIsOneProblem(t *testing.T) {
	_, node := newFake(t, iotdbtest.Options{})
	file := write(t, v3(slices.Concat(twoDevices("root.other"), twoDevices("root.site.north"), twoDevices("root.site.south"))...))
	assertBothSay(t, node, file, "the server has none of the 12 points that the files have in root.other and root.site from time 1 to 2")
	load(t, node, write(t, v3(twoDevices("root.site.south")...)))
	assertBothSay(t, node, file,
		"the server has none of the 4 points that the files have in root.other from time 1 to 2",
		"the server has none of the 4 points that the files have in root.site.north from time 1 to 2")
}

func TestATableOrDatabaseOfWhichTheServerHasNothingIsOneProblem(t *testing.T) {
	_, node := newFake(t, iotdbtest.Options{})
	device := tsfiletest.Device
	u := textRows(device("u", "a"), "s", "x")
	file := write(t, tableFile(textRows(device("t", "a"), "s", "x", "y"), textRows(device("t", "b"), "s", "x"), u))
	assertBothSay(t, node, file, "the server has none of the 4 points that the files have in database readback from time 1 to 2")
	load(t, node, write(t, tableFile(u)))
	assertBothSay(t, node, file, "the server has none of the 3 points that the files have in table readback.t from time 1 to 2")
}

func TestALargeAbsenceDoesNotCrowdOutAnotherLoss(t *testing.T) {
	_, node := newFake(t, iotdbtest.Options{})
	groups := []tsfiletest.Group{points("last", 1, 1, 2)}
	for i := range maxDescribed {
		groups = append(groups, points(fmt.Sprint("gone.d", i), 1, 1))
	}
	load(t, node, write(t, v3(points("last", 1, 1))))
	assert.Equal(t, []string{
		"not-arrived : the server has none of the 20000 points that the files have in root.readback.gone from time 1 to 1",
		"not-arrived root.readback.last.s: the server does not have all the points as the files have them",
	}, summary(compare(t, node, write(t, v3(groups...))).Problems))
}

func TestASummaryJoinsTheAbsencesOfSeveralCounts(t *testing.T) {
	_, node := newFake(t, iotdbtest.Options{})
	var s Summary
	var problems fault.List
	add := func(groups ...tsfiletest.Group) []string {
		counted := check(t, node, write(t, v3(groups...)))
		s.Add(counted)
		problems = append(problems, counted.Problems...)
		return summary(s.JoinAbsences(problems, "server", "advice"))
	}
	assert.Equal(t, []string{"not-arrived root.readback.d.s: the files have 1 point from time 9 to 9, and the server only 0"}, add(points("d", 1, 9)))
	assert.Equal(t, []string{"not-arrived : the server has none of the 5 points that the files have in root.other and root.readback from time 1 to 9"},
		add(twoDevices("root.other")...))

	load(t, node, write(t, v3(points("d", 1, 5))))
	assert.Equal(t, []string{
		"not-arrived root.readback.d.s: the files have 2 points from time 5 to 6, and the server only 1",
		"not-arrived : the server lacks 5 points of root.other and root.readback: it has nothing there in some partitions from time 1 to 9",
	}, add(points("d", 1, 5, 6)))
}
