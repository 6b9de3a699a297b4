"""Writes Parquet files of seeded random values, for tsload to read.

matrix DIR     every type, encoding, codec and page version of pyarrow and DuckDB
samples DIR    the small files of testdata/parquet; also needs fastparquet and polars

STEM.expect.jsonl has a line for each column of the files STEM.*.parquet, in the form
of parquetfiletest.Column. It is computed from the values written, never read back.
"""

import datetime
import decimal
import importlib
import json
import random
import struct
import sys
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

rng = random.Random(1)


@dataclass
class Type:
    """Values are drawn as Python's integers or bytes, so that no NaN is touched."""

    arrow: pa.DataType
    expected: str
    edges: list[Any]
    draw: Callable[[], Any]
    show: Callable[[Any], str] = str
    build: Callable[[list[Any]], pa.Array] | None = None


@dataclass
class Column:
    name: str
    type: Type
    values: list[Any]
    required: bool = False


def viewed(stored: pa.DataType, arrow: pa.DataType) -> Callable[[list[Any]], pa.Array]:
    return lambda values: pa.array(values, stored).view(arrow)


def between(arrow: pa.DataType, expected: str, least: int, most: int) -> Type:
    def draw() -> int:
        # Every magnitude is as likely as another, so that deltas have all widths.
        return rng.randint(least, most) >> rng.randrange(most.bit_length())

    return Type(arrow, expected, [least, most, 0, max(least, -1)], draw)


def integer(arrow: pa.DataType, expected: str) -> Type:
    count = 2**arrow.bit_width
    least = -count // 2 if pa.types.is_signed_integer(arrow) else 0
    return between(arrow, expected, least, least + count - 1)


def timestamp(unit: str, zone: str | None) -> Type:
    expected = f"Timestamp {unit}" if zone else f"Timestamp {unit} local"
    return between(pa.timestamp(unit, zone), expected, -(2**63) + 2, 2**63 - 2)


def floating(
    arrow: pa.DataType, stored: pa.DataType, expected: str, fraction_bits: int
) -> Type:
    sign = 1 << arrow.bit_width - 1
    infinity = sign - (1 << fraction_bits)
    # There is only one, since a dictionary of DuckDB's has one entry for all NaNs.
    signalling_nan = sign + infinity + 1
    edges = [0, sign, 1, infinity, sign + infinity, signalling_nan]
    return Type(
        arrow,
        expected,
        edges,
        lambda: rng.getrandbits(arrow.bit_width),
        "{:x}".format,
        viewed(stored, arrow),
    )


def show_float16(bits: int) -> str:
    if bits & 0x7C00 == 0x7C00:
        return f"{bits >> 15 << 31 | 0x7F800000 | (bits & 0x3FF) << 13:x}"
    (value,) = struct.unpack(">e", bits.to_bytes(2))
    return f"{int.from_bytes(struct.pack('>f', value)):x}"


def exact(arrow: pa.DataType) -> Type:
    def scaled(digits: int) -> decimal.Decimal:
        return decimal.Decimal(f"{digits}e-{arrow.scale}")

    def build(values: list[int | None]) -> pa.Array:
        return pa.array([None if v is None else scaled(v) for v in values], arrow)

    most = 10**arrow.precision - 1
    whole = between(arrow, f"Decimal {arrow.precision} {arrow.scale}", -most, most)
    return replace(whole, show=lambda v: f"{scaled(v):f}", build=build)


def show_int96(nanoseconds: int) -> str:
    seconds, fraction = divmod(nanoseconds, 10**9)
    at = datetime.datetime.fromtimestamp(0, datetime.UTC)
    at += datetime.timedelta(seconds=seconds)
    return f"{at.replace(tzinfo=None).isoformat()}.{fraction:09}"


def draw_text() -> str:
    return rng.choice(["", "a.", "a.温度"]) + str(rng.getrandbits(rng.randrange(20)))


def draw_bytes() -> bytes:
    return rng.randbytes(rng.randrange(6))


