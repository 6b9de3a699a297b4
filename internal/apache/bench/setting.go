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
	build := "Built with " + runtime.Version()
	if o.binary != "" {
		build = "Timed " + o.binary
	}
	fmt.Fprintf(w, "- %s. Peers: %v and %v on %s; %s.\n",
		build, apache.IoTDB, apache.JavaV4, firstLine("java", "--version"), cmp.Or(firstLine("dd", "--version"), "dd"))
	fmt.Fprintf(w, "- Times are medians, with the input in the page cache. Runs: %d at 200 MB, %d at 2 GB and with 5,000 partitions, "+
		"%d for a load, %d for a recovery, and %d for a Java peer after two to warm it up.\n", o.runs, o.largeRuns, o.loadRuns, o.recoveryRuns, o.peerRuns)
	if o.loadRuns > 0 && runtime.GOOS == "linux" {
		fmt.Fprintln(w, "- Bytes read are the kernel's count for the whole process (`rchar`), so the server's replies and the journal are among them.")
	}
	if o.export || o.backfill {
		fmt.Fprintf(w, "- Peers of export and backfill: %v, and DuckDB %s.\n", apache.CLI, apache.DuckDB)
	}
	for _, s := range subjects {
		fmt.Fprintf(w, "- %s: %s and %d points, written by %v.\n", s.name, formatSize(s.small.bytes), s.small.points, s.writer)
	}
}

// procField returns the value of a "name: value" line, or nothing on a system without that file.
func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(line, ":")
		if strings.TrimSpace(key) == name {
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
