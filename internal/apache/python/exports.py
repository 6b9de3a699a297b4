"""Reads what `tsload export` wrote, with DuckDB or pyarrow.

digest READER OUT...     print "export OUT", and then a line for each series as in
                         the corpus's .expect.tsv; READER is duckdb or pyarrow
sql STATEMENT...         print the rows of the last statement, separated by tabs
time SETUP STATEMENT     print the seconds that the second statement takes
"""

import hashlib
import json
import struct
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import duckdb
import pyarrow
import pyarrow.parquet

# An object of the manifest.
Entry = dict[str, Any]
# A point is a time, and a value's bytes as a digest has them.
Points = dict[tuple[str, str, str], list[tuple[int, bytes]]]

TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
DUCKDB_TYPES = {
    "INT32": "INTEGER",
    "INT64": "BIGINT",
    "TIMESTAMP": "BIGINT",
    "STRING": "VARCHAR",
    "BLOB": "VARCHAR",
    "OBJECT": "VARCHAR",
}

database = duckdb.connect(
    config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
)
database.execute("SET TimeZone = 'UTC'")
database.execute("SET enable_progress_bar = false")


def stored_type(column: Entry) -> str:
    return str(column.get("stored_as", column["type"]))


def read_with_pyarrow(path: Path, manifest: Entry, folder: Entry) -> pyarrow.Table:
    return pyarrow.parquet.read_table(path)


def read_with_duckdb(path: Path, manifest: Entry, folder: Entry) -> pyarrow.Table:
    if manifest["format"] == "parquet":
        query = f"FROM read_parquet('{path}/*.parquet')"
        return database.sql(query).to_arrow_table()

    # Left to itself it must find the same rows and columns, though it guesses types.
    guessed = database.sql(f"FROM read_csv('{path}/*.csv')").to_arrow_table()
    types = [DUCKDB_TYPES.get(t, t) for t in map(stored_type, folder["columns"])]
    query = f"FROM read_csv('{path}/*.csv', types={types}, allow_quoted_nulls=false)"
    typed = database.sql(query).to_arrow_table()
    if guessed.shape != typed.shape:
        raise ValueError(f"{path} has the shapes {guessed.shape} and {typed.shape}")
    return typed


def pack(layout: str, values: list[Any]) -> list[bytes | None]:
    return [None if v is None else struct.pack(layout, v) for v in values]


def ticks(cells: pyarrow.Array, precision: str) -> list[int | None]:
    """Returns timestamps in the export's unit, whichever the reader has them in."""
    numbers: list[int | None] = cells.view(pyarrow.int64()).to_pylist()
    wanted, own = TICKS_PER_SECOND[precision], TICKS_PER_SECOND[cells.type.unit]
    return [None if n is None else n * wanted // own for n in numbers]


def byte_strings(
    cells: pyarrow.Array, column: Entry, manifest: Entry
) -> Iterator[bytes | None]:
    is_hex = manifest["format"] == "csv" and stored_type(column) in ("BLOB", "OBJECT")
    for value in cells.to_pylist():
        if not isinstance(value, str):
            yield value
        elif is_hex:
            yield bytes.fromhex(value.removeprefix("0x"))
        elif manifest.get("guard"):
            yield value.removeprefix("'").encode()
        else:
            yield value.encode()


def values_of(
    cells: pyarrow.Array, column: Entry, manifest: Entry
) -> list[bytes | None]:
    """Goes by the type that the reader found, and never by way of Python's floats."""
    kind = cells.type
    if pyarrow.types.is_timestamp(kind):
        return pack(">q", ticks(cells, manifest["precision"]))
    if pyarrow.types.is_date32(kind):
        days = cells.to_pylist()
        return pack(">i", [day and int(day.strftime("%Y%m%d")) for day in days])
    if pyarrow.types.is_boolean(kind):
        return pack(">?", cells.to_pylist())
    if kind in (pyarrow.int32(), pyarrow.float32()):
        return pack(">i", cells.view(pyarrow.int32()).to_pylist())
    if kind in (pyarrow.int64(), pyarrow.float64()):
        return pack(">q", cells.view(pyarrow.int64()).to_pylist())
    return [
        None if text is None else struct.pack(">i", len(text)) + text
        for text in byte_strings(cells, column, manifest)
    ]


def escape(name: str) -> str:
    return name.translate({92: "\\\\", 9: "\\t", 10: "\\n", 13: "\\r"})


def device_name(table: str | None, keys: list[bytes | None]) -> str:
    names = [None if key is None else key[4:].decode() for key in keys]
    if table is None:
        return escape(names[0] or "")
    segments = [table, *names]
    while segments[-1] is None:
        segments.pop()
    return ".".join(
        "\\N" if s is None else escape(s).replace(".", "\\.") for s in segments
    )


def add_points(
    points: Points, rows: pyarrow.Table, manifest: Entry, folder: Entry
) -> None:
    columns = folder["columns"]
    names = [c["name"] for c in columns]
    # CSV keeps names that differ only in case, to which DuckDB adds a number.
    if manifest["format"] == "csv":
        rows = rows.rename_columns([n.replace(")_1", ")") for n in rows.column_names])
    if rows.column_names != names:
        raise ValueError(f"{folder['path']} has the columns {rows.column_names}")
    cells = [
        values_of(rows.column(i).combine_chunks(), column, manifest)
        for i, column in enumerate(columns)
    ]
    keys = sum(c["role"] in ("device", "tag") for c in columns)
    for row in zip(*cells, strict=True):
        (at,) = struct.unpack(">q", row[0])
        device = device_name(folder.get("table"), list(row[1 : 1 + keys]))
        if "table" in folder:
            points[device, "", "VECTOR"].append((at, b""))
        for column, value in zip(columns[1 + keys :], row[1 + keys :], strict=True):
            if value is not None:
                name = escape(column.get("iotdb_name", column["name"]))
                points[device, name, column["type"]].append((at, value))


def print_digest(read: Callable[[Path, Entry, Entry], Any], out: Path) -> None:
    manifest = json.loads((out / "_manifest.json").read_bytes())
    points: Points = defaultdict(list)
    for folder in manifest["folders"]:
        add_points(
            points, read(out / folder["path"], manifest, folder), manifest, folder
        )
    for key, series in points.items():
        data = b"".join(struct.pack(">q", at) + value for at, value in series)
        extent = len(series), series[0][0], series[-1][0]
        print(*key, *extent, hashlib.sha256(data).hexdigest(), sep="\t")


def main(command: str, *args: str) -> None:
    if command == "digest":
        read = {"duckdb": read_with_duckdb, "pyarrow": read_with_pyarrow}[args[0]]
        for out in args[1:]:
            print("export", out, sep="\t")
            try:
                print_digest(read, Path(out))
            except Exception as error:  # noqa: BLE001 - any failure means "cannot read"
                print("error", repr(error), sep="\t")
        return
    for statement in args[:-1]:
        database.execute(statement)
    start = time.perf_counter()
    rows = database.execute(args[-1]).fetchall()
    if command == "time":
        rows = [[time.perf_counter() - start]]
    for row in rows:
        print(*row, sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
