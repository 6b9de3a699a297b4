"""Prints the contents of files as the lines that contents_test.go describes."""

import struct
from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from tsfile import TSDataType

Value = bool | int | float | str | bytes | date

FORMATS = {
    "BOOLEAN": ">?",
    "INT32": ">i",
    "INT64": ">q",
    "TIMESTAMP": ">q",
    "FLOAT": ">f",
    "DOUBLE": ">d",
}


def emit(*fields: str) -> None:
    print(*fields, sep="\t", flush=True)


def table_device(table: str, tags: Sequence[str | None]) -> str:
    segments = [table, *tags]
    while segments[-1] is None:
        segments.pop()
    return ".".join("\\N" if s is None else s.replace(".", "\\.") for s in segments)


def to_bytes(kind: TSDataType, value: Value) -> bytes:
    if isinstance(value, date):
        return struct.pack(">i", value.year * 10_000 + value.month * 100 + value.day)
    if isinstance(value, str):
        value = value.encode()
    if isinstance(value, bytes):
        return struct.pack(">i", len(value)) + value
    return struct.pack(FORMATS[kind.name], value)


class Points:
    """Collects the points of one file."""

    def __init__(self) -> None:
        self.series: dict[tuple[str, str, str], list[str]] = defaultdict(list)

    def add(
        self, device: str, name: str, kind: TSDataType, time: int, value: Value
    ) -> None:
        point = f"{time}:{to_bytes(kind, value).hex()}"
        self.series[device, name, kind.name].append(point)

    def add_row(self, device: str, time: int) -> None:
        self.series[device, "", "VECTOR"].append(f"{time}:")

    def emit(self) -> None:
        for key, points in self.series.items():
            emit("series", *key, " ".join(points))
