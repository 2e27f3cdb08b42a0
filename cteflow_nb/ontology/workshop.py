"""The temporary tables of one resolution, which is one transaction."""

import itertools
import secrets
from collections.abc import Iterable
from typing import Any, NamedTuple

from cteflow_nb.engines.base import Session
from cteflow_nb.ontology.dialects import sql_for


class Made(NamedTuple):
    name: str
    rows: int

    def __str__(self) -> str:
        return self.name


def union(selects: Iterable[str]) -> str:
    return "\nUNION ALL\n".join(selects)


class Workshop:
    def __init__(self, session: Session) -> None:
        self.session, self.sql = session, sql_for(session)
        self._numbers, self._token = itertools.count(1), secrets.token_hex(3)
        self._open: set[str] = set()

    def make(self, hint: str, select: str) -> Made:
        return Made(name := self.name(hint), self.session.create(name, select, temporary=True))

    def name(self, hint: str) -> str:
        """For a temporary table that is about to be made."""
        self._open.add(name := f"cteflow_work_{self._token}_{next(self._numbers)}_{hint}")
        return name

    def keep(self, table: str, select: str) -> int:
        return self.session.create(table, select, temporary=False)

    def row(self, select: str) -> Any:
        return self.session.execute(select)[0]

    def drop(self, *tables: Made) -> None:
        for table in tables:
            self._open.remove(table.name)
            self.session.execute(f"DROP TABLE {table}")

    def clear(self) -> None:
        """A pooled connection would keep them."""
        self.drop(*(Made(name, 0) for name in sorted(self._open)))
