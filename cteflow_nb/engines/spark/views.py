"""The temporary views that we add to a session: registered frames, and rows that are kept on the executors."""

import contextlib
import secrets
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_schema

from cteflow_nb.engines.spark import values
from cteflow_nb.engines.spark.errors import FAILURES, explained
from cteflow_nb.errors import FlowError
from cteflow_nb.sql.translate.spark import Shape

PREFIX = "cteflow_view_"


class View(NamedTuple):
    name: str
    shape: Shape


class Views:
    def __init__(self, spark: Any) -> None:
        self._spark = spark
        self._made: set[str] = set()
        self.kept: dict[str, View] = {}
        """Those that stand for temporary tables, by the names that our SQL gives them, in lower case."""

    def of_frame(self, frame: Any, shape: Shape | None = None) -> View:
        try:
            if getattr(frame, "sparkSession", None) != self._spark:
                raise FlowError("this is no DataFrame of the connection's own SparkSession.")
            frame.createTempView(name := PREFIX + secrets.token_hex(6))
            self._made.add(name)
            return View(name, shape or values.shape(frame.schema))
        except FAILURES as error:
            raise FlowError(explained(error)) from None

    def of_arrow(self, table: pa.Table) -> View:
        try:
            schema = from_arrow_schema(table.schema, prefer_timestamp_ntz=True)
            return self.of_frame(self._spark.createDataFrame(table, schema))
        except FAILURES as error:
            raise FlowError(explained(error)) from None

    def drop(self, table: str) -> None:
        if view := self.kept.pop(table.lower(), None):
            self._forget(view.name)

    def _forget(self, name: str) -> None:
        self._made.discard(name)
        with contextlib.suppress(*FAILURES, AttributeError):  # a session that has ended has none
            self._spark.catalog.dropTempView(name)

    def close(self) -> None:
        for name in list(self._made):
            self._forget(name)
