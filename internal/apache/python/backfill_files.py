"""Writes the same rows into a folder with pandas, pyarrow and DuckDB.

The files named *.typed.parquet have further columns, of types that CSV lacks.
"""

import datetime
import decimal
import sys
from pathlib import Path

import duckdb
import pandas
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

START = datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC)
TIMES = [START + datetime.timedelta(milliseconds=ms) for ms in (86_400_000, 1, 1, 1)]

# The rows are out of order, and the last overwrites a part of the second.
ROWS = pa.table(
    {
        "time": pa.array(TIMES, pa.timestamp("us", "UTC")),
        "machine": ["m1", "m1", "m 2", "m1"],
        "speed": [0.1 + 0.2, 1e-7, None, -3.0],
        "count": [9007199254740993, -1, None, None],
        "running": [True, None, False, None],
        "code": ["007", "12", None, None],
        "note": ['a,"b"\nc', None, "温度 C:\\data", None],
    }
)
TYPED = pa.table(
    {
        "time": pa.array(TIMES[:1], pa.timestamp("ns", "UTC")),
        "machine": pa.array(["m1"]).dictionary_encode(),
        "small": pa.array([-5], pa.int16()),
        "single": pa.array([0.1], pa.float32()),
        "day": [datetime.date(2024, 2, 29)],
        "seen": pa.array([START], pa.timestamp("ms", "UTC")),
        "bytes": [b"\x00\xff"],
        "price": pa.array([decimal.Decimal("19.99")], pa.decimal128(10, 2)),
        "empty": [""],
    }
)


def main(folder: Path) -> None:
    # Without this pandas would round the counts itself, as they have a null.
    frame = ROWS.to_pandas(types_mapper={pa.int64(): pandas.Int64Dtype()}.get)
    frame.to_csv(folder / "pandas.csv")
    frame.set_index("time").to_csv(
        folder / "pandas.indexed.csv.gz", sep=";", decimal=","
    )
    frame.set_index("time").to_parquet(folder / "pandas.parquet")
    frame.to_parquet(folder / "pandas.folders", partition_cols=["machine"])

    pyarrow.csv.write_csv(ROWS, folder / "pyarrow.csv")
    pq.write_table(ROWS, folder / "pyarrow.parquet")
    pq.write_table(ROWS, folder / "pyarrow.int96.parquet", flavor="spark")
    pq.write_table(TYPED, folder / "pyarrow.typed.parquet")

    database = duckdb.connect()
    database.execute("SET TimeZone = 'Asia/Kolkata'")
    database.register("plain", ROWS)
    database.register("typed", TYPED)
    for table, name, options in [
        ("plain", "duckdb.csv", "FORMAT csv"),
        ("plain", "duckdb.csv.zst", "FORMAT csv"),
        ("plain", "duckdb.parquet", "FORMAT parquet"),
        ("plain", "duckdb.folders", "FORMAT parquet, PARTITION_BY machine"),
        ("typed", "duckdb.typed.parquet", "FORMAT parquet"),
    ]:
        database.execute(f"COPY {table} TO '{folder / name}' ({options})")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
