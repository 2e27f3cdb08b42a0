"""Making a graph and storing it, in one transaction if the engine has them. If it fails, the old graph stays."""

import contextlib
import secrets
from collections.abc import Callable, Iterator

from cteflow_nb.compiler.catalog import Rejected
from cteflow_nb.engines import Database
from cteflow_nb.engines.jobs import Job
from cteflow_nb.errors import FlowError, Problem, nearest
from cteflow_nb.ontology import reading, sources
from cteflow_nb.ontology.build import build
from cteflow_nb.ontology.dialects import sql_for
from cteflow_nb.ontology.layout import Layout
from cteflow_nb.ontology.model import Model
from cteflow_nb.ontology.settings import Settings
from cteflow_nb.ontology.store import HELD, Store, Stored, Version, now
from cteflow_nb.ontology.workshop import Workshop


def examine(
    read: reading.Reading, settings: Settings, db: Database | None, job: Job
) -> tuple[dict[str, sources.Found], list[Problem]]:
    """The sources, and every problem in the order of its line."""
    found, problems = sources.find(read.model, settings, db, job) if db else ({}, [])
    every = dict.fromkeys([*read.problems, *problems, *_unused(read.model, settings)])
    return found, sorted(every, key=lambda problem: problem.line or 0)


def _unused(model: Model, settings: Settings) -> Iterator[Problem]:
    identifiers = {name.casefold() for label in model.labels.values() for name in label.identifiers}
    identifiers |= {source.id_field.casefold() for source in model.sources}
    for name in sorted(settings.exclude.keys() - identifiers):
        yield Problem(None, "exclude", f'"{name}" is not among the er_fields of any node.{nearest(name, identifiers)}')
    tables = {entry.table.casefold() for entry in model.entries}
    for name in sorted(settings.flows.keys() - tables):
        yield Problem(None, "flows", f"no node or edge reads clean/{name}.{nearest(name, tables)}")


def refuse(problems: list[Problem]) -> None:
    if errors := [problem for problem in problems if problem.severity == "error"]:
        raise FlowError(problems=errors)


@contextlib.contextmanager
def reading_store(db: Database, schema: str, job: Job) -> Iterator[Store]:
    with db._session("UTC", job) as session:
        yield Store(sql_for(session), schema)


def _before(current: Stored, version: int, back: bool) -> list[int]:
    """A version that is rolled back from is not gone back to."""
    before = [*current.before, *([current.version] if current.version and not back else [])]
    return before[:-1] if before[-1:] == [version] else before


def make(
    db: Database,
    schema: str,
    job: Job,
    yaml: str,
    settings: Settings,
    version: Callable[[Store], Version | None],
    *,
    reset: bool = False,
    back: bool = False,
) -> Stored:
    """`version` is asked once no other change can begin. With None, the graph leaves an active one as it is."""
    read = reading.read(yaml)
    found, problems = examine(read, settings, db, job)
    refuse(problems)
    with db._writing("UTC", job) as session:
        shop = Workshop(session)
        store = Store.to_change(shop.sql, schema)
        saved, current, number = version(store), store.current(), store.next_number()
        new = Layout(schema, secrets.token_hex(6), read.model)
        old = Layout(schema, current.token, Model()) if current and not reset else None
        try:
            built = build(shop, found, settings, new, old, number)
        except Rejected as error:
            raise FlowError(f"the ontology could not be resolved: {error}", details=error.details) from None
        finally:
            if not shop.sql.has_transactions:
                shop.clear()
        built.problems[:0] = problems
        views = new.views(shop.sql.id_type)
        before = _before(current, saved.number, back) if current and saved else []
        graph = Stored(new.token, saved and saved.number, now(), yaml, settings, built, list(views), before)
        # The graph before this one stays too, as another process may be reading it.
        keep = [new.token, *([] if reset else store.latest(1)), *([current.token] if current and not reset else [])]
        store.add(number, graph, saved, views if saved or current is None or current.version is None else None)
        store.sweep(keep)
        HELD.add(graph)
    db._changed()
    return graph
