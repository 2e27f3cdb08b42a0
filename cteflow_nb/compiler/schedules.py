"""A flow's `schedule`: what it means, what is wrong with it, and the edits of it."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import islice

from cteflow_nb.errors import FlowError, Problem, Severity, check_characters, nearest
from cteflow_nb.graph.document import Document
from cteflow_nb.sql import times
from cteflow_nb.sql.cron import Cron

DEFAULTS = {"cron": "0 0 * * *", "timezone": "UTC"}
_NO_MAPPING = 'write it as schedule: {cron: "30 2 * * *", timezone: Europe/Berlin}.'


@dataclass(frozen=True)
class Outlook:
    words: str
    next_runs: tuple[datetime, ...]
    """In the schedule's zone."""


def outlook(cron: object, timezone: object, now: datetime | None = None, count: int = 5) -> Outlook:
    """A schedule in words, and its next runs. What is None or empty takes its default."""
    read = calendar(cron, timezone)
    runs = islice(read.runs(now or datetime.now(UTC)), count)
    return Outlook(read.words, tuple(run.astimezone(read.zone) for run in runs))


def calendar(cron: object, timezone: object) -> Cron:
    """The error has a problem for each of the two that is wrong, whose `part` is its key."""
    given = {"cron": cron, "timezone": timezone}
    texts, faults = {}, []
    for key, check in (("cron", Cron), ("timezone", times.zone)):
        text = DEFAULTS[key] if given[key] in (None, "") else given[key]
        try:
            if not isinstance(text, str):
                raise FlowError(f'it must be text, such as "{DEFAULTS[key]}", and this is {text!r}.')
            check(check_characters(text))
            texts[key] = text
        except FlowError as error:
            faults.append(_problem(str(error), key))
    if faults:
        raise FlowError(problems=faults)
    return Cron(texts["cron"], times.zone(texts["timezone"]))


def of(document: Document) -> Cron:
    """The flow's schedule, or the default if it has none."""
    if document.extra.get("schedule"):
        raise FlowError(problems=[_problem(_NO_MAPPING)])
    saved = document.schedule or {}
    for key in saved.keys() - DEFAULTS.keys():
        if meant := nearest(str(key), DEFAULTS.keys() - saved.keys()):  # else it would run at the default time
            raise FlowError(problems=[_problem(f'there is no key "{key}".{meant}')])
    return calendar(saved.get("cron"), saved.get("timezone"))


def problems(document: Document) -> list[Problem]:
    try:
        of(document)
    except FlowError as error:
        return list(error.problems)
    ignored = [key for key in document.schedule or () if key not in DEFAULTS]
    return [_problem(f'"{key}" has no effect. The keys are cron and timezone.', None, "warning") for key in ignored]


def put(document: Document, cron: object = None, timezone: object = None) -> Document:
    """Set the flow's schedule. What is None stays as it was, or takes its default. A bad one is refused."""
    saved = document.schedule or {}
    given = {key: value for key, value in (("cron", cron), ("timezone", timezone)) if value is not None}
    read = calendar(*(given.get(key, saved.get(key)) for key in DEFAULTS))
    return replace(clear(document), schedule={**saved, "cron": read.text, "timezone": read.zone.key})


def clear(document: Document) -> Document:
    extra = {key: value for key, value in document.extra.items() if key != "schedule"}
    return replace(document, schedule=None, extra=extra)


def _problem(message: str, key: str | None = None, severity: Severity = "error") -> Problem:
    return Problem(None, "schedule", message, severity, part=key, where=f"schedule, {key}" if key else "")
