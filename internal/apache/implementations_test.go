//go:build interop

package apache

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// An implementation is one release of one of Apache's libraries.
type implementation struct {
	name string
	// seesNullRows is false for a reader that hides aligned rows in which every value is null.
	seesNullRows bool
	reader       func() (Program, error)
	// writer takes a folder and the names of samples to write in it.
	writer func() (Program, error)
}

var (
	javaV4 = &implementation{
		name:         "java-" + JavaV4.Version,
		seesNullRows: true,
		reader:       javaClass(JavaV4, "Read", "v4/Release.java"),
		writer:       javaClass(JavaV4, "v4/WriteV4", "v4/Release.java", "Sample.java", "WriteTrees.java"),
	}
	javaEarlyV4 = &implementation{
		name:         "java-" + JavaEarlyV4.Version,
		seesNullRows: true,
		reader:       javaClass(JavaEarlyV4, "Read", "v4/Release.java"),
	}
	javaV3 = &implementation{
		name:   "java-" + JavaV3.Version,
		reader: javaClass(JavaV3, "Read", "v3/Release.java"),
		writer: javaClass(JavaV3, "WriteTrees", "v3/Release.java", "Sample.java"),
	}
	python    = pythonRelease("2.5.0")
	python240 = pythonRelease("2.4.0")
	python230 = pythonRelease("2.3.0")
	python221 = pythonRelease("2.2.1")
)

func javaClass(library Artifact, main string, helpers ...string) func() (Program, error) {
	return func() (Program, error) {
		java, err := library.Compile(os.DirFS("java"), append(helpers, main+".java", "Records.java")...)
		return java.With(filepath.Base(main)), err
	}
}

func pythonRelease(version string) *implementation {
	script := func(name string) func() (Program, error) {
		return func() (Program, error) {
			interpreter, err := Python(version)
			return interpreter.With(filepath.Join("python", name)), err
		}
	}
	return &implementation{name: "python-" + version, reader: script("read.py"), writer: script("write.py")}
}

// write returns, by path, the points that the writer was given for each file it wrote in dir.
func (impl *implementation) write(t *testing.T, dir string, samples []string) map[string]*contents {
	t.Helper()
	writer, err := impl.writer()
	require.NoError(t, err)
	output, err := writer.With(dir).Run(samples...)
	require.NoError(t, err)
	files, err := parseContents(output)
	require.NoError(t, err)
	return files
}

// read reads all the files in one process, because starting one takes longer than a file.
func (impl *implementation) read(t *testing.T, paths []string) map[string]*contents {
	t.Helper()
	reader, err := impl.reader()
	require.NoError(t, err)
	cmd := reader.Command()
	cmd.Stdin = strings.NewReader(strings.Join(paths, "\n"))
	output, err := Output(cmd)
	require.NoError(t, err)
	files, err := parseContents(output)
	require.NoError(t, err)
	require.Len(t, files, len(paths))
	return files
}

// compare says how the files, as this implementation read them, differ from the digest.
func (impl *implementation) compare(want []string, files ...*contents) error {
	all := union(files...)
	if all.err != nil {
		return all.err
	}
	got := all.digest()
	var differences []string
	noteAbsent := func(label string, lines, from []string) {
		present := make(map[string]bool, len(from))
		for _, line := range from {
			present[line] = true
		}
		for _, line := range lines {
			isRows := strings.Split(line, "\t")[2] == rowsType
			if !present[line] && (impl.seesNullRows || !isRows) {
				differences = append(differences, line+"\t"+label)
			}
		}
	}
	noteAbsent("expected", want, got)
	noteAbsent("read", got, want)
	if len(differences) == 0 {
		return nil
	}
	slices.Sort(differences)
	return fmt.Errorf("other points than expected:\n%s", strings.Join(differences[:min(10, len(differences))], "\n"))
}
