package apache

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

// Program is an executable followed by the arguments that every run of it starts with.
type Program []string

// With returns the program with more leading arguments.
func (p Program) With(args ...string) Program {
	return slices.Concat(p, args)
}

// Command prepares a run of the program.
func (p Program) Command(args ...string) *exec.Cmd {
	return exec.Command(p[0], p.With(args...)[1:]...)
}

// Run returns what the program printed, also when it fails.
func (p Program) Run(args ...string) (stdout string, err error) {
	return Output(p.Command(args...))
}

// Output runs cmd and returns what it printed. An error quotes its standard error.
func Output(cmd *exec.Cmd) (stdout string, err error) {
	var out, errOut bytes.Buffer
	cmd.Stdout = &out
	cmd.Stderr = &errOut
	if err := cmd.Run(); err != nil {
		return out.String(), fmt.Errorf("%s: %w\n%s", cmd.Args[0], err, strings.TrimSpace(errOut.String()))
	}
	return out.String(), nil
}
