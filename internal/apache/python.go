package apache

import (
	"path/filepath"
	"runtime"
)

// Python returns an interpreter that has that release of Apache's tsfile package, which wraps the
// C++ library.
func Python(version string) (Program, error) {
	return pythonWith("tsfile-"+version, "tsfile=="+version)
}

// pythonWith returns an interpreter that has some packages. The name must change whenever they do.
func pythonWith(name string, packages ...string) (Program, error) {
	host, err := Program{"python3"}.Run("-c", "import sys; print(sys.executable, sys.version)")
	if err != nil {
		return nil, err
	}
	venv, err := Cached("python/"+name, []string{host}, func(dir string) error {
		if _, err := (Program{"python3"}).Run("-m", "venv", dir); err != nil {
			return err
		}
		_, err := interpreter(dir).With("-m", "pip", "install", "--quiet").Run(packages...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return interpreter(venv), nil
}

func interpreter(venv string) Program {
	python := filepath.Join(venv, "bin", "python")
	if runtime.GOOS == "windows" {
		python = filepath.Join(venv, "Scripts", "python.exe")
	}
	return Program{python, "-B", "-X", "utf8"}
}
