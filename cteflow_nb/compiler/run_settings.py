"""The problems of conditions, jumps and ordering edges that can be told without running."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from cteflow_nb.compiler.variables import unknown
from cteflow_nb.errors import FlowError, Problem
from cteflow_nb.graph import order, sequencing
from cteflow_nb.graph.document import Document
from cteflow_nb.graph.handling import Condition, End
from cteflow_nb.graph.sequence import Sequence
from cteflow_nb.sql import placeholders
from cteflow_nb.sql.values import TYPES


def problems(document: Document) -> list[Problem]:
    guarded = [node for node in document.nodes.values() if node.handling.conditions or node.handling.go_to]
    sealed = [container for container in document.containers.values() if container.execution]
    if not (guarded or sealed or document.orderings):
        return []
    sequence, found = Sequence(document), []
    if (cycle := sequence.cycle()) and not order.cycles(document):  # the nodes of a cycle of rows report it
        message = f"there is {sequencing.cycle_words(document, cycle)} Remove one of its edges."
        found.append(Problem(min(sequence.steps(cycle)), None, message, where="The graph"))
    for node in (node for node in guarded if node.id not in document.disabled):
        found += _of_conditions(node.handling.conditions, document, node.id, str(node))
        problem = Problem(node.id, "go_to", sequencing.go_to_fault(sequence, node.id), where=f"{node}, go to")
        if problem.message:
            found.append(problem)
        elif not node.handling.conditions:
            message = "this has no effect, as the step has no conditions. Give it one, or clear go_to."
            found.append(replace(problem, message=message, severity="warning"))
        elif (target := node.handling.go_to) and not {node.id, *sequence.jumped(node.id)}.isdisjoint(
            order.upstream(document, [target])
        ):
            message = f"{target} is fed by a step that the jump skips, so it is skipped too. Name one that is not."
            found.append(replace(problem, message=message, severity="warning"))
    for container in (container for container in sealed if not container.disabled):
        where = "The" + sequencing.named(document, End("container", container.id)).removeprefix("the")
        found += _of_conditions(container.conditions, document, None, where)
    return found


def _of_conditions(
    conditions: Iterable[Condition], document: Document, node_id: str | None, whose: str
) -> Iterator[Problem]:
    for at, condition in enumerate(conditions):
        if fault := _fault(condition, document):
            yield Problem(node_id, "run_conditions", fault, item=at, where=f"{whose}, run condition {at + 1}")


def _fault(condition: Condition, document: Document) -> str:
    declared = document.variables
    for text in (condition.name, condition.schema, condition.value):
        for held in placeholders.in_text(text):
            if held.name not in declared:
                return unknown(held.name, declared)
    values = {name: variable.value for name, variable in declared.items()}
    name, value = (placeholders.fill_text(text, values) for text in (condition.name.strip(), condition.value))
    if condition.on == "time":
        example = "mon, tue" if condition.test == "weekday" else "06:30"
        return "" if condition.value.strip() else f'it has no value. Give one, such as "{example}".'
    if not condition.name.strip():
        return f"it names no {condition.on}. Name one, or remove the condition."
    if condition.on == "variable":
        if name not in declared:
            return unknown(name, declared)
        try:
            TYPES[declared[name].type](value)
        except FlowError as error:
            return f"{name} is of the type {declared[name].type}, and {error}"
    return ""
