"""The tables of one resolved graph. This is a stored format: see "What is stored" in docs/ontology.md.

Columns are named by position, `k0` for a label's first identifier and `p0` for its first property, so that no name
of a user's can meet one of ours.
"""

from dataclasses import dataclass

from cteflow_nb.ontology.checks import RECORDS
from cteflow_nb.ontology.model import Label, Model, position
from cteflow_nb.sql.names import distinct, literal, quote

PREFIX = "cteflow1_ontology_"


def key(label: Label, identifier: str) -> str:
    return f"k{position(identifier, label.identifiers)}"


def value(label: Label, property: str) -> str:
    return f"p{position(property, label.properties)}"


def by_source(label: Label, attribute: str) -> str:
    """An attribute of a record's source, as SQL."""
    texts = [getattr(source, attribute) for source in label.sources]
    cases = " ".join(f"WHEN {at} THEN {literal(text) if text else 'NULL'}" for at, text in enumerate(texts))
    return f"CAST(CASE source {cases} END AS text)"


def _named(ours: dict[str, str], properties: tuple[str, ...]) -> str:
    """A select list in which a property that has one of our names gets `_2`."""
    values = [*ours.values(), *(f"p{at}" for at in range(len(properties)))]
    names = distinct([*ours, *properties], ignore_case=True)
    return ", ".join(f"{sql} AS {quote(name)}" for sql, name in zip(values, names, strict=True))


@dataclass(frozen=True)
class Layout:
    schema: str
    token: str
    model: Model

    def table(self, name: str) -> str:
        """One of those that a graph has one of: `ids`, `lives`, `merges` and `shared`."""
        return quote(self.schema, f"{PREFIX}{self.token}_{name}")

    def records(self, label: Label) -> str:
        return self.table(f"records_{list(self.model.labels).index(label.name)}")

    def entities(self, label: Label) -> str:
        return self.table(f"entities_{list(self.model.labels).index(label.name)}")

    def edges(self, type: str) -> str:
        return self.table(f"edges_{list(self.model.types).index(type)}")

    def unresolved(self, type: str) -> str:
        return self.table(f"unresolved_{list(self.model.types).index(type)}")

    def select_entities(self, label: Label, id_type: str = "text", rows: str = "") -> str:
        """`rows` is a part of the table, to read in its place."""
        columns = _named({"entity_id": f"CAST(entity AS {id_type})"}, label.properties)
        return f"SELECT {columns} FROM {rows or self.entities(label)} AS stored"

    def select_records(self, label: Label, id_type: str = "text", rows: str = "") -> str:
        ours = {"entity_id": f"CAST(entity AS {id_type})", "source": by_source(label, "path")}
        ours |= {"connector_instance": by_source(label, "instance"), "record_id": "id"}
        return f"SELECT {_named(ours, label.properties)} FROM {rows or self.records(label)} AS stored"

    def select_edges(self, type: str, id_type: str = "text") -> str:
        ours = {"from_label": "from_label", "from_id": f"CAST(from_id AS {id_type})"}
        ours |= {"to_label": "to_label", "to_id": f"CAST(to_id AS {id_type})", "row_count": "row_count"}
        return f"SELECT {_named(ours, self.model.edge_properties(type))} FROM {self.edges(type)} AS stored"

    def views(self, id_type: str) -> dict[str, str]:
        """What flows and other tools read, by name."""
        views = {type.lower(): self.select_edges(type, id_type) for type in self.model.types}
        for name, label in self.model.labels.items():
            views[name.lower()] = self.select_entities(label, id_type)
            views[name.lower() + RECORDS] = self.select_records(label, id_type)
        return views
