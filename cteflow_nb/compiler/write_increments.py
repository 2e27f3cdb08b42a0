"""Where an incremental write starts, and how little it may read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cteflow_nb.compiler.query import Compiled
from cteflow_nb.sql import buckets, times
from cteflow_nb.sql.dialects import POSTGRES, Dialect
from cteflow_nb.sql.lexer import code
from cteflow_nb.sql.names import matches, quote
from cteflow_nb.sql.spans import Span
from cteflow_nb.steps.arithmetic import Arithmetic
from cteflow_nb.steps.check import Check
from cteflow_nb.steps.filter import Filter
from cteflow_nb.steps.output import Output
from cteflow_nb.steps.resample import Resample

START = "CAST(current_setting('cteflow.start') AS timestamptz)"
"""On PostgreSQL, the first moment that is replaced. A write puts a constant in its place, and dbt sets it."""


@dataclass(frozen=True)
class Increment:
    lookback: Span | None
    bucket: Span | None
    zone: str
    grouped: bool
    """The flow makes buckets of a width that is not known, so the table's own times must tell where one starts."""

    def start(self, dialect: Dialect, latest: str) -> str:
        moment = f"({latest} - {self.lookback.sql})" if self.lookback else latest
        return buckets.start(dialect, moment, self.bucket, self.zone) if self.bucket else moment


def increment(chain: Sequence[Compiled], zone: str) -> Increment:
    output = chain[-1].node.step
    assert isinstance(output, Output)
    lookback = Span.read(output.lookback) if output.lookback else None
    steps = [link.node.step for link in chain if not link.passes_through]
    resamples = [step for step in steps if isinstance(step, Resample)]
    others = [link for link in chain if not isinstance(link.node.step, Resample)]
    grouped = any(_words(link) & {"group", "date_trunc", "date_bin", "time_bucket"} for link in others)
    if not resamples:
        return Increment(lookback, None, zone, grouped)
    grouped = grouped or len({(step.interval, step.timezone) for step in resamples}) > 1
    return Increment(lookback, Span.read(resamples[-1].interval), str(resamples[-1].timezone or zone), grouped)


def narrowed(chain: Sequence[Compiled], zone: str) -> list[Compiled]:
    """The chain, in which a Resample reads only the buckets that are written, if no other can bear on those.

    PostgreSQL moves a condition on the result's time towards the tables by itself, but past a Resample it is a
    condition on the bucket, which no index serves.
    """
    links = {link.node.id: link for link in chain}
    link, output = chain[-1], chain[-1].node.step
    assert isinstance(output, Output)
    while _goes_row_by_row(link, output.time_column):
        link = links[link.node.sources[0]]
    step = link.node.step
    if not isinstance(step, Resample) or step.fill != "off" or not matches(step.time_column, [output.time_column]):
        return list(chain)
    source = links[link.node.sources[0]]
    columns = {column.name: column for column in source.columns or ()}
    if not (found := matches(step.time_column, columns)):
        return list(chain)
    time, name = quote(found[0]), quote(source.cte)
    bucket = buckets.start(
        POSTGRES, times.instant(columns[found[0]], zone), Span.read(step.interval), step.timezone or zone
    )
    # Where the clocks go back, a bucket may be dated a little after its first rows.
    recent = f"{time} >= {START} - INTERVAL '2 hours'\n    AND {bucket} >= {START}"
    sql = f"WITH {name} AS (\n  SELECT * FROM {name}\n  WHERE {time} IS NULL OR {recent}\n)\n{link.sql}"
    return [replace(link, sql=sql) if other is link else other for other in chain]


def _goes_row_by_row(link: Compiled, time: str) -> bool:
    """Whether each row that a node gives comes from one row of its input, and has that row's time."""
    step = link.node.step
    if link.passes_through or isinstance(step, Output):
        return True
    if isinstance(step, Check):
        return step.keep == "all" and not step.unique and not any("(" in rule for rule in step.conditions)
    if isinstance(step, Arithmetic):
        if matches(time, (row["expression_alias"] or row["column"] for row in step.expressions)):
            return False
    elif not isinstance(step, Filter):
        return False
    words = [token.name for token in code(link.sql) if token.kind == "word"]
    return words.count("select") == 1 and not {"over", "table"} & {*words}


def _words(link: Compiled) -> set[str]:
    return {token.name for token in code(link.sql) if token.kind == "word"}
