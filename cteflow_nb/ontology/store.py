"""What a schema keeps of an ontology: its saved versions, its graphs, and the views of the current one.

Rows are added and never changed, as Spark's plain tables allow nothing else.
"""

import json
import re
import weakref
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from cteflow_nb.compiler.catalog import Rejected
from cteflow_nb.errors import FlowError, Problem, listing
from cteflow_nb.ontology.build import Built
from cteflow_nb.ontology.dialects import Sql
from cteflow_nb.ontology.layout import PREFIX
from cteflow_nb.ontology.settings import Settings
from cteflow_nb.sql.names import quote

FORMAT = 1
_TABLES = {
    "versions": "number integer, saved_at VARCHAR, note VARCHAR, yaml VARCHAR, settings VARCHAR",
    "graphs": "number integer, token VARCHAR, version integer, built_at VARCHAR, is_published boolean, yaml VARCHAR, "
    "settings VARCHAR, facts VARCHAR",
}


class Version(NamedTuple):
    number: int
    saved_at: str
    note: str
    yaml: str
    settings: Settings


@dataclass(frozen=True, eq=False)
class Stored:
    """A graph. That of `resolve()` has no version."""

    token: str
    version: int | None
    built_at: str
    yaml: str
    settings: Settings
    built: Built
    views: Sequence[str]
    before: Sequence[int]
    """The versions that a rollback goes back through, the latest last."""


HELD: weakref.WeakSet[Stored] = weakref.WeakSet()
"""The graphs that this process can still read, whose tables it does not drop."""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


