"""An edit in a few words, for the history. They come from the two documents, so edits made in Python get them too."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from cteflow_nb.graph import layout
from cteflow_nb.graph.document import Annotation, Container, Document, Node

T = TypeVar("T", Node, Container, Annotation)


def title(before: Document, after: Document) -> str:
    added, removed, nodes = _difference(before.nodes, after.nodes)
    if added or removed:
        return "Replace the flow" if added and removed else f"{'Add' if added else 'Delete'} {_steps(added or removed)}"
    for verb, keys in (
        ("Convert", ("type",)),
        ("Change the inputs of", ("sources",)),
        ("Configure", ("params",)),
        ("Rename", ("label",)),
        ("Describe", ("description",)),
        ("Colour", ("colour",)),
    ):
        if changed := [new for old, new in nodes if _differ(old, new, keys)]:
            return f"{verb} {_steps(changed)}"
    if switched := [new for old, new in nodes if old.disabled != new.disabled]:
        return f"{'Disable' if switched[0].disabled else 'Enable'} {_steps(switched)}"
    if words := _of_containers(before, after) or _of_runs(before, after, nodes) or _of_annotations(before, after):
        return words
    drawn = layout.positions(before) if nodes else {}  # a node that is pinned where it was drawn has not moved
    if moved := [new for _, new in nodes if new.position != drawn[new.id]]:
        return f"Move {_steps(moved)}"
    if before.annotations != after.annotations:
        return "Move a note or highlight"
    return "Choose the result" if before.result_id != after.result_id else "Change the flow's settings"


def _difference(before: Mapping[str, T], after: Mapping[str, T]) -> tuple[list[T], list[T], list[tuple[T, T]]]:
    return (
        [new for key, new in after.items() if key not in before],
        [old for key, old in before.items() if key not in after],
        [(old, new) for key, new in after.items() if (old := before.get(key, new)) is not new and old != new],
    )


def _differ(old: Any, new: Any, keys: Sequence[str]) -> bool:
    return any(getattr(old, key) != getattr(new, key) for key in keys)


def _steps(nodes: Sequence[Node]) -> str:
    return nodes[0].name if len(nodes) == 1 else f"{len(nodes):,} steps"


def _of_containers(before: Document, after: Document) -> str | None:
    added, removed, changed = _difference(before.containers, after.containers)
    if added or (removed and not changed):
        return f"{'Group' if added else 'Ungroup'} {(added or removed)[0].label}"
    for old, new in changed:
        if old.collapsed != new.collapsed:
            return f"{'Collapse' if new.collapsed else 'Expand'} {new.label}"
        if old.disabled != new.disabled:
            return f"{'Disable' if new.disabled else 'Enable'} {new.label}"
        if old.loop != new.loop or old.conditions != new.conditions:
            return f"Change the {'loop' if old.loop != new.loop else 'conditions'} of {new.label}"
        if old.execution != new.execution:
            return f"Make {new.label} {'an execution' if new.execution else 'a plain'} container"
        return f"{'Rename' if old.label != new.label else 'Change the members of'} {new.label}"
    return None


def _of_runs(before: Document, after: Document, nodes: Sequence[tuple[Node, Node]]) -> str | None:
    if switched := [new for old, new in nodes if old.handling.breakpoint != new.handling.breakpoint]:
        return f"{'Set' if switched[0].handling.breakpoint else 'Clear'} the breakpoint of {_steps(switched)}"
    if changed := [new for old, new in nodes if old.handling != new.handling]:
        return f"Change how a run treats {_steps(changed)}"
    if edges := {*before.orderings} ^ {*after.orderings}:
        what = "an ordering edge" if len(edges) == 1 else f"{len(edges):,} ordering edges"
        return f"{'Add' if len(after.orderings) > len(before.orderings) else 'Delete'} {what}"
    return None


def _of_annotations(before: Document, after: Document) -> str | None:
    added, removed, changed = _difference(before.annotations, after.annotations)
    if added or removed:
        return f"{'Add' if added else 'Delete'} a {(added or removed)[0].kind}"
    for verb, keys in (("Edit", ("text",)), ("Colour", ("colour",)), ("Resize", ("width", "height"))):
        if found := [new for old, new in changed if _differ(old, new, keys)]:
            return f"{verb} a {found[0].kind}"
    return None