TYPES = {
    "boolean": Type(
        pa.bool_(), "Boolean", [], lambda: rng.random() < 0.8, "{:d}".format
    ),
    "int8": integer(pa.int8(), "Int32"),
    "int16": integer(pa.int16(), "Int32"),
    "int32": integer(pa.int32(), "Int32"),
    "int64": integer(pa.int64(), "Int64"),
    "uint8": integer(pa.uint8(), "Int32"),
    "uint16": integer(pa.uint16(), "Int32"),
    "uint32": integer(pa.uint32(), "Int64"),
    "uint64": integer(pa.uint64(), "Unsigned"),
    "float16": replace(
        floating(pa.float16(), pa.uint16(), "Float", 10), show=show_float16
    ),
    "float": floating(pa.float32(), pa.uint32(), "Float", 23),
    "double": floating(pa.float64(), pa.uint64(), "Double", 52),
    "date": between(pa.date32(), "Date", -719162, 2932896),
    "ms": timestamp("ms", "UTC"),
    "us": timestamp("us", "UTC"),
    "ns": timestamp("ns", "UTC"),
    "local us": timestamp("us", None),
    "local ns": timestamp("ns", None),
    "decimal4": exact(pa.decimal128(4, 4)),
    "decimal9": exact(pa.decimal128(9, 0)),
    "decimal18": exact(pa.decimal128(18, 3)),
    "decimal38": exact(pa.decimal128(38, 10)),
    "decimal76": exact(pa.decimal256(76, 40)),
    "string": Type(pa.string(), "String", ["", "\0", "007"], draw_text),
    "json": Type(pa.json_(), "String", ["{}"], lambda: f"[{rng.randrange(99)}]"),
    "uuid": Type(
        pa.uuid(),
        "String",
        [],
        lambda: rng.randbytes(16),
        lambda v: str(uuid.UUID(bytes=v)),
    ),
    "binary": Type(pa.binary(), "Binary", [b"", b"\xff"], draw_bytes, bytes.hex),
    "fixed": Type(pa.binary(3), "Binary", [], lambda: rng.randbytes(3), bytes.hex),
}
INT96 = replace(timestamp("ns", None), expected="Int96", show=show_int96)
NULL = Type(pa.null(), "Null", [], lambda: None)

# pyarrow refuses an encoding for any other physical type than these.
ENCODINGS = {
    "RLE": {"BOOLEAN"},
    "DELTA_BINARY_PACKED": {"INT32", "INT64"},
    "DELTA_LENGTH_BYTE_ARRAY": {"BYTE_ARRAY"},
    "DELTA_BYTE_ARRAY": {"BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"},
    "BYTE_STREAM_SPLIT": {"INT32", "INT64", "FLOAT", "DOUBLE", "FIXED_LEN_BYTE_ARRAY"},
}
CODECS = ["none", "snappy", "gzip", "brotli", "zstd", "lz4"]
# DuckDB writes these as other types.
NOT_FOR_DUCKDB = {"float16", "ms", "ns", "decimal76"}


def with_nulls(name: str, kind: Type, rows: int) -> Column:
    """Has the edges, scattered nulls, and then stretches of nulls and of one value."""
    values = [None if rng.random() < 0.2 else kind.draw() for _ in range(rows)]
    values[: len(kind.edges)] = kind.edges
    stretch = rows // 5
    values[2 * stretch : 3 * stretch] = [None] * stretch
    values[3 * stretch : 4 * stretch] = [kind.draw()] * stretch
    return Column(name, kind, values)


def required(name: str, kind: Type, rows: int) -> Column:
    """Has few distinct values, for which every writer chooses a dictionary."""
    choices = kind.edges + [kind.draw() for _ in range(9)]
    return Column(f"required {name}", kind, rng.choices(choices, k=rows), True)


def table_of(columns: list[Column]) -> pa.Table:
    fields = [pa.field(c.name, c.type.arrow, not c.required) for c in columns]
    arrays = [
        c.type.build(c.values) if c.type.build else pa.array(c.values, c.type.arrow)
        for c in columns
    ]
    return pa.table(arrays, schema=pa.schema(fields))


