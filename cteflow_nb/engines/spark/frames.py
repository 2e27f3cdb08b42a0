"""A registered table, in the types that Spark has."""

import pyarrow as pa
import pyarrow.compute as pc

_WIDER = {pa.uint8(): pa.int16(), pa.uint16(): pa.int32(), pa.uint32(): pa.int64(), pa.uint64(): pa.decimal128(20, 0)}
_WIDER |= {pa.null(): pa.string(), pa.float16(): pa.float32(), pa.date64(): pa.date32()}
_WIDER |= {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}


def for_spark(table: pa.Table, notes: list[str]) -> pa.Table:
    columns = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        kind = column.type
        if pa.types.is_time(kind):
            notes.append(f'Spark has no time of day, so column "{name}" is text.')
            column = column.cast(pa.string())
        elif pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
            target = pa.duration("us") if pa.types.is_duration(kind) else pa.timestamp("us", kind.tz and "UTC")
            cut = column.cast(target, safe=False)
            if kind.unit == "ns" and pc.any(pc.not_equal(cut.cast(kind), column)).as_py():
                notes.append(f'Spark keeps microseconds, so column "{name}" loses its nanoseconds.')
            column = cut
        columns.append(column.cast(_WIDER.get(kind, column.type)))
    return pa.table(columns, names=table.column_names)
