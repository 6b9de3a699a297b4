"""Prints the contents of each file named on standard input, by queries."""

import multiprocessing
import sys

from tsfile import ColumnCategory, TableSchema, TsFileReader

from records import Points, emit, table_device

MIN_TIME, MAX_TIME = -(2**63), 2**63 - 1


def read_table(reader: TsFileReader, schema: TableSchema, points: Points) -> None:
    table = schema.get_table_name()
    columns = schema.get_columns()
    described = (
        f"{c.get_column_name()}:{c.get_data_type().name}:{c.get_category().name}"
        for c in columns
    )
    emit("table", table, " ".join(described))

    tags = [c.get_column_name() for c in schema.get_tag_columns()]
    fields = {
        c.get_column_name(): c.get_data_type()
        for c in columns
        if c.get_category() == ColumnCategory.FIELD
    }
    with reader.query_table(table, [*tags, *fields]) as rows:
        while rows.next():
            time = rows.get_value_by_index(1)
            device = table_device(table, [rows.get_value_by_name(t) for t in tags])
            for name, kind in fields.items():
                if (value := rows.get_value_by_name(name)) is not None:
                    points.add(device, name, kind, time, value)


def read_trees(reader: TsFileReader, points: Points) -> None:
    for segments, group in reader.get_timeseries_metadata().items():
        if not f"{segments[0]}.".startswith("root."):
            continue
        device = ".".join(segments)
        for series in group.timeseries:
            name = series.measurement_name
            with reader.query_timeseries(device, [name], MIN_TIME, MAX_TIME) as rows:
                while rows.next():
                    if (value := rows.get_value_by_index(2)) is not None:
                        time = rows.get_value_by_index(1)
                        points.add(device, name, series.data_type, time, value)


def read(path: str) -> None:
    points = Points()
    try:
        with TsFileReader(path) as reader:
            for key, value in reader.get_tsfile_properties().items():
                emit("property", key, repr(value))
            for name, schema in reader.get_all_table_schemas().items():
                if not f"{name}.".startswith("root."):
                    read_table(reader, schema, points)
            read_trees(reader, points)
    except Exception as error:  # noqa: BLE001 - any failure means "cannot read"
        emit("error", repr(error))
    else:
        points.emit()


def main() -> None:
    for path in sys.stdin.read().splitlines():
        emit("file", path)
        # The C++ library can crash on a file, which must not hide the files after it.
        child = multiprocessing.get_context("fork").Process(target=read, args=(path,))
        child.start()
        child.join()
        if child.exitcode != 0:
            emit("error", f"the reader ended with status {child.exitcode}")


if __name__ == "__main__":
    main()
