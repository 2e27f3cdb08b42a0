"""The values of each pass of a loop."""

import itertools
import math
import string
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cteflow_nb.engines.rows import Rows
from cteflow_nb.errors import FlowError
from cteflow_nb.graph.document import Document
from cteflow_nb.graph.handling import MOST_PASSES, Loop, LoopVariable
from cteflow_nb.runs.conditions import filled
from cteflow_nb.sql.columns import Column, Kind
from cteflow_nb.sql.placeholders import fill_text
from cteflow_nb.sql.values import TYPES
from cteflow_nb.steps.base.variables import Variable

Pass = tuple[Variable, ...]
_TYPES: dict[Kind | None, str] = {
    Kind.INTEGER: "integer",
    Kind.BOOLEAN: "boolean",
    Kind.DATE: "date",
    **dict.fromkeys((Kind.FLOAT, Kind.NUMERIC), "number"),
    **dict.fromkeys((Kind.TIMESTAMP, Kind.INSTANT), "timestamp"),
}


def passes(loop: Loop, document: Document, distinct: Callable[[Sequence[str]], Rows | None]) -> list[Pass]:
    """The first variable changes slowest. Where `distinct` does not read the table, that counts as one row."""
    names = [variable.name for variable in loop.variables]
    if not names or len(set(names)) < len(names):
        raise FlowError("a loop needs at least one variable, and each once.")
    columns = [variable for variable in loop.variables if variable.kind == "column"]
    if bool(columns) != bool(loop.table):
        raise FlowError("a loop over a table needs the table's name, and a column for at least one variable.")
    lists: list[Sequence[Pass]] = [_of_table(columns, distinct([one.column for one in columns]))] if columns else []
    lists += [[(value,) for value in _values(one, document)] for one in loop.variables if one.kind != "column"]
    _check(math.prod(map(len, lists)))
    return [sum(combination, ()) for combination in itertools.product(*lists)]


def _check(count: int) -> None:
    if count > MOST_PASSES:
        raise FlowError(f"a loop can have {MOST_PASSES:,} passes at most, and this has more. Narrow its values.")


def _values(variable: LoopVariable, document: Document) -> list[Variable]:
    declared = document.variables.get(variable.name)
    kind = declared.type if declared else "integer" if variable.kind == "integers" else "text"
    present = {name: one.value for name, one in document.variables.items()}
    listed = [fill_text(text, present) for text in variable.values]
    texts = listed if variable.kind == "list" else _range(variable, document)
    excluded = {Variable.declared(variable.name, fill_text(text, present), kind).value for text in variable.exclude}
    values = (Variable.declared(variable.name, text, kind) for text in texts)
    return [value for value in values if value.value not in excluded]


def _range(variable: LoopVariable, document: Document) -> Sequence[str]:
    start, end, step = (filled(text, document).strip() for text in (variable.start, variable.end, variable.step))
    whole: Callable[[str], Any] = TYPES["integer"]
    letters = next((some for some in (string.ascii_uppercase, string.ascii_lowercase) if {start, end} <= {*some}), "")
    if variable.kind == "letters" and not letters:
        raise FlowError(f"the letters of {variable.name} must be from A to Z at both ends, or from a to z.")
    first, last = (letters.index(text) if variable.kind == "letters" else whole(text) for text in (start, end))
    by = whole(step) if step else 1
    if by == 0:
        raise FlowError(f"the step of {variable.name} cannot be 0.")
    _check((last - first) // by + 1 - len(variable.exclude))
    numbers = range(first, last + (1 if by > 0 else -1), by)
    return [letters[number] if variable.kind == "letters" else str(number) for number in numbers]


def _of_table(variables: Sequence[LoopVariable], rows: Rows | None) -> list[Pass]:
    if rows is None:
        return [()]
    _check(rows.count)
    found = []
    for row in rows.cells():
        cells = list(zip(variables, rows.columns, row, strict=True))
        for variable, column, text in cells:
            if text is None:
                advice = f"Leave those rows out with the loop's filter: {column.name} IS NOT NULL."
                raise FlowError(f"{column.name} is NULL in some rows, and {{{variable.name}}} cannot be. {advice}")
        found.append(tuple(_cell(one.name, of, str(text)) for one, of, text in cells))
    return sorted(found, key=lambda values: [variable.value for variable in values])


def _cell(name: str, column: Column, text: str) -> Variable:
    """A `real` equals only the double that it widens to, and not the number that it is printed as."""
    exact = repr(float(np.float32(text))) if (column.type or "").lower() in ("real", "float") else text
    return Variable.declared(name, exact, _TYPES.get(column.kind, "text"))
