//go:build unix

package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"tsload/internal/apache"
)

// printSetting describes what the table was measured on and with.
func printSetting(w io.Writer, o options, subjects []subject) {
	processor := cmp.Or(procField("/proc/cpuinfo", "model name"), firstLine("sysctl", "-n", "machdep.cpu.brand_string"))
	memory := cmp.Or(procField("/proc/meminfo", "MemTotal"), firstLine("sysctl", "-n", "hw.memsize")+" bytes")
	fmt.Fprintf(w, "\n- Hardware: %s, %d cores, %s of memory; %s.\n", processor, runtime.NumCPU(), memory, firstLine("uname", "-srm"))
	fmt.Fprintf(w, "- Built with %s. Peers: %v and %v on %s; %s.\n",
		runtime.Version(), apache.IoTDB, apache.JavaV4, firstLine("java", "--version"), cmp.Or(firstLine("dd", "--version"), "dd"))
	fmt.Fprintf(w, "- Times are medians, with the input in the page cache. Runs: %d at 200 MB, %d at 2 GB and with 5,000 partitions, "+
		"%d for a load, and %d for a Java peer after two to warm it up.\n", o.runs, o.largeRuns, o.loadRuns, o.peerRuns)
	for _, s := range subjects {
		fmt.Fprintf(w, "- %s: %s and %d points, written by %v.\n", s.name, formatSize(s.small.bytes), s.small.points, s.writer)
	}
}

// procField returns the value of a "name: value" line, or nothing on a system without that file.
func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// firstLine returns the first line that a command prints, or nothing if it fails.
func firstLine(command ...string) string {
	output, _ := apache.Program(command).Run()
	line, _, _ := strings.Cut(output, "\n")
	return line
}
