// Package conda finds the servers that some tests and benchmarks run. The product does not import it.
package conda

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Find returns the path of a program. Unless it is on PATH, it comes from a package of conda-forge, which is installed in the
// user's cache folder.
func Find(program, packageName string) (string, error) {
	path, err := exec.LookPath(program)
	if err == nil {
		return path, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "tsload", "conda", packageName)
	path = filepath.Join(prefix, "bin", program)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if _, err := exec.LookPath("micromamba"); err != nil {
		return "", fmt.Errorf("put `%s` on PATH, or else `micromamba`, which then installs it from conda-forge", program)
	}
	output, err := exec.Command("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", packageName).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("cannot install %s: %w\n%s", packageName, err, output)
	}
	return path, nil
}
