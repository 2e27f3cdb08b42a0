"""The values that a variable can have: from text, to text, and to a literal of their type."""

import math
import re
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal

from cteflow_nb.errors import FlowError, check_characters
from cteflow_nb.sql.names import literal
from cteflow_nb.sql.times import Moment

Value = str | int | float | bool | date | datetime

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_TRUTHS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def _text(text: str) -> str:
    if "\0" in text:
        raise FlowError("the text holds a NUL character, which SQL cannot.")
    return check_characters(str(text))


def _integer(text: str) -> int:
    if not _NUMBER.fullmatch(text.strip()) or (exact := Decimal(text)) != int(exact):
        raise FlowError(f'"{text}" is not a whole number.')
    if not -(2**63) <= exact < 2**63:
        raise FlowError(f"{text} does not fit in a bigint. Use a text variable, and cast it.")
    return int(exact)


def _number(text: str) -> float:
    if not _NUMBER.fullmatch(text.strip()):
        raise FlowError(f'"{text}" is not a number. Write one such as 2.5 or -40.')
    if not math.isfinite(number := float(text)) or Decimal(repr(number)) != Decimal(text):
        raise FlowError(f"{text} has more digits than a number keeps. Use a text variable, and cast it.")
    return number + 0.0  # SQL has no -0


def _boolean(text: str) -> bool:
    if (truth := _TRUTHS.get(text.strip().lower())) is None:
        raise FlowError(f'"{text}" is neither true nor false.')
    return truth


def _date(text: str) -> date:
    moment = Moment.read(text).value
    if moment.time() != time():
        raise FlowError(f'"{text}" has a time of day. Leave it out, or use a timestamp variable.')
    return moment.date()


TYPES: dict[str, Callable[[str], Value]] = {
    "text": _text,
    "integer": _integer,
    "number": _number,
    "boolean": _boolean,
    "date": _date,
    "timestamp": lambda text: Moment.read(text).value,
}
"""What reads the text of each type."""


def spelled(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def typed_literal(value: Value, zone: str) -> str:
    """A negative number is in brackets: after a minus sign it would start a comment, and a cast would bind first."""
    if isinstance(value, str):
        return literal(value)
    if isinstance(value, datetime):
        return f"TIMESTAMPTZ '{Moment(value, whole_day=False).aware(zone)}'"
    if isinstance(value, date):
        return f"DATE '{value}'"
    return f"({value})" if value < 0 else str(value).upper()
