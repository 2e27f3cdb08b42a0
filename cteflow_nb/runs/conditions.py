"""Whether a step's or a container's conditions are met."""

import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime, time
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from cteflow_nb.compiler import variables
from cteflow_nb.engines.jobs import Cancelled
from cteflow_nb.errors import FlowError, listing
from cteflow_nb.graph.document import Document
from cteflow_nb.graph.handling import TESTS, WEEKDAYS, Condition
from cteflow_nb.sql.placeholders import PLACEHOLDER, fill_text
from cteflow_nb.sql.times import Moment
from cteflow_nb.sql.values import TYPES

_SIGNS = dict(
    zip(TESTS["variable"], (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge), strict=True)
)
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def filled(text: str, document: Document) -> str:
    """A name with a placeholder left in it would be missing, and nobody would be told."""
    for name in PLACEHOLDER.findall(text):
        if name not in document.variables:
            raise FlowError(variables.unknown(name, document.variables))
    return fill_text(text, {name: variable.value for name, variable in document.variables.items()})


def unmet(
    conditions: Iterable[Condition], document: Document, folder: Path, of_table: Callable[[Condition], bool]
) -> str | None:
    """The first that is not met, in words. Those after it are not looked at."""
    for typed in conditions:
        try:
            texts = {key: filled(getattr(typed, key), document) for key in ("name", "schema", "value")}
            condition = replace(typed, **texts)
            if not _is_met(condition, document, folder, of_table):
                return str(condition)
        except Cancelled:
            raise
        except FlowError as error:
            raise FlowError(f'the condition "{typed}" cannot be tested: {error}', details=error.details) from None
    return None


def _is_met(condition: Condition, document: Document, folder: Path, of_table: Callable[[Condition], bool]) -> bool:
    if condition.on not in TESTS:
        raise FlowError(f"a condition is on one of: {listing(TESTS)}.")
    if condition.test not in TESTS[condition.on]:
        raise FlowError(f"the tests of a {condition.on} are: {listing(TESTS[condition.on])}.")
    if condition.on == "time":
        return _of_time(condition, datetime.now(ZoneInfo(document.timezone)), document.timezone)
    if not condition.name.strip():
        raise FlowError(f"it names no {condition.on}.")
    if condition.on == "file":
        try:
            return (folder / Path(condition.name).expanduser()).exists() == (condition.test == "exists")
        except (OSError, RuntimeError) as error:
            raise FlowError(f"{getattr(error, 'strerror', error)}.") from None
    return of_table(condition) if condition.on == "table" else _of_variable(condition, document)


def _of_variable(condition: Condition, document: Document) -> bool:
    if (variable := document.variables.get(condition.name.strip())) is None:
        raise FlowError(variables.unknown(condition.name, document.variables))
    sides: list[Any] = [variable.value, TYPES[variable.type](condition.value)]
    if variable.type == "timestamp":
        sides = [Moment(side, whole_day=False).aware(document.timezone) for side in sides]
    return bool(_SIGNS[condition.test](*sides))


def _of_time(condition: Condition, now: datetime, zone: str) -> bool:
    """A moment is "after" from its start on, and "before" until then."""
    text = condition.value.strip().lower()
    if condition.test == "weekday":
        days = re.split(r"[\s,]+", text)
        if any(day not in (*WEEKDAYS, *_DAYS) for day in days):
            raise FlowError(f"list some of the days {listing(WEEKDAYS)}.")
        return WEEKDAYS[now.weekday()] in {day[:3] for day in days}
    if clock := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", text):
        hour, minute, second = map(int, clock.groups("0"))
        return (now.time() >= time(hour, minute, second)) == (condition.test == "after")
    return (now >= Moment.read(text).aware(zone)) == (condition.test == "after")
