package tsfiletest

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"tsload/internal/partition"
)

// root is found before any test changes the working directory.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Testdata returns the absolute path of a name in the repository's testdata folder.
func Testdata(name string) string { return filepath.Join(root, "testdata", filepath.FromSlash(name)) }

// Corpus returns the path of the corpus's file of this name, which has no ending.
func Corpus(name string) string { return Testdata("corpus/" + name + ".tsfile") }

// Expected returns the digest of what Apache's reader finds in the corpus's file at path.
func Expected(t require.TestingT, path string) string {
	return string(ReadFile(t, strings.TrimSuffix(path, ".tsfile")+".expect.tsv"))
}

// A Case is a line of a cases.tsv.
type Case struct {
	Name, Path string
	Settings   partition.Settings
	Exercises  string
}

// Is reports whether the case has a tag, such as "unsealed".
func (c Case) Is(tag string) bool { return strings.Contains(c.Exercises, "["+tag) }

// Cases returns those of a folder of testdata: "corpus" or "corpus/faulty".
func Cases(t require.TestingT, folder string) []Case {
	var cases []Case
	for _, line := range strings.Split(strings.TrimSpace(string(ReadFile(t, Testdata(folder+"/cases.tsv")))), "\n")[1:] {
		fields := strings.Split(line, "\t")
		c := Case{Name: strings.TrimSuffix(fields[0], ".tsfile"), Path: Testdata(folder + "/" + fields[0]), Settings: partition.Default, Exercises: fields[3]}
		var err error
		c.Settings.IntervalMS, err = strconv.ParseInt(fields[1], 10, 64)
		require.NoError(t, err)
		c.Settings.OriginMS, err = strconv.ParseInt(fields[2], 10, 64)
		require.NoError(t, err)
		cases = append(cases, c)
	}
	require.NotEmpty(t, cases)
	return cases
}
