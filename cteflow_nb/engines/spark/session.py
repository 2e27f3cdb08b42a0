"""Work on Spark in one time zone. It takes PostgreSQL's SQL, and translates each query whole."""

import contextlib
import re
import secrets
import threading
from collections.abc import Callable, Collection, Generator, Iterator
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa
from pyspark.logger import PySparkLogger

from cteflow_nb.compiler.catalog import Rejected, Revision, TableList
from cteflow_nb.engines.base import HIDDEN_TABLE, Session, Unavailable, timed_out
from cteflow_nb.engines.jobs import Cancelled, Job
from cteflow_nb.engines.rows import Rows
from cteflow_nb.engines.spark import errors, values
from cteflow_nb.engines.spark.views import PREFIX, View
from cteflow_nb.errors import FlowError
from cteflow_nb.sql.columns import Columns
from cteflow_nb.sql.dialects import SPARK
from cteflow_nb.sql.lexer import code
from cteflow_nb.sql.names import literal
from cteflow_nb.sql.translate.scopes import distinct
from cteflow_nb.sql.translate.spark import ForSpark, Setting, Shape, spelling, to_spark
from cteflow_nb.sql.translate.terms import refusing

if TYPE_CHECKING:
    from cteflow_nb.engines.spark import Spark

_WORKING = threading.local()
# PySpark logs each error that it raises, with its frames, to the notebook.
PySparkLogger.getLogger("SQLQueryContextLogger").addFilter(lambda _: not getattr(_WORKING, "depth", 0))


class _Tags(NamedTuple):
    add: Callable[[str], object]
    remove: Callable[[str], object]
    cancel: Callable[[str], object]


