"""Finding what each `clean/x` stands for in a database: a flow, a registered frame or a table."""

from collections.abc import Iterator
from dataclasses import dataclass

from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.compiler.catalog import Tables, no_column
from cteflow_nb.engines import Database
from cteflow_nb.engines.base import Unavailable
from cteflow_nb.engines.jobs import Job
from cteflow_nb.errors import FlowError, Problem, listing, nearest
from cteflow_nb.flow import execution
from cteflow_nb.formats import yaml_read
from cteflow_nb.ontology.model import SCHEMA, Model, Spot
from cteflow_nb.ontology.settings import FlowSource, Settings
from cteflow_nb.sql.columns import Column, Columns
from cteflow_nb.sql.names import matches


@dataclass(frozen=True)
class Found:
    sql: str
    """To stand after FROM."""
    columns: Columns
    timezone: str = "UTC"
    note: str = ""

    def column(self, name: str) -> Column:
        names = [column.name for column in self.columns]
        if len(found := matches(name, names)) == 1:
            return self.columns[names.index(found[0])]
        if found:
            raise FlowError(f'"{name}" could be {" or ".join(found)}. Write it in its own letter case.')
        raise FlowError(f"{no_column(name)}{nearest(name, names)}\nThe source has: {listing(names)}.")


def needs(model: Model) -> Iterator[tuple[str, Spot, str, str]]:
    """Each column that the model reads: its table, the place and key that name it, and its name."""
    for source in model.sources:
        yield from ((source.table, source.spot, "properties", name) for name in source.properties)
    for link in model.links:
        yield from ((link.table, link.spot, "properties", name) for name in link.properties)
        for end in link.ends:
            key = next(key for key in ("source_column", "join_key", "match_field", "") if key in {*end.spot.lines, ""})
            yield from ((link.table, end.spot, key, match.column) for match in end.matches)


def find(model: Model, settings: Settings, db: Database, job: Job) -> tuple[dict[str, Found], list[Problem]]:
    found: dict[str, Found] = {}
    problems = []
    spots = {entry.table: entry.spot for entry in reversed(model.entries) if entry.table}
    with db._session("UTC", job) as session:
        tables = Tables(session)
        for name, spot in spots.items():
            try:
                flow = settings.flows.get(name.casefold())
                found[name] = _flow(flow, db, job) if flow else _table(name, tables, db)
            except Unavailable:
                raise
            except FlowError as error:
                job.check()
                problems.append(spot.problem("source", str(error)))
            else:
                problems += [spot.problem("source", found[name].note, "warning")] if found[name].note else []
    for table, spot, key, name in needs(model):
        try:
            if table in found:
                found[table].column(name)
        except FlowError as error:
            problems.append(spot.problem(key, str(error)))
    return found, problems


def _flow(flow: FlowSource, db: Database, job: Job) -> Found:
    document = yaml_read.read(flow.yaml).document
    analysis = execution.analyse(document, db, job, flow.node)
    return Found(
        f"(\n{execution.runnable(analysis, flow.node)}\n) AS flow",
        analysis.nodes[flow.node].columns or (),
        document.timezone,
        _warnings(analysis),
    )


def _warnings(analysis: Analysis) -> str:
    return "\n".join(f"in its flow, {problem}" for problem in analysis.problems())


def _table(name: str, tables: Tables, db: Database) -> Found:
    """A frame that is registered under the whole path hides the table. One under the bare name does not."""
    frames, note = db._frames(), ""
    if whole := next((path for path in (f"{SCHEMA}/{name}", f"{SCHEMA}.{name}") if path.lower() in frames), None):
        table = tables.find(None, whole)
    elif name.lower() in frames and not matches(name, tables.listed().get(SCHEMA, ())):
        table = tables.find(None, name)
    else:
        try:
            table = tables.find(SCHEMA, name)
        except Unavailable:
            raise
        except FlowError as error:
            there = f"\nRegistered: {listing(db.registered())}." if frames else ""
            raise FlowError(
                f'{error}\nIt may also be a frame, with db.register("{name}", …), or a flow.{there}'
            ) from None
        if name.lower() in frames:
            note = f'the table {SCHEMA}.{name} is read, not the frame "{name}". '
            note += f'For that, register it as "{SCHEMA}/{name}".'
    return Found(table.sql, table.columns or (), note=note)
