"""Blocks in columns from left to right, each column in the order from top to bottom that it had."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

import networkx as nx

from cteflow_nb.graph import boxes
from cteflow_nb.graph.blocks import Block
from cteflow_nb.graph.layout import COLUMN, ROW

ACROSS, DOWN = COLUMN - boxes.CARD_WIDTH, ROW - boxes.CARD_HEIGHT


def arrange(blocks: Sequence[Block], edges: Iterable[tuple[Block, Block]]) -> None:
    """The result depends only on the edges and that order, and keeps the top left corner, so it can be repeated."""
    graph: nx.DiGraph[Block] = nx.DiGraph()
    graph.add_nodes_from(blocks)
    graph.add_edges_from(edge for edge in edges if edge[0] is not edge[1] and all(end in graph for end in edge))
    corner, columns = boxes.around(block.box for block in blocks), _columns(graph)
    left = 0.0
    for column in columns:
        inset = max(block.box.x - block.room.x for block in column)
        for block in column:
            block.dx += left + inset - block.box.x
        left = max(block.room.right for block in column) + ACROSS
        _stack(column, [None] * len(column))
    rightwards, leftwards = (columns, graph.pred), (columns[::-1], graph.succ)
    for sweep, neighbours in (rightwards, leftwards, rightwards):
        for column in sweep:
            _stack(column, [fmean(map(_middle, neighbours[b])) if neighbours[b] else None for b in column], moved=True)
    now = boxes.around(block.box for block in blocks)
    for block in blocks:
        block.dx, block.dy = block.dx + corner.x - now.x, block.dy + corner.y - now.y


def _middle(block: Block) -> float:
    return block.box.y + block.box.height / 2


def _columns(graph: "nx.DiGraph[Block]") -> list[list[Block]]:
    knots = nx.condensation(graph)  # edges in and out of a container can make a cycle that the nodes do not have
    depth = {knot: at for at, generation in enumerate(nx.topological_generations(knots)) for knot in generation}
    for knot in knots:
        if not knots.pred[knot] and knots.succ[knot]:  # a source stands beside its first reader
            depth[knot] = min(depth[reader] for reader in knots.succ[knot]) - 1
    columns = defaultdict(list)
    for block in sorted(graph, key=lambda other: (_middle(other), other.box.x)):
        columns[depth[knots.graph["mapping"][block]]].append(block)
    return [columns[at] for at in sorted(columns)]


def _stack(column: Sequence[Block], middles: Sequence[float | None], *, moved: bool = False) -> None:
    """Put each block as near to its wanted middle as order and spacing allow: an isotonic regression.

    A block that wants no place gives way to those that do.
    """
    runs: list[tuple[float, float, int]] = []  # where the column's top would be for a run, its weight, its length
    offsets, offset = [], 0.0
    for block, middle in zip(column, middles, strict=True):
        offsets.append(offset)
        top = block.room.y + (0 if middle is None else middle - _middle(block)) - offset if moved else 0
        weight, length = 1e-9 if middle is None else 1.0, 1
        while runs and runs[-1][0] >= top:
            other, heavy, long = runs.pop()
            top, weight, length = (top * weight + other * heavy) / (weight + heavy), weight + heavy, length + long
        runs.append((top, weight, length))
        offset += block.room.height + DOWN
    tops = [round(top) for top, _, length in runs for _ in range(length)]
    for block, top, below in zip(column, tops, offsets, strict=True):
        block.dy += top + below - block.room.y
