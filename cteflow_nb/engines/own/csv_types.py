"""The types of a CSV file's columns. A column gets a type only if all its values have it, in one reading."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import duckdb
import pyarrow as pa

from cteflow_nb.engines.own.csv_layout import shown
from cteflow_nb.engines.own.csv_options import Options
from cteflow_nb.errors import FlowError, listing, nearest
from cteflow_nb.sql.names import literal, matches

_SPACES = " \u00a0\u202f"
_RIVAL = {".": ",", ",": "."}
_NOT_FINITE = r"(?i:[-+]?(nan|inf|infinity))"
_NUMERAL = rf"[-+]?[.,]?\d[\d.,{_SPACES}]*([eE][-+]?\d+)?"
_CODE = r"[-+]?0\d.*|\+\d[\d ]{7,}"  # a leading zero, or a telephone number
_MISSING = r"(?i)#?n/?a|null|none|nil|nan|\\N|[-?.]+"

_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?"
_ZONE = r" ?(Z|UTC|[-+]\d\d(:?\d\d)?)"
_ISO = r"\d{4}-\d\d?-\d\d?"
_CLOCKS = (" %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p", "T%H:%M:%S")
# Each look of a date, and its readings.
_DATES = {
    **{rf"\d\d?\{m}\d\d?\{m}\d{{4}}": (f"%d{m}%m{m}%Y", f"%m{m}%d{m}%Y") for m in "/.-"},
    **{rf"\d{{4}}\{m}\d\d?\{m}\d\d?": (f"%Y{m}%m{m}%d",) for m in "/."},
    **{rf"\d\d?{m}[A-Za-z]{{3,9}}{m}\d{{4}}": (f"%d{m}%b{m}%Y", f"%d{m}%B{m}%Y") for m in " -"},
    r"[A-Za-z]{3,9} \d\d?, \d{4}": ("%b %d, %Y", "%B %d, %Y"),
}
_SHORT_YEAR = r"\d\d?/\d\d?/\d\d|\d\d[.-]\d\d[.-]\d\d|\d\d?-[A-Za-z]{3}-\d\d"
_THEN_CLOCK = r"([ T,]+\d\d?:.*)?"
_DATED = f"({'|'.join((_ISO, *_DATES, _SHORT_YEAR))}){_THEN_CLOCK}"


class _Unclear(Exception):
    """A column looks typed, and cannot be read in just one way. The message says what to pass."""


def typed(
    connection: duckdb.DuckDBPyConnection, sources: Mapping[str, str], delim: str, options: Options, notes: list[str]
) -> pa.Table:
    """The table `raw`, with a name and a type for each of the `sources`. What to warn of is added to `notes`."""
    wanted = {_known(name, sources): kind for name, kind in (options.types or {}).items()}
    columns = [_Column(connection, name, source, options, notes) for name, source in sources.items()]
    marks = {column.decimal_mark for column in columns if column.decimal_mark}
    # A file that parts its fields with commas has decimal points, unless one of its columns shows otherwise.
    file_mark = marks.pop() if len(marks) == 1 else "." if delim == "," and not marks else None
    arrays = [column.array(wanted.get(column.name), file_mark) for column in columns]
    if (options.dateformat or options.timestampformat) and not any(column.has_format for column in columns):
        notes.append(f"no column is all in the format {options.dateformat or options.timestampformat!r}. Check it.")
    return pa.table(arrays, list(sources))


def _known(name: str, names: Iterable[str]) -> str:
    if found := matches(name, names):
        return found[0]
    raise FlowError(f'types: there is no column "{name}".{nearest(name, names)}\nThe file has: {listing(names)}.')


def _advice(odd: str) -> str:
    header = " If that row is the header, pass skip." if odd.endswith(" in row 1") else ""
    return f"If it stands for no value, pass it as nullstr.{header}"


def _number(decimal: str, thousands: str = "") -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}(({'|'.join(map(re.escape, thousands))})\d{{3}})+)" if thousands else r"\d+"
    whole = whole.replace("\\ ", " ")
    return rf"[-+]?({whole}(\{decimal}\d+)?|\{decimal}\d+)([eE][-+]?\d+)?|{_NOT_FINITE}"


class _Column:
    """One column, in a table of its own: `given` as in the file, and `value` trimmed. Readings are SQL over those."""

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, name: str, source: str, options: Options, notes: list[str]
    ) -> None:
        self.name, self._table = name, f"of_{source}"
        self._connection, self._options, self._notes = connection, options, notes
        if options.nullstr:
            markers = ", ".join(literal(text.strip()) for text in options.nullstr)
            source = f"if(trim({source}) IN ({markers}), NULL, {source})"
        value = f"nullif(replace(trim({source}, '{_SPACES}\t'), '\u2212', '-'), '')"
        connection.execute(f"CREATE TABLE {self._table} AS SELECT {source} AS given, {value} AS value FROM raw")
        self.has_format = False
        numeral = _NUMERAL + (f"|{_number('.', options.thousands)}" if options.thousands else "")
        self._numeral = f"{numeral}|{_NOT_FINITE}"
        counts = (f"count(*) FILTER ({self._is(form)})" for form in (numeral, _DATED, _MISSING))
        self._filled, self._numerals, self._dates, self._missing = self._ask("count(value)", *counts)
        self.decimal_mark = self._own_mark() if self._numerals else None
        """The mark that its values show to be decimal."""

    def array(self, wanted: str | None, file_mark: str | None) -> Any:
        values = "given"
        try:
            if wanted is not None:
                values = self._cast(wanted, file_mark)
            elif not self._options.all_varchar:
                values = self._guess(file_mark)
        except _Unclear as reason:
            keep = f"types={{{self.name!r}: 'VARCHAR'}}"
            self._notes.append(f'column "{self.name}" is read as text: {reason} If it is text, pass {keep}.')
        return self._connection.sql(f"SELECT {values} FROM {self._table}").to_arrow_table().column(0)

    def _ask(self, *aggregates: str) -> tuple[Any, ...]:
        return self._connection.execute(f"SELECT {', '.join(aggregates)} FROM {self._table}").fetchall()[0]

    def _is(self, form: str) -> str:
        return f"regexp_full_match(value, {literal(form)})"

    def _first(self, condition: str) -> str | None:
        """The first value that meets a condition, in words."""
        query = f"SELECT given, rowid FROM {self._table} WHERE value IS NOT NULL AND ({condition}) LIMIT 1"
        for value, at in self._connection.execute(query).fetchall():
            return f"{shown(value)} in row {self._ask(f'count(*) FILTER (rowid <= {at})')[0]:,}"
        return None

    def _all(self, form: str) -> bool:
        return not self._first(f"NOT {self._is(form)}")

    def _cast(self, spelled: str, file_mark: str | None) -> str:
        try:
            kind = self._connection.sqltype(spelled)
        except duckdb.Error:
            raise FlowError(f'types: "{spelled}" is no type. Try VARCHAR, BIGINT, DOUBLE or DECIMAL(18,2).') from None
        if kind.id == "varchar":
            return "given"
        value, is_whole = "value", kind.id.endswith(("int", "integer"))
        try:
            if self._filled and (is_whole or kind.id in ("float", "double", "decimal")):
                value = self._digits(file_mark)
            elif self._filled and kind.id.startswith(("date", "timestamp")):
                value = self._formatted() or self._date()
        except _Unclear as reason:
            raise FlowError(f'column "{self.name}" cannot be {kind}: {reason}') from None
        if self._filled and kind.id.startswith("timestamp"):
            zoned = self._ask(f"any_value(typeof({value}))")[0].endswith("ZONE")
            if zoned != kind.id.endswith("zone"):  # the cast would go by UTC, and not by the flow's zone
                has = "a zone" if zoned else "no zone"
                raise FlowError(f'column "{self.name}" cannot be {kind}: its times have {has}. Cast it in a step.')
        cast = f"TRY_CAST({value} AS {kind})"
        rounded = f" OR {cast} <> TRY_CAST({value} AS DOUBLE)" if is_whole else ""
        if odd := self._first(f"{cast} IS NULL{rounded}"):
            raise FlowError(f'column "{self.name}" cannot be {kind}: it has {odd}. Pass another type, or nullstr.')
        # Arrow has no integer of 128 bits.
        return f"CAST({cast} AS DECIMAL(38, 0))" if kind.id.endswith("hugeint") else cast

    def _guess(self, file_mark: str | None) -> str:
        if not self._filled:
            return "given"
        if formatted := self._formatted():
            return formatted
        most = max((self._filled - self._missing) / 2, 1)
        if self._dates >= most:
            return self._date()
        if self._numerals >= most:
            return "given" if self._first(self._is(_CODE)) else self._exact(self._digits(file_mark))
        if self._all("(?i)true|false"):
            return "CAST(value AS BOOLEAN)"
        if self._all(r"([01]?\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?"):
            return "CAST(value AS TIME)"
        return "given"

    def _own_mark(self) -> str | None:
        fitting = [mark for mark in ".," if self._all(_number(mark, _RIVAL[mark] + _SPACES))]
        return fitting[0] if len(fitting) == 1 and self._first(f"contains(value, '{fitting[0]}')") else None

    def _digits(self, file_mark: str | None) -> str:
        """The numbers as text, with a decimal point and no other mark."""
        if odd := self._first(f"NOT {self._is(self._numeral)}"):
            raise _Unclear(f"{odd} is not a number. {_advice(odd)}")
        mark, thousands = self._options.decimal_separator or self.decimal_mark, self._options.thousands or ""
        if mark and mark == self.decimal_mark and not thousands:
            thousands = _RIVAL[mark] + _SPACES
        thousands = _SPACES if thousands == " " else thousands
        unsure = "false" if mark or file_mark else self._is(".*[.,].*")
        mark = mark or file_mark or "."
        if odd := self._first(f"{unsure} OR NOT {self._is(_number(mark, thousands))}"):
            raise _Unclear(
                f"the marks of {odd} could be read in more than one way, or fit no number. "
                'Pass decimal_separator="." or ",", and thousands if digits are grouped.'
            )
        digits = "value"
        for old, new in (*((sign, "") for sign in thousands), (mark, ".")):
            digits = f"replace({digits}, {literal(old)}, '{new}')"
        return digits

    def _exact(self, digits: str) -> str:
        """The numbers in a type that keeps every digit. Integers that are too long for one are ids, so text."""
        if not self._first(rf"NOT regexp_full_match({digits}, '[-+]?\d+')"):
            too_long = self._first(f"TRY_CAST({digits} AS BIGINT) IS NULL")
            return "given" if too_long else f"CAST({digits} AS BIGINT)"
        double = f"CAST({digits} AS DOUBLE)"
        figures = r"trim(regexp_replace({}, '[eE].*|\D', '', 'g'), '0')"
        given, kept = figures.format(digits), figures.format(f"CAST({double} AS VARCHAR)")
        odd = self._first(f"{self._is('.{16,}|.*[eE].*')} AND {given} <> {kept}")
        if not odd:
            return double
        whole, scale, plain = self._ask(
            f"max(length(ltrim(split_part({digits}, '.', 1), '+-0')))",
            f"max(length(split_part({digits}, '.', 2)))",
            f"bool_and(regexp_full_match({digits}, '[-+0-9.]+'))",
        )
        if plain and whole + scale <= 38:
            return f"CAST({digits} AS DECIMAL(38, {scale}))"
        raise _Unclear(f"no type holds {odd} exactly. To round it, pass types={{{self.name!r}: 'DOUBLE'}}.")

    def _parsed(self, form: str) -> str | None:
        """The values in a format, each with or without a time of day after it; None unless all are."""
        return next((value for value in self._readings(form) if not self._misfit(value)), None)

    def _readings(self, form: str) -> list[str]:
        bare = f"try_strptime(value, {literal(form)})"
        if re.search(r"%-?[HIXTc]", form):
            return [bare]
        forms = ", ".join(literal(form + clock) for clock in ("", *_CLOCKS))
        return [f"CAST({bare} AS DATE)", f"try_strptime(value, [{forms}])"]

    def _misfit(self, value: str) -> str | None:
        return self._first(f"{value} IS NULL OR year({value}) < 100")  # %Y reads 24 as the year 24

    def _formatted(self) -> str | None:
        forms = filter(None, (self._options.dateformat, self._options.timestampformat))
        value = next(filter(None, map(self._parsed, forms)), None)
        self.has_format = value is not None
        return value

    def _date(self) -> str:
        if odd := self._first(f"NOT {self._is(_DATED)}"):
            raise _Unclear(f"{odd} is not a date. {_advice(odd)} Or pass dateformat.")
        if self._all(_ISO + _THEN_CLOCK):
            return self._iso()
        if form := self._options.dateformat or self._options.timestampformat:
            odd = self._misfit(self._readings(form)[-1])
            raise _Unclear(f"{odd} is not in the format {form!r}. Pass another dateformat, or correct the value.")
        forms = next((forms for look, forms in _DATES.items() if self._all(look + _THEN_CLOCK)), ())
        readings = [value for form in forms if (value := self._parsed(form))]
        if len(readings) == 2 and (odd := self._first(" <> ".join(readings))):
            raise _Unclear(f'{odd} may have the day or the month first. Pass dateformat="{forms[0]}" or "{forms[1]}".')
        if not readings:
            raise _Unclear(
                f"its dates, such as {self._first('true')}, are not all valid in one format with a year of four digits."
                ' Pass dateformat, such as "%d/%m/%y".'
            )
        return readings[0]

    def _iso(self) -> str:
        zoned = f"{_ISO}[ T]{_CLOCK}{_ZONE}"
        kinds = {"DATE": _ISO, "TIMESTAMP": f"{_ISO}([ T]{_CLOCK})?", "TIMESTAMPTZ": zoned}
        kind = next((kind for kind, form in kinds.items() if self._all(form)), None)
        if kind is None:
            if twelve_hours := self._parsed("%Y-%m-%d"):
                return twelve_hours
            odd = self._first(f"NOT {self._is(zoned if self._first(self._is(zoned)) else kinds['TIMESTAMP'])}")
            raise _Unclear(f"{odd} differs from the others in its time or zone. Pass timestampformat, or correct it.")
        # DuckDB wants seconds before a zone, and no space.
        text = r"regexp_replace(value, '([ T]\d+:\d\d) ?([-+ZU])', '\1:00\2')"
        text = rf"regexp_replace({text}, ' ([-+Z])', '\1')"
        value = f"TRY_CAST({text if kind == 'TIMESTAMPTZ' else 'value'} AS {kind})"
        if odd := self._first(f"{value} IS NULL"):
            raise _Unclear(f"{odd} is not a valid date. If it stands for no value, pass it as nullstr.")
        if kind != "DATE" and (odd := self._first(self._is(r".*\.\d{6}0*[1-9].*"))):
            keep = f"types={{{self.name!r}: 'VARCHAR'}}"
            self._notes.append(f'column "{self.name}" is cut to microseconds, as {odd} is. {keep} keeps the text.')
        return value
