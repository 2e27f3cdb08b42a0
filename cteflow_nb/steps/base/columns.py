"""What the steps that make, pair or rearrange columns have in common."""

from collections.abc import Iterable, Mapping, Sequence

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.columns import MOMENTS, NUMBERS, Column, Columns, Kind
from cteflow_nb.sql.names import distinct, quote
from cteflow_nb.steps.base.build import Build, Input
from cteflow_nb.steps.base.places import Given, Place


def named(build: Build, source: Input, names: Iterable[Given]) -> list[Column]:
    """The columns of these names, each once."""
    return list(dict.fromkeys(build.column(source, name) for name in names))


def every(build: Build, source: Input) -> Columns:
    """All the columns of an input, for a step whose SQL must list them."""
    # With a connection, they are unknown only where the input has a problem of its own.
    if source.columns is None and source.name and not build.connected:
        message = f"this step needs the columns of {source.name}. Connect, or list them in its source."
        build.fault(Place(), message)
    return source.columns or ()


def spare(name: str, taken: Iterable[str]) -> str:
    """The name, with a number after it if it is taken."""
    return distinct([*taken, name], ignore_case=True)[-1]


def claim(build: Build, name: str, place: Place, taken: set[str]) -> str:
    """Add the name of a new column to those of the result."""
    if name and name in taken:
        build.fault(place, f'two columns would be named "{name}". Give this one another name.')
    taken.add(name)
    return name


def clash(columns: Sequence[Column]) -> tuple[Column, Column] | None:
    """Two of the columns whose values cannot stand in one column."""
    typed = [column for column in columns if column.kind not in (None, Kind.OTHER)]
    for column in typed[1:]:
        kinds = {typed[0].kind, column.kind}
        if len(kinds) > 1 and not kinds <= NUMBERS and not kinds <= MOMENTS:
            return typed[0], column
    return None


def beside(column: Column, others: Iterable[Column]) -> str:
    """A column's value, to stand in one column with the others. Beside a real, SQL would keep six of its digits."""
    if column.kind in (Kind.INTEGER, Kind.NUMERIC) and any(other.kind is Kind.FLOAT for other in others):
        return f"CAST({quote(column.name)} AS double precision)"
    return quote(column.name)


def key_pairs(on: object, what: str) -> list[tuple[str, str]]:
    """The left and the right name of each key of a Python call."""
    keys = (
        on.items() if isinstance(on, Mapping) else on if isinstance(on, Iterable) and not isinstance(on, str) else [on]
    )
    pairs = []
    for key in keys:
        match key:
            case str():
                pairs.append((key, key))
            case [str(left), str(right)]:
                pairs.append((left, right))
            case _:
                raise FlowError(f"{what} is a name, or a pair of a left and a right name, not {key!r}.")
    return pairs
