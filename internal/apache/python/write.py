"""write.py DIR SAMPLE...: writes test files and prints the points they were given.

A page holds three TS_2DIFF blocks and spans about 600 ms, so an interval of 1000
leaves some pages whole and cuts others in mid-block.
"""

import random
import sys
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from itertools import accumulate
from pathlib import Path

import tsfile
from tsfile import ColumnCategory, ColumnSchema, Compressor, TSDataType, TSEncoding

from records import Points, Value, emit, table_device

PAGE_ROWS = 300
ROWS = 5 * PAGE_ROWS + 100
PAGE_LIMITS = {
    "page_writer_max_point_num_": PAGE_ROWS,
    "page_writer_max_memory_bytes_": 64 << 10,
}

INTEGERS = [TSDataType.INT32, TSDataType.INT64]
FLOATS = [TSDataType.FLOAT, TSDataType.DOUBLE]
BASIC = [TSDataType.BOOLEAN, *INTEGERS, *FLOATS, TSDataType.STRING]
EVERY_TYPE = [
    *BASIC,
    TSDataType.TEXT,
    TSDataType.TIMESTAMP,
    TSDataType.DATE,
    TSDataType.BLOB,
]

Cell = Callable[[TSDataType, int], Value | None]


def draw(kind: TSDataType, row: int) -> Value:
    """Runs and noise by turns. Floats are quarters, which lossy encodings keep."""
    n = 1 + (row // 20 if row // 20 % 3 == 0 else random.randrange(4000))
    match kind.name:
        case "BOOLEAN":
            return n % 2 == 0
        case "FLOAT" | "DOUBLE":
            return n / 4
        case "TEXT" | "STRING":
            return ["ok", "warn", "idle", "温度"][n % 4]
        case "DATE":
            return date(2020, 1, 1) + timedelta(n)
        case "BLOB":
            return b"\xff%d" % n
        case _:
            return n - 2000


def scattered_nulls(kind: TSDataType, row: int) -> Value | None:
    return draw(kind, row) if random.random() < 0.7 else None


def null_page(page: int) -> Cell:
    def cell(kind: TSDataType, row: int) -> Value | None:
        is_null = kind == TSDataType.INT64 and row // PAGE_ROWS == page
        return None if is_null else draw(kind, row)

    return cell


def long_strings(kind: TSDataType, row: int) -> Value:
    return f"{row:0500}" if kind == TSDataType.STRING else draw(kind, row)


def either_sign(_kind: TSDataType, _row: int) -> Value:
    return random.randint(-4000, 4000) / 4


def hundredths(_kind: TSDataType, _row: int) -> Value:
    return random.randint(2000, 2100) / 100


def far_apart(kind: TSDataType, _row: int) -> Value:
    """Steps between these span half the range of 32 bits, for floats once scaled."""
    n = random.randint(-(2**30), 2**30)
    return n if kind == TSDataType.INT32 else float(n // 128)


def draw_times() -> list[int]:
    steps = (random.randint(1, 3) for _ in range(ROWS - 1))
    return list(accumulate(steps, initial=100))


class Sample:
    def __init__(self, path: Path) -> None:
        self.writer = tsfile.TsFileWriter(str(path))
        self.written = Points()

    def tree(
        self,
        encoding: str,
        kinds: Sequence[TSDataType],
        compressor: str = "LZ4",
        cell: Callable[[TSDataType, int], Value] = draw,
    ) -> None:
        device = f"root.sg.{encoding}_{compressor}".lower()
        columns = {f"s_{kind.name.lower()}": kind for kind in kinds}
        for name, kind in columns.items():
            schema = tsfile.TimeseriesSchema(
                name, kind, TSEncoding[encoding], Compressor[compressor]
            )
            self.writer.register_timeseries(device, schema)
        for row, time in enumerate(draw_times()):
            fields = []
            for name, kind in columns.items():
                value = cell(kind, row)
                fields.append(tsfile.Field(name, value, kind))
                self.written.add(device, name, kind, time, value)
            self.writer.write_row_record(tsfile.RowRecord(device, time, fields))

    def table(
        self,
        kinds: Sequence[TSDataType],
        cell: Cell,
        devices: Sequence[Sequence[str | None]] = (("north", "a"), ("south", "b")),
        time_column: str | None = None,
    ) -> None:
        tags = {"site": TSDataType.STRING, "id": TSDataType.STRING}
        fields = {f"f_{kind.name.lower()}": kind for kind in kinds}
        columns = [ColumnSchema(*tag, ColumnCategory.TAG) for tag in tags.items()]
        if time_column:
            kind = TSDataType.TIMESTAMP
            columns.append(ColumnSchema(time_column, kind, ColumnCategory.TIME))
        columns += [ColumnSchema(*field) for field in fields.items()]
        self.writer.register_table(tsfile.TableSchema("t", columns))

        for tag_values in devices:
            device = table_device("t", tag_values)
            types = tags | fields
            tablet = tsfile.Tablet(list(types), list(types.values()), ROWS)
            tablet.set_table_name("t")
            for row, time in enumerate(draw_times()):
                tablet.add_timestamp(row, time)
                self.written.add_row(device, time)
                for name, tag in zip(tags, tag_values, strict=True):
                    if tag is not None:
                        tablet.add_value_by_name(name, row, tag)
                for name, kind in fields.items():
                    if (value := cell(kind, row)) is not None:
                        tablet.add_value_by_name(name, row, value)
                        self.written.add(device, name, kind, time, value)
            self.writer.write_table(tablet)


def fill(sample: Sample, name: str) -> None:
    match name:
        case "plain":
            sample.tree("PLAIN", EVERY_TYPE)
        case "encodings":
            for encoding in ("RLE", "TS_2DIFF", "ZIGZAG"):
                sample.tree(encoding, INTEGERS)
            for encoding in ("GORILLA", "CHIMP", "RLBE"):
                sample.tree(encoding, INTEGERS + FLOATS)
            sample.tree("CAMEL", [TSDataType.DOUBLE])
            sample.tree("DICTIONARY", [TSDataType.TEXT, TSDataType.STRING])
        case "sprintz":
            sample.tree("SPRINTZ", INTEGERS + FLOATS)
        case "sprintz-hundredths":
            sample.tree("SPRINTZ", [TSDataType.DOUBLE], cell=hundredths)
        case "int-ts2diff-steps":
            sample.tree("TS_2DIFF", [TSDataType.INT32], cell=far_apart)
        case "float-ts2diff-steps":
            tsfile.set_tsfile_config({"page_writer_max_point_num_": 100})
            sample.tree("TS_2DIFF", [TSDataType.FLOAT], cell=far_apart)
        case "compressions":
            for compressor in (
                "UNCOMPRESSED",
                "SNAPPY",
                "GZIP",
                "LZ4",
                "ZSTD",
                "LZMA2",
            ):
                sample.tree("PLAIN", BASIC, compressor)
        case "float-ts2diff":
            sample.tree("TS_2DIFF", FLOATS)
        case "float-ts2diff-signs":
            sample.tree("TS_2DIFF", [TSDataType.DOUBLE], cell=either_sign)
        case "scattered-nulls":
            sample.table(BASIC, scattered_nulls)
        case "null-page":
            sample.table(BASIC, null_page(1))
        case "null-last-page":
            sample.table(BASIC, null_page(ROWS // PAGE_ROWS))
        case "long-strings":
            sample.table([TSDataType.INT64, TSDataType.STRING], long_strings)
        case "null-tags":
            devices = [("north", "a.b"), (None, "c")]
            sample.table(EVERY_TYPE, scattered_nulls, devices)
        case "null-last-tag":
            sample.table(BASIC, draw, [("north", "a"), ("south", None)])
        case "time-column":
            sample.table(BASIC, draw, time_column="taken_at")
        case "properties":
            sample.table(BASIC, draw)
            sample.writer.add_tsfile_property("owner", b"\xff\x00plant 7")
            sample.writer.add_tsfile_property("empty", b"")
        case _:
            raise ValueError(f"no sample {name}")


def main(directory: str, *names: str) -> None:
    for name in names:
        random.seed(name)
        path = Path(directory, f"{name}.tsfile")
        sample = Sample(path)
        tsfile.set_tsfile_config(PAGE_LIMITS)
        fill(sample, name)
        sample.writer.close()
        emit("file", str(path))
        sample.written.emit()


if __name__ == "__main__":
    main(*sys.argv[1:])
