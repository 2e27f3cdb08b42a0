"""Follow a column back through each node's compiled SQL, to the columns of tables."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from cteflow_nb.compiler.catalog import Catalog
from cteflow_nb.compiler.reading import Reader, column_names, column_of
from cteflow_nb.graph.document import Document
from cteflow_nb.sql.binding import Binding
from cteflow_nb.sql.parsing import Unreadable
from cteflow_nb.sql.slots import Slot


class Spot(NamedTuple):
    """A column of a node."""

    node: str
    column: str


class Origin(NamedTuple):
    """A column of a table."""

    table: str
    column: str

    def __str__(self) -> str:
        return f"{self.table}.{self.column}"


@dataclass
class Feed:
    """What a node makes one of its columns from."""

    spots: list[Spot] = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)
    unknown: str = ""
    """Why there may be more."""
    is_copy: bool = False


def trace(
    document: Document, catalog: Catalog | None, node_id: str, column: str, check_cancelled: Callable[[], None]
) -> dict[Spot, Feed]:
    """Each column on the way, every one after those that it is made from. The last is the one that was asked for."""
    reader = Reader(document, catalog, [document.node(node_id).id], check_cancelled)
    analysis, found = reader.analysis, {}
    wanted = {node_id: {column_of(analysis, node_id, column)}}
    for other in reversed(analysis.nodes):
        check_cancelled()
        if other in wanted:
            for name, feed in reversed(_feeds(reader, other, wanted[other]).items()):
                found[Spot(other, name)] = feed
                for spot in feed.spots:
                    wanted.setdefault(spot.node, set()).add(spot.column)
    return dict(reversed(found.items()))


def _feeds(reader: Reader, node_id: str, wanted: set[str]) -> dict[str, Feed]:
    names = column_names(reader.analysis, node_id) or sorted(wanted)
    try:
        binding = reader.bound(node_id)
    except Unreadable as error:
        return {name: Feed(unknown=str(error)) for name in names if name in wanted}
    is_placed = reader.analysis.nodes[node_id].columns is not None
    return {
        name: _feed(reader, _slot(binding, name, at if is_placed else None, len(names)))
        for at, name in enumerate(names)
        if name in wanted
    }


def _slot(binding: Binding, name: str, position: int | None, width: int) -> Slot:
    """The query's column of that position; or of that name, where a star hides the positions."""
    hidden = [slot for slot in binding.outputs if slot.name is None]
    if position is not None and not hidden and len(binding.outputs) == width:
        return binding.outputs[position]
    return next((slot for slot in binding.outputs if slot.name == name), Slot(None, (), hidden or binding.outputs))


def _feed(reader: Reader, slot: Slot) -> Feed:
    feed = Feed(is_copy=slot.is_copy())
    for table, column in slot.origins():
        if column is None:
            feed.unknown = f"the columns of {reader.node_ids.get(table, table)} are not known"
        elif table in reader.node_ids:
            feed.spots.append(Spot(reader.node_ids[table], column))
        else:
            feed.origins.append(Origin(table, column))
    return feed
