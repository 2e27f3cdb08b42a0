"""Variables in conditions and loops: which are used there, and their renaming."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from cteflow_nb.graph.document import Document
from cteflow_nb.graph.handling import Condition, End, Loop, LoopVariable
from cteflow_nb.graph.sequencing import named
from cteflow_nb.sql import placeholders


def users(document: Document) -> Iterator[tuple[str, set[str]]]:
    """The words for each set of conditions and each loop, with the names that it holds."""
    for node in document.nodes.values():
        if node.handling.conditions:
            yield f"the conditions of {node.id}", _of_conditions(node.handling.conditions)
    for container in document.containers.values():
        name = named(document, End("container", container.id))
        if container.conditions:
            yield f"the conditions of {name}", _of_conditions(container.conditions)
        if container.loop:
            yield f"the loop of {name}", _of_loop(container.loop)


def _held(texts: Iterable[str]) -> set[str]:
    return {found.name for text in texts for found in placeholders.in_text(text)}


def _of_conditions(conditions: tuple[Condition, ...]) -> set[str]:
    tested = {one.name for one in conditions if one.on == "variable"}
    return tested | _held(text for one in conditions for text in (one.name, one.value, one.schema))


def _of_loop(loop: Loop) -> set[str]:
    texts = [loop.table, loop.schema]
    for one in loop.variables:
        texts += [*one.values, *one.exclude, one.start, one.end, one.step, one.column]
    return {one.name for one in loop.variables} | {one.name for one in placeholders.in_sql(loop.where)} | _held(texts)


def renamed(document: Document, old: str, new: str) -> Document:
    def text(typed: str) -> str:
        return typed.replace(f"{{{old}}}", f"{{{new}}}")

    def condition(one: Condition) -> Condition:
        name = new if (one.on, one.name) == ("variable", old) else text(one.name)
        return replace(one, name=name, value=text(one.value), schema=text(one.schema))

    def variable(one: LoopVariable) -> LoopVariable:
        name, values, exclude = new if one.name == old else one.name, map(text, one.values), map(text, one.exclude)
        start, end, step, column = map(text, (one.start, one.end, one.step, one.column))
        return LoopVariable(name, one.kind, tuple(values), start, end, step, tuple(exclude), column)

    def loop(one: Loop) -> Loop:
        variables = tuple(map(variable, one.variables))
        return replace(one, variables=variables, table=text(one.table), schema=text(one.schema), where=text(one.where))

    nodes = dict(document.nodes)
    for node in document.nodes.values():
        if conditions := tuple(map(condition, node.handling.conditions)):
            nodes[node.id] = replace(node, handling=replace(node.handling, conditions=conditions))
    containers = {
        key: replace(one, conditions=tuple(map(condition, one.conditions)), loop=one.loop and loop(one.loop))
        for key, one in document.containers.items()
    }
    return replace(document, nodes=nodes, containers=containers)
