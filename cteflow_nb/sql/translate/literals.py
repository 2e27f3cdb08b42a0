"""Literals, read here by PostgreSQL's rules so that DuckDB's looser ones never apply."""

import json
import re
from dataclasses import replace
from decimal import Decimal

from cteflow_nb.sql.columns import NUMBERS, Kind
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.terms import Rank, Term, Type, refuse, string

TRUE = ("t", "tr", "tru", "true", "y", "ye", "yes", "on", "1")
FALSE = ("f", "fa", "fal", "fals", "false", "n", "no", "of", "off", "0")
CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d{1,6})?)?"
LOCAL = rf"\d\d\d\d-\d\d?-\d\d?(?:[ T]{CLOCK})?|-?infinity"
OFFSET = r" ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)"
_HOUR = 3_600_000_000
_UNITS = {
    "microseconds? us usecs?": (0, 0, 1),
    "milliseconds? ms msecs?": (0, 0, 1000),
    "seconds? s secs?": (0, 0, 1_000_000),
    "minutes? m mins?": (0, 0, 60_000_000),
    "hours? h hrs?": (0, 0, _HOUR),
    "days? d": (0, 1, 0),
    "weeks? w": (0, 7, 0),
    "months? mons?": (1, 0, 0),
    "years? y yrs?": (12, 0, 0),
}


def number(text: str) -> Term:
    value, rank = Decimal(text), Rank.SIGN if text.startswith("-") else Rank.ATOM
    if re.fullmatch(r"-?\d{1,19}", text) and -(2**63) <= value < 2**63:
        known = t.INTEGER if -(2**31) <= value < 2**31 else t.BIGINT
        return Term(text, known, rank, text)
    if abs(value.adjusted()) > 308:
        raise refuse(f"the number {text}")
    plain = f"{value:f}"
    before, _, after = plain.lstrip("-").partition(".")
    if len(before + after) > 38 or len(after) > 20:
        return Term(f"{value:e}", t.NEAREST, rank, plain)
    exact = t.decimal(len(before), len(after))
    return Term(plain, exact, rank, plain) if after else Term(f"'{plain}'::{exact.carrier}", exact, value=plain)


def span(text: str) -> tuple[int, int, int]:
    """The months, days and microseconds of an interval."""
    words = text.strip().lower()
    parts = re.findall(rf"([-+]?)(?:({CLOCK})|(\d+\.?\d*) *([a-z]*)) *", words)
    months = days = micros = Decimal(0)
    if not re.fullmatch(rf"(?:[-+]?\d+(?:\.\d+)? *[a-z]+ *)*(?:[-+]?{CLOCK})?|-?\d+", words) or not parts:
        raise refuse(f"the interval {string(text).sql}")
    for sign, clock, count, unit in parts:
        if clock:
            fields = zip(clock.split(":"), (_HOUR, 60_000_000, 1_000_000), strict=False)
            micros += sum(Decimal(sign + digits) * size for digits, size in fields)
            continue
        sizes = [size for names, size in _UNITS.items() if re.fullmatch(names.replace(" ", "|"), unit or "s")]
        amount = Decimal(sign + count)
        if not sizes or amount * sizes[0][0] % 1:
            raise refuse(f"the interval {string(text).sql}")
        months += amount * sizes[0][0]
        days += int(amount * sizes[0][1])
        micros += amount * sizes[0][1] % 1 * 24 * _HOUR + amount * sizes[0][2]
    return int(months), int(days), round(micros)


def interval(months: int, days: int, micros: int) -> Term:
    clock = next((micros // size, unit) for size, unit in ((_HOUR, "hours"), (10**6, "seconds"), (1, "microseconds"))
                 if not micros % size)  # fmt: skip
    text = " ".join(f"{count} {unit}" for count, unit in ((months, "months"), (days, "days"), clock) if count)
    return _typed(text or "0 seconds", t.INTERVAL)


def elements(text: str) -> list[Term]:
    one = r'\s*(?:"((?:[^"\\]|\\.)*)"|([^\s{},"\\](?:[^{},"\\]*[^\s{},"\\])?))\s*'
    if not re.fullmatch(rf"\{{(?:{one}(?:,{one})*)?\}}", text):
        raise refuse(f"the array {string(text).sql}")
    found = re.findall(one, text[1:-1])
    return [t.NULL if bare.lower() == "null" else string(bare or re.sub(r"\\(.)", r"\1", kept)) for kept, bare in found]


def _typed(text: str, target: Type) -> Term:
    return Term(f"{target.carrier} {string(text).sql}", target, value=text)


def read(text: str, target: Type) -> Term:
    """A string as a value of the target's kind. A number keeps the type that its own digits give it."""
    word, kind = text.strip(), target.kind
    if kind == Kind.TEXT:
        return string(text, t.TEXT)
    if kind in NUMBERS:
        digits = r"[-+]?[0-9]+" if kind == Kind.INTEGER else r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,4})?"
        if re.fullmatch(digits, word):
            return number(word.lstrip("+"))
        if kind != Kind.INTEGER and re.fullmatch(r"nan|[-+]?inf(inity)?", word.lower()):
            return string(word).to(replace(t.DOUBLE, kind=kind))
    if kind == Kind.BOOLEAN and word.lower() in TRUE + FALSE:
        return Term("TRUE" if word.lower() in TRUE else "FALSE", target)
    if kind in (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT) and (match := re.fullmatch(rf"({LOCAL})({OFFSET})?", word)):
        if kind != Kind.INSTANT or not match[2]:
            return _typed(re.split("[ T]", match[1])[0] if kind == Kind.DATE else match[1], target)
        if ":" in match[1]:
            return _typed(match[1] + ":00" * (match[1].count(":") == 1) + match[2].strip().replace("UTC", "Z"), target)
    if kind in (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT) and word == "epoch":
        return read("1970-01-01 00:00:00+00", target)
    if kind == Kind.TIME and re.fullmatch(CLOCK, word):
        return _typed(word, target)
    if kind == Kind.INTERVAL:
        parts = span(text)
        plain = re.fullmatch(r"(-?\d+ (year|month|week|day|hour|minute|second)s?( |$))+", word)
        return _typed(word, target) if plain else interval(*parts)
    if kind == Kind.UUID and re.fullmatch(r"[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}", text):
        return _typed(text, target)
    if kind == Kind.JSON:
        try:
            # PostgreSQL finds the last of a repeated key, and DuckDB the first.
            keys: list[list[tuple[str, object]]] = []
            json.loads(text, object_pairs_hook=keys.append, parse_constant=int)
            if all(len(dict(pairs)) == len(pairs) for pairs in keys):
                return string(text).to(target)
        except ValueError:
            pass
    if target.carrier.startswith("ENUM"):
        return string(text).to(target)
    raise refuse(f"{string(text).sql} as a value of type {target}")