class Store:
    def __init__(self, sql: Sql, schema: str) -> None:
        self._sql, self.schema, self._execute = sql, schema, sql.session.execute
        self._versions, self._graphs = (quote(schema, PREFIX + name) for name in _TABLES)
        tables = sql.tables(schema)
        self._exists = f"{PREFIX}graphs" in tables
        if any((found := re.match(r"cteflow(\d+)_ontology_", name)) and int(found[1]) > FORMAT for name in tables):
            raise FlowError(f"the ontology in the schema {quote(schema)} was stored by a newer cteflow-nb. Upgrade.")

    @classmethod
    def to_change(cls, sql: Sql, schema: str) -> "Store":
        try:
            sql.begin(schema)
            for name, columns in {} if cls(sql, schema)._exists else _TABLES.items():
                sql.session.execute(f"CREATE TABLE {quote(schema, PREFIX + name)} ({columns})")
        except Rejected as error:
            raise FlowError(
                f"an ontology is kept in tables of the schema {quote(schema)}, and this connection cannot create one "
                f"there: {error} Have that schema made with the right to create in it, or choose another with schema=.",
                details=error.details,
            ) from None
        return cls(sql, schema)

    def _rows(self, select: str, *parameters: object) -> list[Any]:
        return self._execute(select, *parameters) if self._exists else []

    def versions(self) -> list[Version]:
        rows = self._rows(
            f"SELECT number, saved_at, note, yaml, settings FROM {self._versions} ORDER BY number, saved_at"
        )
        latest = {
            number: Version(number, at, note, yaml, Settings.from_json(saved)) for number, at, note, yaml, saved in rows
        }
        return list(latest.values())

    def version(self, number: object) -> Version:
        saved = self.versions()
        if found := next((one for one in saved if one.number == number and not isinstance(number, bool)), None):
            return found
        there = f"There are: {listing(str(one.number) for one in saved)}." if saved else "None is saved."
        raise FlowError(f"there is no version {number!r} in the schema {quote(self.schema)}. {there}")

    def numbered(self, yaml: str, settings: Settings, note: str = "") -> Version:
        """The version that this is, or would be. What is saved already keeps its number."""
        saved = self.versions()
        if known := next((one for one in saved if (one.yaml, one.settings) == (yaml, settings)), None):
            return known._replace(saved_at=now(), note=note) if note else known
        return Version(max((one.number for one in saved), default=0) + 1, now(), note, yaml, settings)

    def save(self, version: Version) -> int:
        if version not in self.versions():
            row = *version[:4], version.settings.as_json()
            self._execute(f"INSERT INTO {self._versions} VALUES ($1, $2, $3, $4, $5)", *row)
        return version.number

    def applied(self) -> dict[int, str]:
        """When each version was last applied."""
        select = f"SELECT version, built_at FROM {self._graphs} WHERE version IS NOT NULL ORDER BY number"
        return dict(self._rows(select))

    def next_number(self) -> int:
        return int(self._execute(f"SELECT coalesce(max(number), 0) + 1 FROM {self._graphs}")[0][0])

    def current(self) -> Stored | None:
        columns = "token, version, built_at, yaml, settings, facts"
        for token, version, at, yaml, settings, text in self._rows(
            f"SELECT {columns} FROM {self._graphs} WHERE is_published ORDER BY number DESC LIMIT 1"
        ):
            facts = json.loads(text)
            counts = [{name: (one, two) for name, (one, two) in facts[key].items()} for key in ("labels", "types")]
            built = Built(counts[0], counts[1], [Problem(**problem) for problem in facts["problems"]])
            return Stored(
                token, version, at, yaml, Settings.from_json(settings), built, facts["views"], facts["before"]
            )
        return None

    def active(self) -> Version:
        if (current := self.current()) is None or current.version is None:
            raise FlowError(f"no version is active in the schema {quote(self.schema)}. Apply one first.")
        return self.version(current.version)

    def previous(self) -> Version:
        active, current = self.active().number, self.current()
        if current and current.before:
            return self.version(current.before[-1])
        raise FlowError(f"no version was active before {active}. Name the one to go back to.")

    def add(self, number: int, graph: Stored, version: Version | None, views: dict[str, str] | None) -> None:
        """With `views`, it becomes the current graph. With no transactions, its row is what makes it so."""
        ours = current.views if (current := self.current()) else ()
        there = {name.lower() for name in self._sql.session.tables().get(self.schema, ())}
        if taken := [name for name in views or () if name in there and name not in ours]:
            message = (
                f"the schema {quote(self.schema)} has {listing(taken)} already, where a view of the graph would go."
            )
            raise FlowError(f"{message} Rename that, or choose another schema with schema=.")
        if version:
            self.save(version)
        facts = json.dumps({**asdict(graph.built), "views": graph.views, "before": graph.before})
        row = (
            number,
            graph.token,
            graph.version,
            graph.built_at,
            bool(views),
            graph.yaml,
            graph.settings.as_json(),
            facts,
        )
        self._execute(f"INSERT INTO {self._graphs} VALUES ($1, $2, $3, $4, $5, $6, $7, $8)", *row)
        if views:
            self._publish(views, ours)

    def _publish(self, views: dict[str, str], ours: Sequence[str]) -> None:
        for name in (*views, *(name for name in ours if name not in views)):
            try:
                if name in views:
                    self._sql.replace_view(quote(self.schema, name), views[name])
                else:
                    self._execute(f"DROP VIEW IF EXISTS {quote(self.schema, name)}")
            except Rejected as error:
                detail = "".join(re.findall(r"\nDETAIL: (.*)", error.details or ""))
                message = f"the view {quote(self.schema, name)} could not be replaced: {detail or error}"
                raise FlowError(message, details=error.details) from None

    def sweep(self, keep: Sequence[str]) -> None:
        """Drop the tables of every graph but those, and those that this process holds."""
        kept = {*keep, *(graph.token for graph in list(HELD))}
        for name in self._sql.tables(self.schema):
            if (found := re.match(f"{PREFIX}([0-9a-f]{{12}})_", name)) and found[1] not in kept:
                self._execute(f"DROP TABLE {quote(self.schema, name)}")
        if self._sql.has_transactions:  # of past graphs, only the latest time of each version is needed
            latest = f"SELECT max(number) FROM {self._graphs} GROUP BY version, is_published"
            self._execute(f"DELETE FROM {self._graphs} WHERE number NOT IN ({latest})")

    def latest(self, count: int) -> list[str]:
        return [
            token for (token,) in self._rows(f"SELECT token FROM {self._graphs} ORDER BY number DESC LIMIT {count}")
        ]
