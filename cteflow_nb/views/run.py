"""A run outside the designer: its steps as text or HTML, and a bar while it is waited for."""

from collections import Counter
from collections.abc import Callable

from cteflow_nb.runs.reports import SETTLED, GroupReport, Snapshot, StepReport
from cteflow_nb.views.markup import STILL, escape
from cteflow_nb.views.progress import PassingLine

MOST_STEPS = 60
_BAR_CELLS = 20
_HEADS = ("Step", "Status", "Rows", "Time", "")
_MARKS = {
    "done": ("✓", "var(--jp-success-color1, #388e3c)"),
    "failed": ("✗", "var(--jp-error-color1, #e5484d)"),
    "running": ("▸", "var(--jp-brand-color1, #2b87e3)"),
    "paused": ("‖", "var(--jp-warn-color1, #d97706)"),
    "cancelled": ("■", "inherit"),
    "waiting": ("○", "inherit"),
    "skipped": ("↷", "inherit"),
    "disabled": ("⊘", "inherit"),
}
_UNDER_WAY = ("running", "waiting")
_ENDINGS = {"paused": "pausing", "stopped": "stopping", "failed": "stopping after a failure"}


def as_text(snapshot: Snapshot, most: int = MOST_STEPS) -> str:
    rows, omitted = _rows(snapshot, most)
    table = [[_printable(cell) for cell in row[:4]] for row in rows]
    name, status, count, seconds = (max((len(row[at]) for row in table), default=0) for at in range(4))
    lines = [_printable(_heading(snapshot))]
    for cells, row in zip(table, rows, strict=True):
        start = f"  {cells[0]:{name}}  {cells[1]:{status}}  {cells[2]:>{count}}  {cells[3]:>{seconds}}  "
        lines.append((start + "\n      ".join(map(_printable, row[4].splitlines()))).rstrip())
    return "\n".join([*lines, *filter(None, [omitted]), *map(_printable, _other_error(snapshot).splitlines())])


def as_html(snapshot: Snapshot) -> str:
    def cell(content: str, column: int, tag: str = "td") -> str:
        style = "text-align:right" if column in (2, 3) else "text-align:left"
        return f'<{tag} style="{style};white-space:{"pre-wrap" if column == 4 else "nowrap"}">{content}</{tag}>'

    rows, omitted = _rows(snapshot, MOST_STEPS)
    body = ""
    for row in rows:
        mark, colour = _MARKS[row[1]]
        cells = list(map(escape, row))
        cells[1] = f'<span aria-hidden="true" style="color:{colour}">{mark}</span> {cells[1]}'
        body += f"<tr>{''.join(cell(content, column) for column, content in enumerate(cells))}</tr>"
    head = "".join(cell(name, column, "th") for column, name in enumerate(_HEADS))
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>" if rows else ""
    notes = filter(None, (omitted, _other_error(snapshot)))
    after = "".join(f'<p style="white-space:pre-wrap">{escape(note)}</p>' for note in notes)
    return f'<div class="{STILL}"><p>{escape(_heading(snapshot))}</p>{table}{after}</div>'


class Bar(PassingLine):
    """The thread that waits for a run calls `show` now and then, inside `with`."""

    def __init__(self, snapshot: Callable[[], Snapshot]) -> None:
        super().__init__(keep_end=False)
        self._snapshot = snapshot

    def text(self, *, timed: bool = True) -> str:
        now = self._snapshot()
        ended = sum(step.status in SETTLED for step in now.steps.values())
        loops = [group for group in now.groups.values() if group.status in _UNDER_WAY and group.current_pass]
        # A loop's steps start anew in each pass, and the bar must not go back with them.
        passed = sum(((one.current_pass - 1) * one.total + one.done) / one.passes - one.done for one in loops)
        full = min(int(_BAR_CELLS * (ended + passed) / max(len(now.steps), 1)), _BAR_CELLS)
        parts = [
            f"{'█' * full}{'░' * (_BAR_CELLS - full)} {ended:,} of {_count(len(now.steps), 'step')}",
            f"{now.seconds:.0f} s" if timed else "",
            _ENDINGS.get(now.stopping or ""),
            *(f"{group.id}: {_pass(group)}" for group in loops),
            ", ".join(step.id for step in now.steps.values() if step.status == "running"),
        ]
        return " · ".join(filter(None, parts))


def _heading(snapshot: Snapshot) -> str:
    kind = "Simulation" if snapshot.simulated else "Run" if snapshot.writes else "Run without writing"
    counts = Counter[str](step.status for step in snapshot.steps.values())
    others = "".join(f", {counts[status]:,} {status}" for status in _MARKS if counts[status] and status != "done")
    steps = f"{counts['done']:,} of {_count(len(snapshot.steps), 'step')} done{others}"
    status = _ENDINGS[snapshot.stopping] if snapshot.stopping and snapshot.status == "running" else snapshot.status
    return f"{kind} of {snapshot.flow}: {status}{', closed' * snapshot.closed}. {steps}, in {snapshot.seconds:.2f} s."


def _rows(snapshot: Snapshot, most: int) -> tuple[list[tuple[str, ...]], str]:
    """Of a long run, the steps that need attention, and then the first."""
    steps = list(snapshot.steps.values())
    urgent = sorted(steps, key=lambda step: step.status not in ("failed", "paused", "running"))
    shown = {step.id for step in urgent[:most]}
    rows = [_step_row(step) for step in steps if step.id in shown] + list(map(_group_row, snapshot.groups.values()))
    more = len(steps) - len(shown)
    return rows, f"And {_count(more, 'more step')}, in run.steps." if more else ""


def _step_row(step: StepReport) -> tuple[str, ...]:
    rows = "" if step.rows is None else _count(step.rows, "row")
    seconds = "" if step.seconds is None else f"{step.seconds:.2f} s"
    attempts = f"Attempt {step.attempts}. " if step.attempts > 1 else ""
    return step.id, step.status, rows, seconds, (attempts + step.message).strip()


def _group_row(group: GroupReport) -> tuple[str, ...]:
    passes = f", {_pass(group)}" if group.current_pass else ""
    note = f"{group.done:,} of {_count(group.total, 'step')} done{passes}"
    return f"[{group.id}]", group.status, "", f"{group.seconds:.2f} s", note


def _other_error(snapshot: Snapshot) -> str:
    """A failure that is no step's, such as a container's condition."""
    words = str(snapshot.error or "")
    return "" if any(words in step.message for step in snapshot.steps.values()) else words


def _pass(group: GroupReport) -> str:
    return f"pass {group.current_pass:,} of {group.passes:,}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)
