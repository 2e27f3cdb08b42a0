"""The options of the CSV reader, under DuckDB's names. Each may be given as text, as a form gives it."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from cteflow_nb.errors import FlowError, check_characters, listing, nearest


def _text(value: object) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise ValueError("text")
    return check_characters(value)


def _texts(value: object) -> tuple[str, ...]:
    return tuple(map(_text, value if isinstance(value, list | tuple) else [value]))


def _character(value: object) -> str:
    text = "\t" if _text(value) in ("\\t", "tab") else _text(value).strip(" ") or " "
    if len(text) != 1 or text in "\r\n" or text.isalnum():
        raise ValueError('one character, such as ";" or "\\t"')
    return text


def _decimal_mark(value: object) -> str:
    if (mark := str(value).strip()) not in (".", ","):
        raise ValueError('"." or ","')
    return mark


def _count(value: object) -> int:
    if not (digits := str(value).strip()).isdecimal() or int(digits) >= 2**31:
        raise ValueError("a whole number, 0 or more")
    return int(digits)


def _truth(value: object) -> bool:
    # Not 0 or 1: header=0 means a header to pandas, and none to DuckDB.
    if (word := str(value).strip().lower()) not in ("true", "false"):
        raise ValueError("True or False")
    return word == "true"


def _types(value: object) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise ValueError('an SQL type for each of some columns, such as {"zip": "VARCHAR"}')
    known: dict[object, str] = {str: "VARCHAR", "str": "VARCHAR", int: "BIGINT", float: "DOUBLE"}
    return {_text(name): _text(known.get(kind, kind)) for name, kind in value.items()}


def _encoding(value: object) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(), _text(value).strip()).encoding
    except LookupError:
        raise ValueError('the name of an encoding, such as "cp1252" or "utf-16"') from None


def _format(value: object) -> str:
    if "%y" not in _text(value).lower():
        raise ValueError('a format with a year, such as "%d/%m/%Y" or "%m/%d/%Y %H:%M"')
    return _text(value).strip()


def _option(read: Callable[[object], object], default: object = None, *, also: str = "") -> Any:
    return field(default=default, metadata={"read": read, "also": also.split()})


@dataclass(frozen=True)
class Options:
    """None leaves the matter to what the file shows."""

    delim: str | None = _option(_character, also="sep delimiter")
    decimal_separator: str | None = _option(_decimal_mark, also="decimal")
    thousands: str | None = _option(_character)
    skip: int | None = _option(_count, also="skiprows")
    encoding: str = _option(_encoding, "utf-8")
    dateformat: str | None = _option(_format, also="date_format")
    timestampformat: str | None = _option(_format, also="timestamp_format")
    header: bool | None = _option(_truth)
    names: tuple[str, ...] = _option(_texts, (), also="column_names")
    types: Mapping[str, str] | None = _option(_types, also="dtype dtypes column_types columns")
    all_varchar: bool = _option(_truth, False)
    nullstr: tuple[str, ...] = _option(_texts, (), also="na_values")
    quote: str = _option(_character, '"', also="quotechar")
    escape: str | None = _option(_character, also="escapechar")
    comment: str | None = _option(_character)
    null_padding: bool = _option(_truth, False)
    ignore_errors: bool = _option(_truth, False)
    allow_quoted_nulls: bool = _option(_truth, False)
    max_line_size: int = _option(_count, 2_000_000)


def parsed(given: Mapping[str, object]) -> Options:
    known = {name: option for option in fields(Options) for name in (option.name, *option.metadata["also"])}
    values: dict[str, Any] = {}
    for name, value in given.items():
        if not (option := known.get(name)):
            names = [option.name for option in fields(Options)]
            raise FlowError(f'there is no option "{name}".{nearest(name, names)}\nThere are: {listing(names)}.')
        if option.name in values:
            raise FlowError(f"{option.name} is given twice, under two names. Leave one out.")
        try:
            values[option.name] = option.metadata["read"](value)
        except ValueError as error:
            raise FlowError(f"{name} must be {error}, not {value!r}.") from None
    if "columns" in given:
        values.setdefault("names", tuple(values["types"]))
    rival = {".": ",", ",": "."}.get(values.get("thousands", ""))
    if rival and values.setdefault("decimal_separator", rival) != rival:
        raise FlowError("thousands and decimal_separator must differ.")
    return Options(**values)
