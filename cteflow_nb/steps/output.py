import re
from datetime import timedelta

from cteflow_nb.errors import FlowError
from cteflow_nb.sql import spans
from cteflow_nb.sql.columns import MOMENTS, Columns, Kind
from cteflow_nb.sql.names import matches, quote
from cteflow_nb.sql.partitions import Partitioning
from cteflow_nb.steps.base import Build, Params, Place, Select, Step, Upstream, select, step
from cteflow_nb.steps.base.fields import Choice, Expression, Interval, NewName, TimeColumn
from cteflow_nb.steps.base.lists import ColumnNames


class Lookback(Interval):
    def clean(self, text: str) -> str:
        return "" if re.fullmatch(r"0+\s*[a-z]*", text.strip()) else super().clean(text)


def _switch(label: str, hint: str) -> Choice:
    spellings = {"true": "yes", "on": "yes", "false": "no", "off": "no"}
    return Choice(label, ("no", "yes"), default="no", hint=hint, spellings=spellings)


@step("output", title="Output", inputs=1, order=90, colour="#6b8e14", icon="M12 3v12M7 10l5 5 5-5M4 16v4h16v-4")
class Output(Step):
    """Say which table the result belongs in, and how it is to be written. A preview never writes."""

    is_output = True

    table_name = NewName("Table", required=True)
    write_mode = Choice("Write mode", ("append", "overwrite", "upsert", "incremental"), default="append")
    primary_key = ColumnNames("Primary key")
    time_column = TimeColumn()
    partition_by = Expression("Partition by", hint="SQL, such as DATE(device_time)")
    lookback = Lookback("Look-back", ("15min", "1hour", "1day", "7day"), hint="For incremental: how late a row may be")
    skip_existing = _switch("Skip existing keys", "For append")
    add_columns = _switch("Add new columns", "Else a column that the table lacks is refused.")

    @staticmethod
    def arguments(
        source: Upstream, /, table_name: str, mode: str | None = None, *, lookback: str | timedelta | None = None
    ) -> Params:
        return {"table_name": table_name, "write_mode": mode, "lookback": spans.written(lookback or None)}

    def select(self, build: Build) -> Select:
        (source,) = build.inputs
        for name in self.primary_key:
            build.column(source, name)
        if re.fullmatch(r"\w+\.\w+", self.table_name):
            message = "the dot becomes part of the table's name. Choose the schema with cf.connect(…, output_schema=)."
            build.fault(self.table_name.place, message, "warning")
        if (self.write_mode == "upsert" or self.skips) and not self.primary_key:
            purpose = "to skip existing keys" if self.skips else "for upsert"
            build.fault(Place("primary_key", words="primary key"), f"this is required {purpose}.")
        if self.write_mode == "incremental":
            build.time_column(source, self.time_column)
        elif self.lookback:
            build.fault(self.lookback.place, "only an incremental write looks back, so this has no effect.", "warning")
        if self.skip_existing == "yes" and not self.skips:
            build.fault(self.skip_existing.place, "only append skips keys, so this has no effect.", "warning")
        if build.expression(self.partition_by, source.sql, advisory=True):
            try:
                self.partitioning(source.columns)
            except FlowError as error:  # it stops a write, but no preview
                build.fault(self.partition_by.place, str(error), "warning")
        return select([source.star], source.sql)

    @property
    def skips(self) -> bool:
        return self.write_mode == "append" and self.skip_existing == "yes"

    def partitioning(self, columns: Columns | None) -> Partitioning | None:
        """What `partition_by` asks of rows with those columns, or a FlowError with the reason that it cannot be."""
        if not self.partition_by:
            return None
        name, unit = Partitioning.read(self.partition_by)
        kinds = {column.name: column.kind for column in columns or ()}
        name = next(iter(matches(name, kinds)), name)
        if columns is not None and name not in kinds:
            return Partitioning(name, unit)  # the probe of the expression tells of it
        if unit and kinds.get(name) not in (None, *MOMENTS):
            raise FlowError(f"{name} is no date or timestamp, so it has no {unit}s.")
        if unit == "hour" and kinds.get(name) is Kind.DATE:
            raise FlowError(f"{name} is a date, so it has no hours.")
        if not unit and kinds.get(name) in (Kind.TIMESTAMP, Kind.INSTANT):
            raise FlowError(f"this would make a partition for every moment. Write DATE({quote(name)}).")
        if self.primary_key and not matches(name, (part.strip() for part in self.primary_key)):
            raise FlowError(
                f"PostgreSQL keeps a key unique only within a partition, so the primary key must hold {name}. "
                "Add it to the key, or partition by a column of the key."
            )
        return Partitioning(name, unit)

    def beyond_navixy(self) -> list[str]:
        """The settings that Navixy's runtime lacks, without which it would write other rows."""
        used = {"an incremental write": self.write_mode == "incremental", "skip_existing": self.skips}
        return [name for name, is_used in {**used, "add_columns": self.add_columns == "yes"}.items() if is_used]

    def writes(self) -> str:
        return self.table_name

    def summary(self) -> str:
        return f"{self.write_mode} → {self.table_name}" if self.table_name else ""
