"""Variables in nodes' parameters: where they stand, the nodes with their values in, and the edits that concern both."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

from cteflow_nb.compiler import run_variables
from cteflow_nb.compiler.query import Compiled
from cteflow_nb.errors import FlowError, listing, nearest
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.sql import placeholders
from cteflow_nb.sql.lexer import code
from cteflow_nb.sql.names import matches, quote
from cteflow_nb.sql.values import Value
from cteflow_nb.steps.base import Fault, Given, Place
from cteflow_nb.steps.base.fields import Choice, Expression, Field, SelectItem
from cteflow_nb.steps.base.lists import Many, Rows
from cteflow_nb.steps.base.variables import Variable

Change = Callable[[str, Field[Any]], str]
_SQL = Expression("")
_NEARLY = 0.8


class Use(NamedTuple):
    """One placeholder in a node's parameters, declared or not."""

    name: str
    text: str
    in_sql: bool
    bare: bool


def unknown(name: str, declared: Mapping[str, Variable]) -> str:
    return f'there is no variable "{name}".{nearest(name, declared) or f" Declare it: flow.variable({name!r}, …)."}'


def uses(node: Node, declared: Mapping[str, Variable]) -> list[Use]:
    found: list[Use] = []

    def collect(text: str, field: Field[Any]) -> str:
        text, in_sql = _spelled_as(text, field, declared), isinstance(field, Expression)
        find = placeholders.in_sql if in_sql else placeholders.in_text
        found.extend(Use(name, text, in_sql, bare) for name, bare in find(text))
        return text

    _changed(node, collect)
    return found


def used(document: Document) -> dict[str, Variable]:
    """The variables that some node, condition or loop holds."""
    names = _names(document)
    return {name: variable for name, variable in document.variables.items() if name in names}


def filled(node: Node, document: Document) -> tuple[Node, list[Fault]]:
    """The node with the present values in its parameters, and what is wrong with its placeholders."""
    declared, faults = document.variables, []
    if not node.placeholders:
        return node, []
    values = {name: variable.value for name, variable in declared.items()}

    def fill(text: str, field: Field[Any]) -> str:
        if not isinstance(field, Expression):
            return placeholders.fill_text(_spelled_as(text, field, declared), values)
        try:
            code(text)
        except FlowError:
            return text  # the node reports SQL that cannot be read
        try:
            return _as_column(text, field, values) or placeholders.fill_sql(text, values, document.timezone)
        except FlowError as error:
            faults.append(Fault(_place(node, text), str(error)))
            return text

    result = _changed(node, fill)
    for use in dict.fromkeys(use for use in uses(node, declared) if use.name not in declared):
        if use.bare:
            faults.append(Fault(_place(node, use.text), unknown(use.name, declared)))
        elif hint := nearest(use.name, declared, cutoff=_NEARLY):
            message = f'there is no variable "{use.name}", so {{{use.name}}} stays as typed.{hint}'
            faults.append(Fault(_place(node, use.text), message, "warning"))
    return result, faults


def explained(faults: list[Fault], node: Node, declared: Mapping[str, Variable]) -> list[Fault]:
    """The faults, where a name or a setting that was refused is an undeclared placeholder, with that as the cause."""
    for name in {use.name for use in uses(node, declared) if not use.in_sql} - declared.keys() if faults else ():
        about = [fault for fault in faults if f"{{{name}}}".lower() in fault.message.lower()]
        if errors := [fault for fault in about if fault.severity == "error"]:
            causes = [Fault(fault.place, unknown(name, declared)) for fault in errors]
            faults = [*causes, *(fault for fault in faults if fault not in about)]
    return faults


def kept_in_sql(compiled: Compiled, document: Document) -> str:
    """The query that a node compiles to, with its variables still variables."""
    node, declared = document.node(compiled.node.id), document.variables
    found = [use for use in uses(node, declared) if use.name in declared]
    sql = compiled.template() if found and all(use.in_sql for use in found) else compiled.sql
    values = {name: variable.value for name, variable in declared.items()}
    if any(not use.in_sql for use in found) or placeholders.fill_sql(sql, values, document.timezone) != compiled.sql:
        held = [use for use in found if not use.in_sql] or found
        names = listing(dict.fromkeys(f"{{{use.name}}}" for use in held)) or "a variable's name"
        raise FlowError(f"the SQL of {node} cannot keep {names} as it is meant. Put a value in its place first.")
    return sql


def declare(document: Document, variable: Variable, replacing: str | None = None) -> Document:
    """Add a variable, or put it in another's place. Its present value stays, unless the type or default changes."""
    name, was = variable.name, variable.name if replacing is None else replacing
    if replacing is not None and replacing not in document.variables:
        raise FlowError(unknown(replacing, document.variables))
    if was != name and name in document.variables:
        raise FlowError(f'there is a variable "{name}" already. Choose another name.')
    if (old := document.variables.get(was)) is None:
        return replace(document, variables={**document.variables, name: variable})
    variable = replace(variable, extra=old.extra)
    if (old.type, old.default) == (variable.type, variable.default):
        with suppress(FlowError):
            variable = variable.holding(old.value)
    document = _renamed(document, was, name)
    return replace(document, variables={**document.variables, name: variable})


