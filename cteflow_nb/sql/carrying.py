"""Splice new names of columns into users' SQL, so that each name stands for the column that it stood for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest

from sqlglot import exp

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.binding import Binding
from cteflow_nb.sql.dialects import Dialect
from cteflow_nb.sql.lexer import code
from cteflow_nb.sql.names import quote
from cteflow_nb.sql.parsing import Unreadable, span
from cteflow_nb.sql.slots import Entry, Find, Match, Reference, Slot, Span, Table

Renames = Mapping[str, Mapping[str, str]]  # by the id of a table, the new name of each column that has one
Edits = dict[Span, str]


class Unsafe(FlowError):
    """The new name would change what some SQL means."""


def carried(sql: str, find: Find, renames: Renames, dialect: Dialect) -> str:
    """The query over tables whose columns have these new names."""

    def find_renamed(schema: str | None, name: str) -> Table | None:
        if (table := find(schema, name)) is None or table.id not in renames:
            return table
        names = renames[table.id]
        return Table(table.id, tuple(replace(c, name=names.get(c.name, c.name)) for c in table.columns or ()))

    def new_name(slot: Slot) -> str | None:
        *_, root = slot.namesakes()
        return renames.get(root.origin[0], {}).get(root.origin[1] or "") if root.origin and not root.item else None

    return _respelled(sql, Binding(sql, find, dialect), {}, new_name, find_renamed, dialect)


def aliased(sql: str, find: Find, position: int, new: str, dialect: Dialect) -> Iterator[str]:
    """Versions of the query that may give its column at a position under a new name. A star's has none."""
    before = Binding(sql, find, dialect)
    if position >= len(before.outputs) or any(slot.name is None for slot in before.outputs[:position]):
        return
    named = next((slot for slot in before.outputs[position].namesakes() if slot.item), None)
    for edits in _aliases(sql, named.item, new) if named and named.item else ():
        try:
            yield _respelled(
                sql, before, edits, lambda slot: new if named in [*slot.namesakes()] else None, find, dialect
            )
        except (Unsafe, Unreadable):
            continue


def _aliases(sql: str, item: exp.Expr, new: str) -> Iterator[Edits]:
    """Each way to name an entry. sqlglot does not say where an expression ends, so each likely place is offered."""
    name = item.args["alias"] if isinstance(item, exp.Alias) else item
    if isinstance(name, exp.Identifier) and (where := span(name)):
        yield {where: quote(new)}
        return
    start = max((where[0] for part in item.walk() if (where := span(part))), default=0)
    for token in [token for token in code(sql) if token.start >= start][:20]:
        end = token.start + len(token.text)
        yield {(end, end): f" AS {quote(new)}"}


def _respelled(
    sql: str, before: Binding, fixed: Edits, new_name: Callable[[Slot], str | None], find: Find, dialect: Dialect
) -> str:
    edits = {found.span: quote(new) for found in before.references if (new := new_name(found.slot))}
    for matches in before.joins:
        edits |= _using(sql, matches, new_name)
    edits |= fixed
    after = Binding(_spliced(sql, edits), find, dialect)
    if after.form != before.form:
        now = {found.span[0]: found for found in after.references}
        for found in before.references:
            start = len(_spliced(sql[: found.span[0]], {k: v for k, v in edits.items() if k[1] <= found.span[0]}))
            if not found.qualified and (other := now.get(start)) and _is_captured(found, other):
                fixed = {**fixed, found.span: _unmistakable(found, edits.get(found.span, sql[slice(*found.span)]))}
        edits |= fixed
        after = Binding(_spliced(sql, edits), find, dialect)
    check_same(before, after)
    return _spliced(sql, edits)


def _is_captured(before: Reference, after: Reference) -> bool:
    return (after.contested and not before.contested) or after.slot.number != before.slot.number


def _unmistakable(reference: Reference, name: str) -> str:
    if reference.position:
        return str(reference.position)
    return f"{quote(reference.slot.qualifier)}.{name}" if reference.slot.qualifier else name


def _using(sql: str, matches: Sequence[Match], new_name: Callable[[Slot], str | None]) -> Edits:
    """USING keeps a name that both sides still share, and else becomes ON."""
    spans = [match.span for match in matches if match.span]
    names = [[new_name(slot) or slot.name for slot in (match.left, match.right)] for match in matches]
    if not spans or all(left == right for left, right in names):
        return {match.span: quote(new) for match in matches if match.span and (new := new_name(match.left))}
    found = code(sql)
    start = [token.start for token in found if token.start < spans[0][0]][-2]
    end = next(token.start for token in found if token.start >= spans[-1][1]) + 1
    tests = (
        f"{quote(match.left.qualifier or None, left)} = {quote(match.right.qualifier or None, right)}"
        for match, (left, right) in zip(matches, names, strict=True)
    )
    return {(start, end): "ON " + " AND ".join(tests)}


def _spliced(sql: str, edits: Edits) -> str:
    for (start, end), text in sorted(edits.items(), reverse=True):
        sql = sql[:start] + text + sql[end:]
    return sql


def check_same(before: Binding, after: Binding) -> None:
    """Raise Unsafe, with the reason, unless two queries differ only in names."""
    if before.form == after.form:
        return
    pairs: Iterator[tuple[Entry, Entry]] = zip_longest(before.form, after.form, fillvalue=("end",))
    old, new = next(pair for pair in pairs if pair[0] != pair[1])
    if old[0] == new[0] == "row":
        raise Unsafe("its SQL takes a whole row as one value, and the names of the columns are part of that")
    if old[0] == new[0] == "value":
        raise Unsafe("the name of the column is a value in its rows")
    if "unsure" in (old[0], new[0]):
        name = old[1] if old[0] == "unsure" else new[1]
        raise Unsafe(f'"{name}" in its SQL could be either of two columns, unless its table is written before it')
    if list(map(len, before.joins)) != list(map(len, after.joins)):
        raise Unsafe("its SQL joins by USING or NATURAL, which would then match or merge other columns")
    raise Unsafe("it would then read or give other columns")
