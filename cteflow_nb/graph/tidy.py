"""The actions of the Tidy menu. Each takes a pinned document, and treats a container as one item."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from cteflow_nb.errors import FlowError
from cteflow_nb.graph import columns
from cteflow_nb.graph.blocks import Block, Board
from cteflow_nb.graph.boxes import GRID, Box
from cteflow_nb.graph.columns import DOWN
from cteflow_nb.graph.document import Document, Picked, Position

# Whether it is across, and how far along each box the line is.
SIDES = {
    "left": (True, 0.0),
    "centre": (True, 0.5),
    "right": (True, 1.0),
    "top": (False, 0.0),
    "middle": (False, 0.5),
    "bottom": (False, 1.0),
}


def everything(document: Document) -> Document:
    board = Board(document)
    if board.steps:
        _arrange(board, board.steps, board.notes)
    return board.result()


def selection(document: Document, picked: Picked) -> Document:
    """The other items move only down, and only if these now cover them."""
    board, chosen = _chosen(document, picked._replace(annotations=()), least=2)
    _arrange(board, chosen, _others(board, chosen))
    before, after = Board(document), Board(board.result())
    # Members that were tidied within their container may have stretched it.
    grown = [new for old, new in zip(before.steps, after.steps, strict=True) if _grew(old.box, new.box)]
    _give_way(grown, _others(after, grown))
    return after.result()


def align(document: Document, picked: Picked, side: str) -> Document:
    board, chosen = _chosen(document, picked, least=2)
    across, share = SIDES[side]
    spans = [_span(block.box, across) for block in chosen]
    line = min(start for start, _ in spans) * (1 - share) + max(end for _, end in spans) * share
    for block, (start, end) in zip(chosen, spans, strict=True):
        _shift(block, line - start * (1 - share) - end * share, across)
    return board.result()


def distribute(document: Document, picked: Picked, *, across: bool) -> Document:
    """Even gaps between the first and the last, which stay."""
    board, chosen = _chosen(document, picked, least=3)
    chosen.sort(key=lambda block: sum(_span(block.box, across)))
    spans = [_span(block.box, across) for block in chosen]
    gap = (spans[-1][1] - spans[0][0] - sum(end - start for start, end in spans)) / (len(chosen) - 1)
    at = spans[0][0]
    for block, (start, end) in zip(chosen, spans, strict=True):
        _shift(block, at - start, across)
        at += end - start + gap
    return board.result()


def apart(document: Document, step: int = 1) -> Document:
    """Push overlapping items down by whole steps: first within each open container, then on the canvas."""
    opened = _open_containers(document)
    board = Board(document, opened=opened)
    for container_id in opened:
        _separate([board.of_node[member] for member in document.containers[container_id].members], step)
    board = Board(board.result())
    _separate([*board.steps, *board.notes], step)
    return board.result()


def to_grid(document: Document) -> Document:
    def snapped(at: float) -> int:
        return math.floor(at / GRID + 0.5) * GRID

    board = Board(document, opened=_open_containers(document))
    for block in board.steps:
        block.dx, block.dy = snapped(block.box.x) - block.box.x, snapped(block.box.y) - block.box.y
    moved = board.result()
    nodes = {n.id: n.at(Position(*map(snapped, at))) for n in moved.nodes.values() if (at := n.position)}
    notes = {key: replace(note, x=snapped(note.x), y=snapped(note.y)) for key, note in moved.annotations.items()}
    return apart(replace(moved, nodes=nodes, annotations=notes), GRID)


def _open_containers(document: Document) -> list[str]:
    return [container.id for container in document.containers.values() if not container.collapsed]


def _chosen(document: Document, picked: Picked, *, least: int) -> tuple[Board, list[Block]]:
    """A member stands for its container, unless all the picked nodes are in that one."""
    nodes = document.within(picked)
    homes = {home.id if (home := document.homes.get(node_id)) and not home.collapsed else "" for node_id in nodes}
    board = Board(document, opened=homes if len(homes) == 1 and not picked.containers else (), loose=picked.annotations)
    notes = [board.of_annotation[document.annotation(key).id] for key in picked.annotations]
    chosen = list(dict.fromkeys([*map(board.of_node.__getitem__, nodes), *notes]))
    if len(chosen) < least:
        raise FlowError(f"this needs {least} or more selected items. A container counts as one.")
    return board, chosen


def _others(board: Board, chosen: Sequence[Block]) -> list[Block]:
    taken = set(chosen)
    return [block for block in [*board.steps, *board.notes] if block not in taken]


def _grew(old: Box, new: Box) -> bool:
    return new.width >= old.width + 1 or new.height >= old.height + 1


def _span(box: Box, across: bool) -> tuple[float, float]:
    return (box.x, box.right) if across else (box.y, box.bottom)


def _shift(block: Block, distance: float, across: bool) -> None:
    block.dx, block.dy = (distance, 0) if across else (0, distance)


def _arrange(board: Board, chosen: Sequence[Block], others: Sequence[Block]) -> None:
    block_of: Callable[[str], Block] = board.of_node.__getitem__
    nodes = board.document.nodes.values()
    columns.arrange(chosen, [(block_of(source), block_of(node.id)) for node in nodes for source in node.sources])
    _give_way(chosen, others)


def _give_way(chosen: Sequence[Block], others: Sequence[Block]) -> None:
    moved = [block.room for block in chosen]
    for block in sorted(others, key=lambda other: other.room.y):
        while covering := [room for room in moved if room.overlaps(block.room)]:
            block.dy += max(room.bottom for room in covering) + DOWN - block.room.y
        moved += [block.room] if block.dy else []


def _separate(blocks: Sequence[Block], step: int) -> None:
    """Each block ends below all that started above it in its column, so their order holds."""
    above: list[tuple[float, float, float]] = []  # left, right and bottom
    reach = max((block.box.y - block.room.y for block in blocks), default=0)  # of a note, above its step
    for block in sorted(blocks, key=lambda other: (other.box.y, other.box.x)):
        (x, y, width, _), top = block.room, block.box.y - reach
        above = [other for other in above if other[2] > top]
        if floors := [bottom for left, right, bottom in above if right > x and left < x + width and bottom > y]:
            block.dy += math.ceil((max(floors) + DOWN - y) / step) * step
        above.append((x, x + width, block.room.bottom))