class SparkSession(Session):
    dialect = SPARK

    def __init__(self, db: "Spark", timezone: str, job: Job) -> None:
        self.schemas, self.timeout, self.database = db._schemas, db.timeout, db._number
        self.spark, self._db, self.timezone, self._job = db._spark, db, timezone, job
        self._frames: dict[str, View] = {name.lower(): view for name, view in db._registered.items()}
        self._tag, self._late = f"cteflow-{secrets.token_hex(8)}", False
        self._running_as = self._tag
        self._shapes: dict[str, Shape | None] = {}

    def cancel(self) -> None:
        with contextlib.suppress(*errors.FAILURES):
            self._tags.cancel(self._tag)

    @cached_property
    def _tags(self) -> "_Tags":
        """A classic session's own tags do not reach the job of toArrow."""
        if type(self.spark).__module__.startswith("pyspark.sql.connect"):
            return _Tags(self.spark.addTag, self.spark.removeTag, self.spark.interruptTag)
        context = self.spark.sparkContext
        return _Tags(context.addJobTag, context.removeJobTag, context.cancelJobsWithTag)

    @contextlib.contextmanager
    def asking(self) -> Iterator[None]:
        """Spark's errors become ours."""
        self._job.check()
        _WORKING.depth = getattr(_WORKING, "depth", 0) + 1
        try:
            yield
        except errors.FAILURES as error:
            if self._job.cancelled:
                raise Cancelled from None
            if self._late:
                raise timed_out(self.timeout) from None
            if errors.is_gone(error):
                raise Unavailable("the Spark session has ended, or cannot be reached. Connect again.") from None
            raise Rejected(errors.explained(error), details=errors.details(error)) from None
        finally:
            _WORKING.depth -= 1

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """The jobs that this thread starts can be cancelled, and are at the timeout."""
        done = threading.Event()

        def watch() -> None:
            wait = self.timeout
            while not done.wait(wait):
                self._late, wait = True, 0.1
                self.cancel()

        with self.asking():
            self._tags.add(self._running_as)
            threading.Thread(target=watch, name="cteflow-timeout", daemon=True).start()
            try:
                yield
            finally:
                done.set()
                self._tags.remove(self._running_as)

    @contextlib.contextmanager
    def uncancelled(self) -> Iterator[None]:
        """For what must not stop halfway."""
        kept = self._job, self._tag, self.timeout, self._late
        self._job, self._running_as, self.timeout, self._late = Job(), f"{self._tag}-whole", None, False
        try:
            yield
        finally:
            self._job, self._running_as, self.timeout, self._late = kept

    @cached_property
    def _ansi(self) -> bool:
        with self.asking():
            return bool(self.spark.conf.get("spark.sql.ansi.enabled").lower() == "true")

    def shape(self, schema: str | None, name: str) -> Shape | None:
        if schema is None and (view := self._db._views.kept.get(name.lower()) or self._frames.get(name.lower())):
            return view.shape
        if (table := spelling.name(schema, name)) not in self._shapes:
            with self.asking():
                exists = self.spark.catalog.tableExists(table)
                self._shapes[table] = values.shape(self.spark.table(table).schema) if exists else None
        return self._shapes[table]

    def refresh(self, schema: str, name: str) -> None:
        """Spark remembers a table's files, and would miss those that another session has written."""
        with self.asking():
            if self.spark.catalog.tableExists(table := spelling.name(schema, name)):
                self.spark.catalog.refreshTable(table)

    def translated(self, select: str, *, lenient: bool = True, shown: bool = False) -> ForSpark:
        """A query that is only `shown` names registered frames as the flow does."""
        views = {} if shown else {name: view.name for name, view in {**self._frames, **self._db._views.kept}.items()}
        try:
            return to_spark(select, self.shape, Setting(self.timezone, self._ansi, lenient), views)
        except FlowError as error:
            raise Rejected(str(error)) if type(error) is FlowError else error from None

    def tables(self) -> TableList:
        listed: dict[str | None, list[str]] = {}
        with self.asking():
            temporary = [name for name, _ in self.listed(None)]
            for (schema,) in self.spark.sql("SHOW NAMESPACES").collect():
                schema = schema.strip("`")
                listed[schema] = sorted(name for name, is_temporary in self.listed(schema) if not is_temporary)
        listed[None] = sorted({*temporary, *self._db._registered})
        hidden = re.compile(f"{HIDDEN_TABLE}|{PREFIX}")
        return {schema: [name for name in names if not hidden.match(name)] for schema, names in listed.items()}

    def listed(self, schema: str | None) -> list[tuple[str, bool]]:
        """Each table and view of a schema, or of the session's own, with whether it is temporary."""
        with self.asking():
            if not self.spark.catalog.databaseExists(spelling.name(schema or self.spark.catalog.currentDatabase())):
                return []
            rows = self.spark.sql(f"SHOW TABLES{f' IN {spelling.name(schema)}' if schema else ''}").collect()
        return [(row.tableName, row.isTemporary) for row in rows]

    def spellings(self) -> TableList:
        """Spark finds a table in any letter case, and a large catalog is slow to list."""
        return {}

    def views(self, names: Collection[str]) -> list[tuple[str, str, str]]:
        return []

    def revision(self, nodes: int) -> Revision | None:
        return None

    def describe(self, select: str) -> Columns:
        """The types are the translation's. Spark is asked once whether it takes the query."""
        found = self.translated(select, lenient=False)
        with self._db._lock:
            known = self._db._analysed.get(key := f"{found.sql}{sorted(self._shapes.items(), key=str)}")
        if not known:
            with self.asking():
                _ = self.spark.sql(found.sql).schema
            with self._db._lock:
                self._db._analysed[key] = True
        return values.columns(found.names, found.types)

    def lazily(self, select: str) -> Any:
        found = self.translated(select)
        with self.asking():
            return self.spark.sql(found.sql).toDF(*distinct(found.names))

    def _numbered(self, found: ForSpark) -> Any:
        return self.spark.sql(found.sql).toDF(*(f"c{at}" for at in range(len(found.names))))

    def fetch(self, select: str) -> Generator[Rows]:
        return self.stream(select, typed=False)

    def stream(self, select: str, *, typed: bool) -> Generator[Rows]:
        found = self.translated(select)
        items = [f"{values.selected(at, known, self.timezone)} AS c{at}" for at, known in enumerate(found.types)]
        with self.running():
            table = self._numbered(found).selectExpr(*items).toArrow()
        for batch in table.to_batches() or [pa.RecordBatch.from_pylist([], table.schema)]:
            self._job.check()
            yield values.rows(batch, found.names, found.types, self.timezone)

    def evaluate(self, select: str) -> None:
        found = self.translated(select)
        with self.running():
            self._numbered(found).write.format("noop").mode("overwrite").save()

    def execute(self, sql: str, *parameters: object) -> list[Any]:
        sql = _with_values(sql, parameters)
        if re.match(r"\s*(SELECT|WITH)\b", sql):
            found = self.translated(sql)
            with self.running():
                return [tuple(row) for row in self._numbered(found).collect()]
        for is_mark, part in groupby(code(sql), lambda token: token.text == ";"):
            words = [] if is_mark else list(part)
            if words and [token.name for token in words[:2]] == ["drop", "table"] and words[-2].text != ".":
                self.drop(words[-1].name)
            elif words:
                with refusing("Spark", ""):
                    self.run(spelling.spelled(sql[words[0].start : words[-1].start + len(words[-1].text)]))
        return []

    def run(self, statement: str) -> None:
        """A command in Spark's own SQL."""
        self._shapes.clear()
        with self.running():
            self.spark.sql(statement)

    def store(self, table: str, select: str, *, trusted: bool) -> int:
        return self.create(table, select, temporary=True)

    def create(self, table: str, select: str, *, temporary: bool) -> int:
        """A temporary table's rows are kept by the executors, in memory and on their disks."""
        found = self.translated(select)
        if not temporary:
            self.run(f"CREATE TABLE {spelling.spelled(table)} AS\n{found.sql}")
            return int(self.execute(f"SELECT count(*) FROM {table}")[0][0])
        with self.running():
            frame = self.spark.sql(found.sql).toDF(*found.names).localCheckpoint(eager=False)
            rows = int(frame.count())
        self._db._views.kept[code(table)[-1].name.lower()] = self._db._views.of_frame(
            frame, Shape(found.names, found.types)
        )
        return rows

    def drop(self, table: str) -> None:
        """A temporary one, even after a cancel."""
        self._db._views.drop(table)

    def give(self, table: str, rows: pa.Table) -> None:
        """Make a temporary table of rows that Python has."""
        self._db._views.kept[table.lower()] = self._db._views.of_arrow(rows)

    def define_view(self, view: str, select: str) -> None:
        self.run(f"CREATE OR REPLACE VIEW {spelling.spelled(view)} AS\n{self.translated(select).sql}")


def _with_values(sql: str, parameters: tuple[object, ...]) -> str:
    def written(value: object) -> str:
        if isinstance(value, list):
            return f"ARRAY[{', '.join(map(written, value))}]"
        return literal(value) if isinstance(value, str) else "NULL" if value is None else str(value)

    quoted_or_number = r"""'[^']*'|"[^"]*"|\$(\d+)"""
    return re.sub(quoted_or_number, lambda m: written(parameters[int(m[1]) - 1]) if m[1] and parameters else m[0], sql)
