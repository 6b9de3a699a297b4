//go:build e2e && linux

package deploytest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tsload/internal/apache"
)

// An image is one stage of deploy/Dockerfile.
type image struct {
	// root has the files that the stage adds to its base.
	root       string
	base       string
	workDir    string
	env        []string
	user       string
	entrypoint []string
	// programPath is where the entry point is in the image.
	programPath string
}

// A builder follows the Dockerfile on this machine, whose Go, make and certificates stand in for those of the base image.
// It refuses any instruction that it does not know.
type builder struct {
	dir       string
	arguments map[string]string
	// ignoreRules are the lines of .dockerignore.
	ignoreRules []string
	stages      map[string]*image
	stage       *image
}

// buildImage returns the last stage.
func buildImage(dir string, arguments map[string]string) (*image, error) {
	instructions, err := readLines(filepath.Join(repository, "deploy", "Dockerfile"))
	if err != nil {
		return nil, err
	}
	b := builder{dir: dir, arguments: arguments, stages: map[string]*image{}}
	b.ignoreRules, err = readLines(filepath.Join(repository, ".dockerignore"))
	if err != nil {
		return nil, err
	}
	for _, instruction := range instructions {
		if err := b.follow(instruction); err != nil {
			return nil, fmt.Errorf("%s: %w", instruction, err)
		}
	}
	return b.stage, b.stage.findProgram()
}

// readLines leaves out comments and empty lines.
func readLines(name string) (lines []string, err error) {
	text, err := os.ReadFile(name)
	for line := range strings.SplitSeq(string(text), "\n") {
		if line != "" && !strings.HasPrefix(line, "#") {
			lines = append(lines, line)
		}
	}
	return lines, err
}

func (b *builder) follow(instruction string) error {
	verb, rest, _ := strings.Cut(instruction, " ")
	switch verb {
	case "FROM":
		base, name, _ := strings.Cut(rest, " AS ")
		b.stage = &image{root: filepath.Join(b.dir, fmt.Sprint(len(b.stages))), base: base}
		b.stages[name] = b.stage
		return os.MkdirAll(b.stage.root, 0o755)
	case "WORKDIR":
		b.stage.workDir = rest
		return os.MkdirAll(filepath.Join(b.stage.root, rest), 0o755)
	case "COPY":
		return b.copy(strings.Fields(rest))
	case "ARG":
		b.stage.env = append(b.stage.env, rest+"="+b.arguments[rest])
	case "ENV":
		b.stage.env = append(b.stage.env, rest)
	case "RUN":
		return b.run(rest)
	case "USER":
		b.stage.user = rest
	case "ENTRYPOINT":
		return json.Unmarshal([]byte(rest), &b.stage.entrypoint)
	default:
		return errors.New("the stand-in for a builder does not know this instruction")
	}
	return nil
}

func (b *builder) copy(words []string) error {
	from := repository
	stageName, isFromStage := strings.CutPrefix(words[0], "--from=")
	if isFromStage {
		from = b.stages[stageName].root
		words = words[1:]
	}
	sources := words[:len(words)-1]
	target := filepath.Join(b.stage.root, b.stage.workDir, words[len(words)-1])
	for _, name := range sources {
		if !isFromStage && !slices.Contains(b.ignoreRules, "!"+name) {
			return fmt.Errorf(".dockerignore does not let %s through", name)
		}
		source := filepath.Join(from, name)
		info, err := os.Stat(source)
		if err != nil {
			return err
		}
		// COPY takes what is in a folder, and not the folder itself.
		if info.IsDir() {
			source += "/."
		}
		if _, err := (apache.Program{"cp", "-a"}).Run(source, target); err != nil {
			return err
		}
	}
	return nil
}

// run does not confine the command, so the Dockerfile may write only to relative paths.
func (b *builder) run(script string) error {
	cmd := apache.Program{"sh", "-c", script}.Command()
	cmd.Dir = filepath.Join(b.stage.root, b.stage.workDir)
	// The base image has none of the flags that this machine may give to Go and make.
	cmd.Env = slices.Concat(cmd.Environ(), []string{"GOFLAGS=", "CGO_ENABLED=", "MAKEFLAGS="}, b.stage.env)
	_, err := apache.Output(cmd)
	return err
}

// findProgram looks for the entry point on the image's PATH.
func (i *image) findProgram() error {
	for _, dir := range filepath.SplitList(lookUp(i.env, "PATH")) {
		i.programPath = filepath.Join(dir, i.entrypoint[0])
		if _, err := os.Stat(i.program()[0]); err == nil {
			return nil
		}
	}
	return fmt.Errorf("the image has no %s on its PATH", i.entrypoint[0])
}

// program returns the entry point as this machine can run it.
func (i *image) program() apache.Program {
	return apache.Program{filepath.Join(i.root, i.programPath)}
}

// lookUp returns the last value that an environment gives to a variable.
func lookUp(env []string, name string) (value string) {
	for _, entry := range env {
		if strings.HasPrefix(entry, name+"=") {
			value = entry[len(name)+1:]
		}
	}
	return value
}
