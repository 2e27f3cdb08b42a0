from cteflow_nb.steps.base import Build, Params, Place, Select, Step, Upstream, select, step
from cteflow_nb.steps.base.fields import Choice, Expression, NewName, TimeColumn
from cteflow_nb.steps.base.lists import ColumnNames


@step("output", title="Output", inputs=1, order=90, colour="#6b8e14", icon="M12 3v12M7 10l5 5 5-5M4 16v4h16v-4")
class Output(Step):
    """Say which table the result belongs in, and how it is to be written. A preview never writes."""

    is_output = True

    table_name = NewName("Table", required=True)
    write_mode = Choice("Write mode", ("append", "overwrite", "upsert"), default="append")
    primary_key = ColumnNames("Primary key")
    time_column = TimeColumn()
    partition_by = Expression("Partition by", hint="SQL, such as DATE(device_time)")

    @staticmethod
    def arguments(source: Upstream, /, table_name: str, mode: str | None = None) -> Params:
        return {"table_name": table_name, "write_mode": mode}

    def select(self, build: Build) -> Select:
        (source,) = build.inputs
        for name in self.primary_key:
            build.column(source, name)
        if self.write_mode == "upsert" and not self.primary_key:
            build.fault(Place("primary_key", words="primary key"), "this is required for upsert.")
        build.expression(self.partition_by, source.sql, advisory=True)
        return select([source.star], source.sql)

    def writes(self) -> str:
        return self.table_name

    def summary(self) -> str:
        return f"{self.write_mode} → {self.table_name}" if self.table_name else ""