def expect(folder: Path, stem: str, columns: list[Column]) -> None:
    with (folder / f"{stem}.expect.jsonl").open("w", encoding="utf-8") as out:
        for c in columns:
            values = [] if c.type.expected == "Refused" else c.values
            cells = [None if v is None else c.type.show(v) for v in values]
            line = {"name": c.name, "type": c.type.expected, "cells": cells}
            print(json.dumps(line, ensure_ascii=False, separators=(",", ":")), file=out)


def write_pyarrow(path: Path, table: pa.Table, **options: object) -> None:
    pq.write_table(table, path, store_schema=False, write_statistics=False, **options)


def write_encoded(
    path: Path, table: pa.Table, encoding: str, **options: object
) -> None:
    """Uses the encoding for the columns that can have it, and PLAIN for the others."""
    write_pyarrow(path, table.slice(0, 0), **options)
    leaves = pq.read_metadata(path).schema
    chosen = {
        c.name: encoding for c in leaves if c.physical_type in ENCODINGS[encoding]
    }
    write_pyarrow(path, table, use_dictionary=False, column_encoding=chosen, **options)


def write_duckdb(path: Path, table: pa.Table, options: str) -> None:
    config = {"autoinstall_known_extensions": False, "threads": 1}
    with duckdb.connect(config=config) as database:
        database.register("cells", table)
        database.execute(f"COPY cells TO '{path}' (FORMAT parquet, {options})")


def write_pyarrow_matrix(folder: Path, columns: list[Column]) -> None:
    expect(folder, "pyarrow", columns)
    table = table_of(columns)
    for version in "1.0", "2.0":
        pages = {
            "data_page_version": version,
            "data_page_size": 500,
            "write_batch_size": 67,
            "row_group_size": 2100,
            "write_page_checksum": True,
        }
        stem = f"pyarrow.v{version[0]}"
        for codec in CODECS:
            path = folder / f"{stem}-{codec}.parquet"
            write_pyarrow(path, table, compression=codec, **pages)
        path = folder / f"{stem}-fallback.parquet"
        write_pyarrow(path, table, dictionary_pagesize_limit=300, **pages)
        path = folder / f"{stem}-plain.parquet"
        write_pyarrow(path, table, use_dictionary=False, **pages)
        for encoding in ENCODINGS:
            path = folder / f"{stem}-{encoding}.parquet"
            write_encoded(path, table, encoding, store_decimal_as_integer=True, **pages)
    # With so many columns, a whole chunk in one page takes several batches.
    for encoding in ENCODINGS:
        write_encoded(folder / f"pyarrow.large-{encoding}.parquet", table, encoding)
    pq.write_table(table, folder / "pyarrow.defaults.parquet")


def write_duckdb_matrix(folder: Path, columns: list[Column]) -> None:
    expect(folder, "duckdb", columns)
    table = table_of(columns)
    for version in "v1", "v2":
        for codec in ["uncompressed", *CODECS[1:]]:
            options = f"PARQUET_VERSION {version}, COMPRESSION {codec}"
            write_duckdb(folder / f"duckdb.{version}-{codec}.parquet", table, options)


def write_int96(folder: Path, rows: int) -> None:
    columns = [with_nulls("int96", INT96, rows), required("int96", INT96, rows)]
    expect(folder, "int96", columns)
    write_pyarrow(
        folder / "int96.parquet",
        table_of(columns),
        use_deprecated_int96_timestamps=True,
        use_dictionary=["required int96"],
    )


def write_matrix(folder: Path) -> None:
    rows = 2500
    columns = [
        make(name, kind, rows)
        for name, kind in TYPES.items()
        for make in (with_nulls, required)
    ]
    write_pyarrow_matrix(folder, [*columns, with_nulls("null", NULL, rows)])
    names = [c.name.removeprefix("required ") for c in columns]
    write_duckdb_matrix(
        folder,
        [c for c, n in zip(columns, names, strict=True) if n not in NOT_FOR_DUCKDB],
    )
    write_int96(folder, rows)


