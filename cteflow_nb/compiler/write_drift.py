"""Warnings where an incremental write could leave older rows unlike those of a full rebuild."""

from collections.abc import Iterator, Sequence

from cteflow_nb.compiler.query import Compiled
from cteflow_nb.sql import hindsight
from cteflow_nb.sql.dialects import Dialect
from cteflow_nb.steps.asof_join import AsofJoin
from cteflow_nb.steps.base import Fault, Step
from cteflow_nb.steps.output import Output
from cteflow_nb.steps.resample import Resample
from cteflow_nb.steps.telematics import Telematics


def is_incremental(step: Step | None) -> bool:
    return isinstance(step, Output) and step.write_mode == "incremental"


def faults(output: Step | None, feeding: Sequence[Compiled], dialect: Dialect) -> Iterator[Fault]:
    assert isinstance(output, Output)
    times = {output.time_column.lower()}
    for link in reversed(feeding):
        step, cause = link.node.step, None
        if link.passes_through or not link.sql:
            continue
        if isinstance(step, Telematics) and step.time_window_minutes:
            message = (
                f"{link.node.id} reads only the last {step.time_window_minutes} minutes. Where the write starts "
                "before that, rows are replaced by fewer. Clear the time window: an incremental write needs none."
            )
            yield Fault(output.write_mode.place, message, "warning")
        elif isinstance(step, Resample) and step.fill != "off":
            cause = "gaps that are filled once a later row comes"
        elif isinstance(step, AsofJoin):
            cause = None if step.direction == "backward" else "a match with later rows"
        else:
            cause, times = hindsight.reach(link.sql, dialect, times)
        if cause:
            message = (
                f"{link.node.id} has {cause}, so the flow could change rows from before the look-back, "
                "which an incremental write leaves as they are. If it does, use overwrite."
            )
            yield Fault(output.write_mode.place, message, "warning")
