"""One resolution: from the sources to the tables of a graph."""

from collections.abc import Mapping
from dataclasses import dataclass

from cteflow_nb.errors import FlowError, Problem
from cteflow_nb.ontology import findings, identity, merging, records
from cteflow_nb.ontology.components import PRIME, components
from cteflow_nb.ontology.layout import Layout
from cteflow_nb.ontology.linking import Linker
from cteflow_nb.ontology.settings import Settings
from cteflow_nb.ontology.sources import Found
from cteflow_nb.ontology.staging import stage
from cteflow_nb.ontology.workshop import Workshop, union

_NO_SHARED = "SELECT CAST('' AS text) AS label, CAST('' AS text) AS identifier, CAST('' AS text) AS value, "
_NO_SHARED += "CAST(0 AS bigint) AS records WHERE false"
_NO_LINKS = "SELECT CAST(0 AS bigint) AS a, CAST(0 AS bigint) AS b WHERE false"


@dataclass(frozen=True)
class Built:
    labels: dict[str, tuple[int, int]]
    """The rows and the entities of each."""
    types: dict[str, tuple[int, int]]
    """The edges and the unresolved rows of each."""
    problems: list[Problem]


def build(
    shop: Workshop, found: Mapping[str, Found], settings: Settings, new: Layout, old: Layout | None, number: int
) -> Built:
    """`old` is the graph whose entity ids are handed on, and `number` counts the graphs of the schema."""
    model = new.model
    staged = stage(shop, model, found, settings)
    if sum(staged[source.table].table.rows for source in model.sources) >= PRIME:
        raise FlowError(f"an ontology can have {PRIME - 1:,} records at most.")
    every: list[records.Keyed] = []
    problems: list[Problem] = []
    links, shared = [_NO_LINKS], [_NO_SHARED]
    for label in model.labels.values():
        every.append(rows := records.keyed(shop, label, staged, settings, sum(one.table.rows for one in every)))
        problems += findings.of_label(shop, rows, staged)
        shared += findings.shared_ids(shop, rows, settings)
        for identifier, value, groups in records.repeated(shop, rows):
            links.append(records.links(rows, value, groups))
            shared += [findings.shared(shop, rows, identifier, groups, settings)] if identifier else []
    edge_tables = {link.table for link in model.links}
    shop.drop(*(one.table for name, one in staged.items() if name not in edge_tables))
    shop.keep(new.table("shared"), union(shared))
    problems += findings.of_shared(shop, new)
    named = identity.assign(shop, every, components(shop, shop.make("links", union(links))), new, old, number)
    shop.sql.index_keys(new.table("lives"), ["entity"])
    labels = {rows.label.name: (rows.table.rows, merging.write(shop, rows, named, new)) for rows in every}
    linker, types = Linker(shop, staged, new), {}
    for type, its_links in model.types.items():
        counts = linker.write(type)
        types[type] = counts.edges, counts.unresolved
        problems += findings.of_edges(its_links[0], counts.unmatched)
    shop.clear()
    return Built(labels, types, problems)
