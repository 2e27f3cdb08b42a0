"""The SQL that differs between the dialects in which a flow can be written."""

from abc import ABC, abstractmethod
from datetime import timedelta

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.columns import Column, Kind
from cteflow_nb.sql.names import literal, quote
from cteflow_nb.sql.scopes import QUERY_STARTS
from cteflow_nb.sql.translate import Lookup, Translation, to_duckdb

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def minutes(count: int) -> str:
    return f"INTERVAL '{count} minute{'' if count == 1 else 's'}'"


class Dialect(ABC):
    name: str
    title: str
    query_starts = QUERY_STARTS
    ignores_case = False
    """Whether "a" and "A" are one name."""
    shares_ctes = True
    """Whether a CTE that is read twice is sure to be worked out once."""
    most_ctes: int
    """The size of the largest query that we run."""

    @abstractmethod
    def bucket(self, instant: str, width: timedelta, zone: str) -> str:
        """The instant at which the bucket of `instant` starts. Hours and days are those of `zone`."""

    @abstractmethod
    def first(self, value: Column, time: str, *, latest: bool) -> str:
        """The aggregate that takes the earliest or latest value that is not NULL."""

    def translate(self, select: str, written_in: "Dialect", lookup: Lookup) -> Translation:
        raise FlowError(
            f"this flow is written in {written_in.title}'s dialect, which cannot be translated for {self.title}. "
            f"Run it on {written_in.title}."
        )

    def _order(self, value: Column, time: str, latest: bool) -> str:
        # The value settles a tie in time, so that every run and every engine takes the same row.
        keys = [f"{time} DESC NULLS LAST" if latest else time]
        if value.kind not in (Kind.JSON, Kind.ARRAY, Kind.OTHER) and quote(value.name) != time:
            keys.append(quote(value.name) + (" DESC" if latest else ""))
        return "ORDER BY " + ", ".join(keys)


class Postgres(Dialect):
    name = "postgres"
    title = "PostgreSQL"
    most_ctes = 2_500  # planning, which cannot be cancelled, grows with the square of this

    def bucket(self, instant: str, width: timedelta, zone: str) -> str:
        if width < HOUR:
            return f"date_bin({minutes(width.seconds // 60)}, {instant}, TIMESTAMPTZ '1970-01-01 00:00:00+00')"
        return f"date_trunc('{'day' if width == DAY else 'hour'}', {instant}, {literal(zone)})"

    def first(self, value: Column, time: str, *, latest: bool) -> str:
        name = quote(value.name)
        # An array of arrays is one array of two dimensions, and [1] of that is NULL.
        element = f"CAST({name} AS text)" if value.kind is Kind.ARRAY else name
        taken = f"(array_agg({element} {self._order(value, time, latest)}) FILTER (WHERE {name} IS NOT NULL))[1]"
        return f"CAST({taken} AS {value.type})" if value.kind is Kind.ARRAY else taken


class DuckDB(Dialect):
    name = "duckdb"
    title = "DuckDB"
    query_starts = QUERY_STARTS | {"from", "pivot", "unpivot"}
    ignores_case = True
    shares_ctes = False
    most_ctes = 500  # each CTE counts towards DuckDB's limit of 1,000 on the depth of a query

    def bucket(self, instant: str, width: timedelta, zone: str) -> str:
        if width < HOUR or zone == "UTC":
            return f"time_bucket({minutes(width // timedelta(minutes=1))}, CAST({instant} AS timestamptz))"
        local = f"timezone({literal(zone)}, CAST({instant} AS timestamptz))"
        if width == DAY:
            return f"timezone({literal(zone)}, date_trunc('day', {local}))"
        # Going back from the instant, not forward from the wall clock, keeps the repeated hour apart.
        start = f"{instant} - ({local} - date_trunc('hour', {local}))"
        return f"CASE WHEN isfinite({instant}) THEN {start} ELSE {instant} END"

    def first(self, value: Column, time: str, *, latest: bool) -> str:
        name = quote(value.name)
        return f"first({name} {self._order(value, time, latest)}) FILTER (WHERE {name} IS NOT NULL)"

    def translate(self, select: str, written_in: Dialect, lookup: Lookup) -> Translation:
        return to_duckdb(select, lookup)


POSTGRES, DUCKDB = Postgres(), DuckDB()
DIALECTS: dict[str, Dialect] = {dialect.name: dialect for dialect in (POSTGRES, DUCKDB)}
