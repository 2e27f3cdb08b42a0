"""Spark, classic or Spark Connect, through the user's own session. None of its settings is ever changed."""

import contextlib
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
from cachetools import LRUCache

from cteflow_nb.compiler.catalog import Schemas
from cteflow_nb.engines.base import Database, Unavailable
from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.schedules import Reach
from cteflow_nb.engines.scratch import Scratch
from cteflow_nb.engines.spark import frames, writing
from cteflow_nb.engines.spark.errors import FAILURES, explained
from cteflow_nb.engines.spark.scratch import SparkScratch
from cteflow_nb.engines.spark.session import SparkSession
from cteflow_nb.engines.spark.views import View, Views
from cteflow_nb.errors import FlowError
from cteflow_nb.sql.translate.spark import spelling

# No SQL can be written that means the same under the other value of these.
_NEEDED = {
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.orderByOrdinal": "true",
    "spark.sql.groupByOrdinal": "true",
    "spark.sql.legacy.statisticalAggregate": "false",
    "spark.sql.legacy.interval.enabled": "false",
    "spark.sql.legacy.setopsPrecedence.enabled": "false",
}
_ONE_WRITER = threading.RLock()


def _remote(url: str) -> Any:
    """A session that gives up on its server in seconds and not in ten minutes."""
    from pyspark.sql.connect.client.retries import DefaultPolicy
    from pyspark.sql.connect.session import SparkSession as Remote

    try:
        session = Remote.builder.remote(url).create()
    except (*FAILURES, ValueError):  # the URL is not repeated: it may hold a token
        raise FlowError("this is no address of Spark Connect. Write it as sc://host:15002.") from None
    session.client.set_retry_policies([DefaultPolicy(max_retries=3)])
    return session


def _stop(session: Any) -> None:
    with contextlib.suppress(*FAILURES), warnings.catch_warnings(action="ignore"):
        session.stop()


class Spark(Database):
    _has_transactions = False
    _writer = writing

    def __init__(self, spark: Any, schemas: Schemas, timeout: float | None) -> None:
        self._stop: Callable[[], object] = lambda: None
        if isinstance(spark, str):
            self._stop = weakref.finalize(self, _stop, spark := _remote(spark))
        self._spark, self._views = spark, Views(spark)
        self._analysed: LRUCache[str, bool] = LRUCache(2_000)
        try:
            version, settings = spark.version, {name: spark.conf.get(name, usual) for name, usual in _NEEDED.items()}
        except FAILURES as error:
            self._disconnect()
            raise Unavailable(f"could not connect to Spark: {explained(error)}") from None
        if int(version.partition(".")[0]) < 4:
            raise FlowError(f"this is Spark {version}, and cteflow-nb needs Spark 4 or later.")
        for name, usual in _NEEDED.items():
            if settings[name].lower() != usual:
                raise FlowError(f"with {name} set to {settings[name]}, Spark would give other rows. Set it to {usual}.")
        super().__init__(f"Spark {version}", schemas, timeout)

    @contextlib.contextmanager
    def _session(self, timezone: str, job: Job) -> Iterator[SparkSession]:
        session = SparkSession(self, timezone, job)
        with job.stopped_by(session.cancel):
            yield session

    @contextlib.contextmanager
    def _writing(self, timezone: str, job: Job, *, commit: bool = True) -> Iterator[SparkSession]:
        """Spark has no transactions, so nothing is taken back. Two jobs that write one folder spoil each other's."""
        while not _ONE_WRITER.acquire(timeout=0.05):
            job.check()
        try:
            with self._session(timezone, job) as session:
                yield session
        finally:
            _ONE_WRITER.release()

    def _scratch(self) -> Scratch:
        return SparkScratch(self)

    def _held(self, table: pa.Table, notes: list[str]) -> View:
        return self._views.of_arrow(frames.for_spark(table, notes))

    def _register(self, name: str, source: object, options: Any) -> list[str]:
        """A DataFrame of Spark's stays where it is."""
        if type(source).__module__.startswith("pyspark.sql"):
            self._keep(self._checked(name), self._views.of_frame(source))
            return []
        return super()._register(name, source, options)

    def _native(self, select: str, timezone: str, job: Job) -> str:
        with self._session(timezone, job) as session:
            return spelling.with_comments(session.translated(select, shown=True).sql, select)

    def _lazily(self, select: str, timezone: str, job: Job) -> Any:
        with self._session(timezone, job) as session:
            return session.lazily(select)

    def _disconnect(self) -> None:
        self._views.close()
        self._stop()

    def _from_a_shell(self) -> Reach:
        return Reach(["--db", "sc://HOST"], {}, "Put the address of a Spark Connect server in place of HOST.")
