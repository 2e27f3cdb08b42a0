"""The SQL that differs between the dialects in which a flow can be written."""

from abc import ABC, abstractmethod

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.columns import Column, Kind
from cteflow_nb.sql.names import literal, quote
from cteflow_nb.sql.scopes import QUERY_STARTS
from cteflow_nb.sql.translate import Lookup, Translation, to_duckdb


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
    numbering = "row_number() OVER ()"
    """Numbers that grow in the order in which the rows come."""

    def by_code_point(self, sql: str, kind: Kind | None) -> str:
        """A value to sort or compare, in the order that every engine and Python give it, whatever the locale."""
        return sql

    def as_instant(self, moment: str) -> str:
        return moment

    @abstractmethod
    def truncated(self, unit: str, instant: str, zone: str) -> str:
        """The instant at which the hour, day, week or month of `instant` starts in `zone`."""

    @abstractmethod
    def binned(self, width: str, moment: str, origin: str) -> str:
        """The last moment up to `moment` that is a whole number of widths from `origin`."""

    @abstractmethod
    def series(self, first: str, last: str, step: str) -> str:
        """An entry of a select list that gives a row for each step."""

    @abstractmethod
    def between(self, earlier: str, later: str) -> str:
        """The time that passes between two moments, to compare with another such."""

    @abstractmethod
    def first(self, value: Column, order: str, where: str) -> str:
        """The aggregate that takes the first value, in that order, of the rows that meet a condition."""

    def translate(self, select: str, written_in: "Dialect", lookup: Lookup) -> Translation:
        raise FlowError(
            f"this flow is written in {written_in.title}'s dialect, which cannot be translated for {self.title}. "
            f"Run it on {written_in.title}."
        )


class Postgres(Dialect):
    name = "postgres"
    title = "PostgreSQL"
    most_ctes = 2_500  # planning, which cannot be cancelled, grows with the square of this

    def by_code_point(self, sql: str, kind: Kind | None) -> str:
        return f'{sql} COLLATE "C"' if kind is Kind.TEXT else sql

    def truncated(self, unit: str, instant: str, zone: str) -> str:
        return f"date_trunc('{unit}', {instant}, {literal(zone)})"

    def binned(self, width: str, moment: str, origin: str) -> str:
        return f"date_bin({width}, {moment}, {origin})"

    def series(self, first: str, last: str, step: str) -> str:
        return f"generate_series({first}, {last}, {step})"

    def between(self, earlier: str, later: str) -> str:
        return f"{later} - {earlier}"

    def first(self, value: Column, order: str, where: str) -> str:
        name = quote(value.name)
        # An array of arrays is one array of two dimensions, and [1] of that is NULL.
        element = f"CAST({name} AS text)" if value.kind is Kind.ARRAY else name
        taken = f"(array_agg({element} ORDER BY {order}) FILTER (WHERE {where}))[1]"
        return f"CAST({taken} AS {value.type})" if value.kind is Kind.ARRAY else taken


class DuckDB(Dialect):
    name = "duckdb"
    title = "DuckDB"
    query_starts = QUERY_STARTS | {"from", "pivot", "unpivot"}
    ignores_case = True
    shares_ctes = False
    most_ctes = 500  # each CTE counts towards DuckDB's limit of 1,000 on the depth of a query

    def as_instant(self, moment: str) -> str:
        return f"CAST({moment} AS timestamptz)"

    def truncated(self, unit: str, instant: str, zone: str) -> str:
        local = f"timezone({literal(zone)}, {instant})"
        if unit != "hour":
            return f"timezone({literal(zone)}, date_trunc('{unit}', {local}))"
        # Going back from the instant, not forward from the wall clock, keeps the repeated hour apart.
        start = f"{instant} - ({local} - date_trunc('hour', {local}))"
        return f"CASE WHEN isfinite({instant}) THEN {start} ELSE {instant} END"

    def binned(self, width: str, moment: str, origin: str) -> str:
        return f"time_bucket({width}, {moment}, {origin})"

    def series(self, first: str, last: str, step: str) -> str:
        return f"unnest(generate_series({first}, {last}, {step}))"

    def between(self, earlier: str, later: str) -> str:
        # Its own difference counts days on the wall clock, and epoch_us takes no instant in nanoseconds.
        return " - ".join(f"epoch_us({moment} AT TIME ZONE 'UTC')" for moment in (later, earlier))

    def first(self, value: Column, order: str, where: str) -> str:
        return f"first({quote(value.name)} ORDER BY {order}) FILTER (WHERE {where})"

    def translate(self, select: str, written_in: Dialect, lookup: Lookup) -> Translation:
        return to_duckdb(select, lookup)


class Spark(Postgres):
    """No flow is written in it. Its engine takes PostgreSQL's SQL, and translates each query whole."""

    name = "spark"
    title = "Spark"
    ignores_case = True
    most_ctes = 500
    numbering = "monotonically_increasing_id()"  # a window over every row would bring them all to one task

    def translate(self, select: str, written_in: Dialect, lookup: Lookup) -> Translation:
        return Translation(select, (), ()) if written_in is POSTGRES else super().translate(select, written_in, lookup)


POSTGRES, DUCKDB, SPARK = Postgres(), DuckDB(), Spark()
DIALECTS: dict[str, Dialect] = {dialect.name: dialect for dialect in (POSTGRES, DUCKDB)}
