"""A node's rows, as a frame or a file."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa

from cteflow_nb.engines import arrow
from cteflow_nb.engines.csv import write_csv
from cteflow_nb.engines.jobs import interruptibly
from cteflow_nb.engines.parquet import write_parquet
from cteflow_nb.engines.rows import Rows, regrouped
from cteflow_nb.errors import FlowError, warn
from cteflow_nb.flow import calls, execution
from cteflow_nb.flow.base import FlowBase, NodeRef
from cteflow_nb.flow.streaming import Stream
from cteflow_nb.formats import files
from cteflow_nb.formats.files import PathLike

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")


class Fetching(FlowBase):
    def preview(self, node: NodeRef | None = None, limit: int = 100, *, decimals: bool = False) -> pd.DataFrame:
        """The first rows of a node. With `decimals`, `numeric` columns hold exact Decimals in place of floats."""
        if isinstance(limit, bool) or type(limit := calls.plain(limit)) is not int or not 0 <= limit < 2**63:
            raise FlowError(f"limit must be a whole number, 0 or more, not {limit!r}. For all rows, use to_pandas().")
        if self.db is None:
            import pandas as pd

            warn("the flow has no connection, so nothing was run. Give it one: flow.db = cf.connect(…) or cf.demo().")
            return pd.DataFrame()
        return self._run(node, Rows.joined, limit).frame(self._state.document.timezone, decimals=decimals)

    def to_pandas(self, node: NodeRef | None = None, *, decimals: bool = False) -> pd.DataFrame:
        """All the rows of a node."""
        stream = self._stream(node)
        return stream.into(Rows.joined).frame(stream.document.timezone, decimals=decimals)

    def to_batches(
        self, node: NodeRef | None = None, rows: int = 100_000, *, decimals: bool = False
    ) -> Generator[pd.DataFrame]:
        """All the rows of a node, as frames of `rows` rows that are fetched as they are asked for.

        The query starts at the first frame, and holds a connection until the last, or until this is closed or dropped.
        """
        if isinstance(rows, bool) or type(rows := calls.plain(rows)) is not int or not 0 < rows < 2**63:
            raise FlowError(f"rows must be a whole number, 1 or more, not {rows!r}.")
        execution.required(self.db)
        stream = self._stream(node)

        def frames(batches: Iterable[Rows]) -> Iterator[pd.DataFrame]:
            for at, batch in enumerate(regrouped(batches, rows)):
                frame = batch.frame(stream.document.timezone, decimals=decimals)
                frame.index += at * rows
                yield frame

        return stream.through(frames)

    def to_spark(self, node: NodeRef | None = None) -> Any:
        """A node's rows as a lazy DataFrame of the connection's SparkSession. Nothing runs until it is used."""
        db, document, target = execution.required(self.db), self._state.document, self._id(node)
        analysis = interruptibly(lambda job: execution.analyse(document, db, job, target))
        frame = interruptibly(partial(db._lazily, execution.runnable(analysis, target), document.timezone))
        for problem in analysis.problems():
            warn(problem)
        return frame

    def _stream(self, node: NodeRef | None, *, typed: bool = True) -> Stream:
        return Stream(self._state.document, self.db, self._id(node), typed)

    def to_arrow(self, node: NodeRef | None = None) -> pa.Table:
        """All the rows of a node, with exact decimals. `polars.from_arrow` takes the result."""
        return self._typed(node, arrow.table)

    def to_parquet(self, path: PathLike, node: NodeRef | None = None) -> int:
        """Stream all the rows of a node to a file, in the types of `to_arrow`, and return their number."""
        with files.replacing(files.resolved(path)) as file:
            return self._typed(node, partial(write_parquet, file))

    def _typed(self, node: NodeRef | None, consume: Callable[[Iterable[Rows], str, arrow.Tell], T]) -> T:
        """The query runs in another thread, from which a warning would not point at the user's line."""
        notes: list[str] = []
        stream = self._stream(node)
        value = stream.into(lambda batches: consume(batches, stream.document.timezone, notes.append))
        for note in notes:
            warn(note)
        return value

    def to_csv(self, path: PathLike, node: NodeRef | None = None, *, raw: bool = False) -> int:
        """Stream all the rows of a node to a file, and return their number.

        Text that a spreadsheet would run as a formula gets a `'` before it, unless `raw`.
        """
        with files.replacing(files.resolved(path)) as file:
            return self._stream(node, typed=False).into(lambda batches: write_csv(file, batches, raw=raw))
