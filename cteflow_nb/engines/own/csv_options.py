"""The options of the CSV reader, under DuckDB's names. Each may be given as text, as a form gives it."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from cteflow_nb.errors import FlowError, check_characters, listing, nearest


@dataclass(frozen=True)
class Options:
    """None leaves the matter to what the file shows."""

    delim: str | None = None
    decimal_separator: str | None = None
    thousands: str | None = None
    skip: int | None = None
    encoding: str = "utf-8"
    dateformat: str | None = None
    timestampformat: str | None = None
    header: bool | None = None
    names: tuple[str, ...] = ()
    types: Mapping[str, str] = field(default_factory=dict)
    all_varchar: bool = False
    nullstr: tuple[str, ...] = ()
    quote: str = '"'
    escape: str | None = None
    comment: str | None = None
    null_padding: bool = False
    ignore_errors: bool = False
    strict_mode: bool = True
    allow_quoted_nulls: bool = False
    skip_empty_rows: bool | None = None
    max_line_size: int = 2_000_000


def _text(value: object) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise ValueError("text")
    return check_characters(value)


def _character(value: object) -> str:
    words = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";", "point": ".", "dot": "."}
    text = value.strip(" ") or " " if isinstance(value, str) else ""
    text = words.get(text.lower(), text)
    if len(text) != 1 or text in "\r\n\0" or text.isalnum():
        raise ValueError('one character, such as ";" or "\\t"')
    return check_characters(text)


def _decimal_mark(value: object) -> str:
    if str(value).strip().lower() not in (".", ",", "point", "dot", "comma"):
        raise ValueError('"." or ","')
    return _character(value)


def _count(value: object) -> int:
    if not isinstance(value, str | Integral) or not str(value).strip().isdecimal() or int(value) >= 2**31:
        raise ValueError("a whole number, 0 or more")
    return int(value)


def _truth(value: object) -> bool:
    # Not 0 or 1: header=0 means a header to pandas, and none to DuckDB.
    if (word := str(value).strip().lower()) not in ("true", "false"):
        raise ValueError("True or False")
    return word == "true"


def _texts(value: object) -> tuple[str, ...]:
    every = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str) for item in every):
        raise ValueError("text, or a list of texts")
    return tuple(map(_text, every))


def _types(value: object) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise ValueError('a type for each of some columns, such as {"zip": "VARCHAR"}')
    known: dict[object, str] = {str: "VARCHAR", int: "BIGINT", float: "DOUBLE", bool: "BOOLEAN", "str": "VARCHAR"}
    return {_text(name): _text(known.get(kind, kind)) for name, kind in value.items()}


def _encoding(value: object) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(), _text(value).strip()).encoding
    except LookupError:
        raise ValueError('the name of an encoding, such as "cp1252" or "utf-16"') from None


def _format(value: object) -> str:
    if not isinstance(value, str) or not ("%y" in value.lower() or "%c" in value or "%x" in value):
        raise ValueError('a format with a year, such as "%d/%m/%Y" or "%m/%d/%Y %H:%M"')
    return _text(value).strip()


_READERS: dict[str, Callable[[object], Any]] = {
    **dict.fromkeys(("delim", "thousands", "quote", "escape", "comment"), _character),
    "decimal_separator": _decimal_mark,
    **dict.fromkeys(("skip", "max_line_size"), _count),
    "encoding": _encoding,
    **dict.fromkeys(("dateformat", "timestampformat"), _format),
    **dict.fromkeys(("names", "nullstr"), _texts),
    **dict.fromkeys(("types", "columns"), _types),
    **dict.fromkeys(("header", "all_varchar", "null_padding", "ignore_errors", "strict_mode"), _truth),
    **dict.fromkeys(("allow_quoted_nulls", "skip_empty_rows"), _truth),
}
_ALIASES = {
    **dict.fromkeys(("sep", "delimiter", "separator"), "delim"),
    **dict.fromkeys(("dtype", "dtypes", "column_types"), "types"),
    "decimal": "decimal_separator",
    "skiprows": "skip",
    "date_format": "dateformat",
    "timestamp_format": "timestampformat",
    "column_names": "names",
    "na_values": "nullstr",
    "quotechar": "quote",
    "escapechar": "escape",
}


def parsed(given: Mapping[str, object]) -> Options:
    values: dict[str, Any] = {}
    for typed, value in given.items():
        name = _ALIASES.get(typed, typed)
        if name == "sample_size":  # every row is looked at
            continue
        if name not in _READERS:
            raise FlowError(f'there is no option "{typed}".{nearest(typed, _READERS)}\nThere are: {listing(_READERS)}.')
        if value is None or (isinstance(value, str) and not value):
            continue
        if name in values:
            raise FlowError(f"{typed} is another name for {name}, which is given twice. Leave one out.")
        try:
            values[name] = _READERS[name](value)
        except ValueError as error:
            raise FlowError(f"{typed} must be {error}, not {value!r}.") from None
    if columns := values.pop("columns", None):
        values.update(names=tuple(columns), types=columns)
    if rival := {".": ",", ",": "."}.get(values.get("thousands", "")):
        values.setdefault("decimal_separator", rival)
    options = Options(**values)
    if options.thousands and options.thousands == options.decimal_separator:
        raise FlowError("thousands and decimal_separator must differ.")
    if options.delim == options.quote:
        raise FlowError("delim and quote must differ.")
    return options
