"""The rules that make the spellings of one identifier equal, as SQL. Each gives NULL for a blank."""

from collections.abc import Callable, Sequence

from cteflow_nb.ontology import phones
from cteflow_nb.ontology.dialects import Sql
from cteflow_nb.sql.columns import NUMBERS, Kind
from cteflow_nb.sql.names import literal

# With the spaces that do not break or show, which come with text pasted from a page or a spreadsheet.
_SPACES = " \t\n\r\x0b\x0c\xa0\u2007\u2009\u200b\u200e\u200f\u202f\u2060\u3000\ufeff"
LENGTHS = {"cpf": 11, "cnpj": 14}


def as_text(value: str, kind: Kind | None) -> str:
    """No number ends in `.0`, and no day in a time: pandas makes floats of whole numbers, and timestamps of dates."""
    text = f"CAST({value} AS text)"
    if kind is Kind.FLOAT:
        whole = f"WHEN abs({value}) < 1e18 AND {value} = trunc({value}) THEN CAST(CAST({value} AS bigint) AS text)"
        return f"CASE WHEN {value} = 'NaN' THEN NULL {whole} ELSE {text} END"
    if kind is Kind.NUMERIC:
        short = rf"regexp_replace(regexp_replace({text}, '0+$', ''), '\.$', '')"
        return f"CASE WHEN strpos({text}, '.') > 0 THEN {short} ELSE nullif({text}, 'NaN') END"
    if kind is Kind.TIMESTAMP:
        return f"regexp_replace({text}, ' 00:00:00$', '')"
    return f'{text} COLLATE "C"'


def is_filled(sql: Sql, text: str) -> str:
    return sql.finds(text, f"[^{_SPACES}]")


def _trimmed(text: str) -> str:
    return f"regexp_replace({text}, '^[{_SPACES}]+|[{_SPACES}]+$', '', 'g')"  # DuckDB's trim takes five times as long


def _digits(text: str) -> str:
    return f"regexp_replace({text}, '[^0-9]+', '', 'g')"


def _cnpj(sql: Sql, text: str) -> str:
    """A CNPJ issued since July 2026 may have letters, without which two companies would be one."""
    kept = f"upper(regexp_replace({text}, '[^0-9A-Za-z]+', '', 'g'))"
    form = r"^\s*x{2}\.?x{3}\.?x{3}/?x{4}-?[0-9]{2}\s*$".replace("x", "[0-9A-Za-z]")
    return f"CASE WHEN {sql.finds(text, form)} THEN {kept} ELSE {_digits(text)} END"


def _lower(sql: Sql, text: str) -> str:
    return f"lower({sql.composed(_trimmed(text))})"


_IN_SQL: dict[str, Callable[[Sql, str], str]] = {
    "cpf": lambda _, text: _digits(text),
    "cnpj": _cnpj,
    "email": lambda sql, text: rf"regexp_replace({_lower(sql, text)}, '^([^+@]+)\+[^@]*@', '\1@')",
    "digits": lambda _, text: _digits(text),
    "alnum": lambda sql, text: f"regexp_replace(lower({sql.composed(text)}), {literal(sql.not_alnum + '+')}, '', 'g')",
    "upper": lambda sql, text: f"upper({sql.composed(_trimmed(text))})",
    "title": lambda sql, text: sql.title(sql.composed(_trimmed(text))),
    "text": _lower,
    "verbatim": lambda _, text: _trimmed(text),
}
RULES = (*_IN_SQL, "phone")


def normalized(sql: Sql, rule: str, value: str, kind: Kind | None = Kind.TEXT) -> str:
    """For any rule but `phone`."""
    text = as_text(value, kind)
    key = f"nullif({text if rule == 'verbatim' and kind in NUMBERS else _IN_SQL[rule](sql, text)}, '')"
    if kind in NUMBERS and rule in LENGTHS:  # a column of numbers has lost their leading zeros
        key = f"lpad({key}, CAST(greatest(length({key}), {LENGTHS[rule]}) AS integer), '0')"
    return f'({key}) COLLATE "C"'


def padded(rule: str, number: str) -> str:
    return number.zfill(LENGTHS.get(rule, 0)) if number.isdigit() else number


def keys_of(sql: Sql, rule: str, values: Sequence[str], region: str) -> list[str]:
    """What a few values become by a rule, without the blanks."""
    if rule == "phone":
        return [key for value in values if (key := phones.e164(value, region))]
    given = "(SELECT unnest(CAST($1 AS text[])) AS value) AS given"
    rows = sql.session.execute(f"SELECT {normalized(sql, rule, 'value')} FROM {given}", list(values)) if values else []
    return [key for (key,) in rows if key]
