package apache

import (
	_ "embed"
	"fmt"
)

// The pinned readers and writers of CSV and Parquet.
const (
	DuckDB  = "2.0.1"
	PyArrow = "27.0.0"
	Pandas  = "3.1.2"
)

// CLI has IoTDB's tools import-data and export-data.
var CLI = Artifact{"org.apache.iotdb", "iotdb-cli", IoTDB.Version}

//go:embed python/exports.py
var exportsScript string

// DataFramePython returns an interpreter that has DuckDB, pyarrow and pandas.
func DataFramePython() (Program, error) {
	return pythonWith(fmt.Sprintf("duckdb-%s-pyarrow-%s-pandas-%s", DuckDB, PyArrow, Pandas), "duckdb=="+DuckDB, "pyarrow=="+PyArrow, "pandas=="+Pandas)
}

// ExportReaders returns python/exports.py, on that interpreter.
func ExportReaders() (Program, error) {
	interpreter, err := DataFramePython()
	return interpreter.With("-c", exportsScript), err
}

// DataTool returns the class ImportData or ExportData of IoTDB's tools, set to move CSV to or from the node.
func (n *Node) DataTool(class string) (Program, error) {
	jars, err := CLI.jars()
	java := Program{"java", "-Dfile.encoding=UTF-8", "-cp", jars, "org.apache.iotdb.tool.data." + class}
	return java.With("-ft", "csv", "-h", "127.0.0.1", "-p", fmt.Sprint(n.Port), "-u", "root", "-pw", "root"), err
}