def remove(document: Document, name: str) -> Document:
    """One that is in use is refused: in a string, its placeholder would turn into text with no error."""
    declared = document.variables
    if name not in declared:
        raise FlowError(unknown(name, declared))
    if users := [node.id for node in document.nodes.values() if name in {use.name for use in uses(node, declared)}]:
        raise FlowError(f"variable {name} is used by {listing(users)}. Take {{{name}}} out of there first.")
    if users := [words for words, names in run_variables.users(document) if name in names]:
        raise FlowError(f"variable {name} is used by {listing(users)}. Take it out of there first.")
    return replace(document, variables={key: variable for key, variable in declared.items() if key != name})


def fitted(piece: Document, document: Document) -> Document:
    """A piece to paste, with only the variables that the flow must gain, under names that change none of its rows."""
    for node in piece.nodes.values():
        for use in uses(node, piece.variables):
            if not use.bare and use.name not in piece.variables and use.name in document.variables:
                clash = f"{node.id} holds {{{use.name}}} as plain text, and this flow has a variable of that name."
                raise FlowError(f"{clash} Rename the variable first.")
    piece, taken = replace(piece, variables=used(piece)), {*document.variables, *_names(document)}
    types = {name: variable.type for name, variable in document.variables.items()}
    shared = {name for name, variable in piece.variables.items() if variable.type == types.get(name)}
    for name in sorted((taken & piece.variables.keys()) - shared):
        numbered = (f"{name}_{number}" for number in count(2))
        piece = _renamed(piece, name, next(new for new in numbered if new not in {*taken, *_names(piece)}))
    return replace(piece, variables={name: new for name, new in piece.variables.items() if name not in shared})


def _names(document: Document) -> set[str]:
    held = {use.name for node in document.nodes.values() for use in uses(node, document.variables)}
    return held.union(*(names for _, names in run_variables.users(document)))


def _renamed(document: Document, old: str, new: str) -> Document:
    def rename(text: str, field: Field[Any]) -> str:
        respelled = _spelled_as(text, field, document.variables)
        return respelled.replace(f"{{{old}}}", f"{{{new}}}") if f"{{{old}}}" in respelled else text

    if old == new:
        return document
    declared = (replace(one, name=new) if one.name == old else one for one in document.variables.values())
    nodes = {node_id: _changed(node, rename) for node_id, node in document.nodes.items()}
    document = replace(document, nodes=nodes, variables={one.name: one for one in declared})
    return run_variables.renamed(document, old, new)


def _spelled_as(text: str, field: Field[Any], declared: Mapping[str, Variable]) -> str:
    """A choice is stored in any letter case, and so is a placeholder that stands for one."""
    found = placeholders.PLACEHOLDER.fullmatch(text) if isinstance(field, Choice) else None
    names = matches(found[1], declared) if found else []
    return f"{{{names[0]}}}" if len(names) == 1 else text


def _as_column(text: str, field: Field[Any], values: Mapping[str, Value]) -> str:
    """In a list of columns, a text variable that stands alone names one."""
    found = placeholders.PLACEHOLDER.fullmatch(text.strip()) if isinstance(field, SelectItem) else None
    return quote(name) if found and isinstance(name := values.get(found[1]), str) else ""


def _changed(node: Node, change: Change) -> Node:
    """The node with each text of its parameters changed, going by the kind of field that holds it."""
    if not node.placeholders or node.step is None:
        return node
    fields = node.step.fields
    params = {
        key: _walked(fields[key], value, change) if key in fields else value for key, value in node.params.items()
    }
    return node if params == node.params else replace(node, params=params)


def _walked(field: Field[Any], stored: Any, change: Change) -> Any:
    if isinstance(field, Many | Rows):
        items = field.items(stored)
        changed = [
            _walked(field.each, item, change) if isinstance(field, Many) else _row(field, item, change)
            for item in items
        ]
        return stored if changed == items else changed
    if not isinstance(field, Expression) and type(field).rewritten is not Field.rewritten:  # it holds SQL of its own
        return field.rewritten(stored, lambda sql, _: change(sql, _SQL))
    if isinstance(stored, list):
        return [_walked(field, item, change) for item in stored]
    return change(stored, field) if isinstance(stored, str) and "{" in stored else stored


def _row(field: Rows, row: Any, change: Change) -> Any:
    if not isinstance(row, Mapping):
        return row
    return {key: _walked(field.parts[key], part, change) if key in field.parts else part for key, part in row.items()}


def _place(node: Node, text: str) -> Place:
    read = [getattr(node.step, name) for name in node.step.fields] if node.step else []
    return next((given.place for given in _givens(read) if given == text), Place())


def _givens(value: object) -> Iterator[Given]:
    if isinstance(value, Given):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _givens(item)