def write_encoding_samples(folder: Path) -> None:
    names = "boolean", "int32", "double", "string", "fixed"
    columns = [with_nulls(name, TYPES[name], 40) for name in names]
    columns.append(required("int64", TYPES["int64"], 40))
    expect(folder, "encodings", columns)
    table = table_of(columns)
    pages = {"max_rows_per_page": 8, "write_batch_size": 8}
    for encoding in ENCODINGS:
        path = folder / f"encodings.{encoding.lower()}.parquet"
        write_encoded(path, table, encoding, compression="none")
    for codec in CODECS[1:]:
        write_pyarrow(folder / f"encodings.{codec}.parquet", table, compression=codec)
    write_pyarrow(
        folder / "encodings.v2-fallback-crc.parquet",
        table,
        data_page_version="2.0",
        dictionary_pagesize_limit=20,
        write_page_checksum=True,
        **pages,
    )


def write_odd_samples(folder: Path) -> None:
    def refused(name: str, arrow: pa.DataType, value: object) -> Column:
        return Column(name, Type(arrow, "Refused", [], lambda: None), [value] * 3)

    numbers = Column("x", TYPES["int32"], [1, None, 3])
    columns = [
        refused("list", pa.list_(pa.int32()), [1, 2]),
        numbers,
        refused("struct", pa.struct({"a": pa.int8(), "b": pa.string()}), {"a": 1}),
        Column("x", TYPES["string"], ["", None, "c"]),
        refused("map", pa.map_(pa.string(), pa.int8()), [("k", 1)]),
        refused("time", pa.time64("us"), 5),
        replace(numbers, name=""),
        replace(numbers, name='a.b "温度"\n', values=[None] * 3),
    ]
    expect(folder, "odd", columns)
    table = table_of(columns)
    options = {"store_schema": False, "write_statistics": False}
    with pq.ParquetWriter(folder / "odd.parquet", table.schema, **options) as writer:
        for part in table.slice(0, 2), table.slice(0, 0), table.slice(2):
            writer.write_table(part)
        writer.add_key_value_metadata({"plant": "north", "empty": ""})

    empty = [replace(numbers, values=[])]
    expect(folder, "empty", empty)
    write_pyarrow(folder / "empty.pyarrow.parquet", table_of(empty))
    write_duckdb(folder / "empty.duckdb.parquet", table_of(empty), "COMPRESSION zstd")


def write_dataframe_samples(folder: Path) -> None:
    names = "boolean", "int32", "uint32", "int64", "string", "binary", "local ns"
    columns = [with_nulls(name, TYPES[name], 10) for name in names]
    expect(folder, "dataframe", columns)
    table = table_of(columns)
    polars = importlib.import_module("polars")
    polars.from_arrow(table).write_parquet(folder / "dataframe.polars.parquet")

    # Left to itself, pandas would turn integers with nulls into floats.
    pandas = importlib.import_module("pandas")
    nullable = {
        pa.bool_(): pandas.BooleanDtype(),
        pa.int32(): pandas.Int32Dtype(),
        pa.uint32(): pandas.UInt32Dtype(),
        pa.int64(): pandas.Int64Dtype(),
    }
    frame = table.to_pandas(types_mapper=nullable.get)
    frame["string"] = frame["string"].astype("category")
    fastparquet = importlib.import_module("fastparquet")
    fastparquet.write(str(folder / "dataframe.fastparquet.parquet"), frame)


def write_samples(folder: Path) -> None:
    columns = [with_nulls(name, kind, 20) for name, kind in TYPES.items()]
    for_duckdb = [c for c in columns if c.name not in NOT_FOR_DUCKDB]
    expect(folder, "duckdb", for_duckdb)
    for version in "v1", "v2":
        path = folder / f"duckdb.{version}.parquet"
        write_duckdb(path, table_of(for_duckdb), f"PARQUET_VERSION {version}")
    columns.append(with_nulls("null", NULL, 20))
    expect(folder, "pyarrow", columns)
    write_pyarrow(folder / "pyarrow.parquet", table_of(columns))
    write_int96(folder, 20)
    write_encoding_samples(folder)
    write_odd_samples(folder)
    write_dataframe_samples(folder)


if __name__ == "__main__":
    command, directory = sys.argv[1:]
    {"matrix": write_matrix, "samples": write_samples}[command](Path(directory))
