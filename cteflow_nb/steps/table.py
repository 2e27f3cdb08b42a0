from cteflow_nb.steps.base import Build, Params, Select, Step, select, step
from cteflow_nb.steps.base.fields import SchemaName, TableName
from cteflow_nb.steps.base.lists import ColumnNames


@step("table", title="Table", inputs=0, order=3, colour="#12909e", icon="M3 4h18v16H3zM3 10h18M3 15h18M10 4v16")
class Table(Step):
    """Read a table or view of any schema."""

    in_navixy = False

    schema = SchemaName("Schema", hint="Empty uses the search path.")
    table_name = TableName()
    columns = ColumnNames("Columns", hint="With none chosen, all are read.")

    @staticmethod
    def arguments(table_name: str, schema: str | None = None) -> Params:
        return {"table_name": table_name, "schema": schema}

    def select(self, build: Build) -> Select:
        table = build.table(self.schema or None, self.table_name)
        return select(build.picked(table, self.columns), table.sql)

    def summary(self) -> str:
        return ".".join(filter(None, (self.schema, self.table_name)))

    def name(self) -> str:
        return self.table_name
