"""Queries on the tables of one stored graph."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from cteflow_nb.compiler.catalog import Rejected
from cteflow_nb.engines import Database
from cteflow_nb.engines.jobs import Job, interruptibly
from cteflow_nb.engines.rows import Rows
from cteflow_nb.errors import FlowError, listing, nearest
from cteflow_nb.ontology import reading
from cteflow_nb.ontology.dialects import Sql, sql_for
from cteflow_nb.ontology.layout import PREFIX, Layout
from cteflow_nb.ontology.model import Label, position
from cteflow_nb.ontology.store import Stored

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")


def chosen(noun: str, name: object, known: list[str]) -> str:
    """The known name that was meant, in any letter case."""
    if isinstance(name, str) and (at := position(name.strip(), known)) is not None:
        return known[at]
    there = f"There are: {listing(known)}." if known else "There are none."
    raise FlowError(f'there is no {noun} "{name}".{nearest(str(name), known)} {there}')


def frame(sql: Sql, select: str) -> pd.DataFrame:
    with contextlib.closing(sql.session.stream(select, typed=True)) as batches:
        return Rows.joined(batches).frame("UTC")


class Reader:
    def __init__(self, db: Database, schema: str, stored: Stored) -> None:
        self._db, self.stored = db, stored
        self.model = reading.read(stored.yaml).model
        self.tables = Layout(schema, stored.token, self.model)

    def label(self, name: object) -> Label:
        return self.model.labels[chosen("label", name, list(self.model.labels))]

    def labels(self, name: object) -> list[Label]:
        return list(self.model.labels.values()) if name is None else [self.label(name)]

    def type(self, name: object) -> str:
        return chosen("edge type", name, list(self.model.types))

    def ask(self, work: Callable[[Sql], T]) -> T:
        def asked(job: Job) -> T:
            with self._db._session("UTC", job) as session:
                sql = sql_for(session)
                try:
                    return work(sql)
                except Rejected:
                    if f"{PREFIX}{self.stored.token}_ids" in sql.tables(self.tables.schema):
                        raise
            raise FlowError("later graphs have replaced this one, and its tables are gone. Take ontology.graph().")

        return interruptibly(asked)

    def frame(self, select: str) -> pd.DataFrame:
        return self.ask(lambda sql: frame(sql, select))
