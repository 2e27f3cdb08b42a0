from cteflow_nb.steps.base import Build, Params, Select, Step, select, step
from cteflow_nb.steps.base.fields import ColumnName, TableName
from cteflow_nb.steps.base.lists import ColumnNames


@step("business", title="Business", inputs=0, order=2, colour="#1f9464", icon="M3 8h18v12H3zM9 8V4h6v4M3 13h18")
class Business(Step):
    """Read reference data from the business schema."""

    table_name = TableName(of="business")
    columns = ColumnNames("Columns", hint="With none chosen, all are read.")
    key_column = ColumnName("Key column", hint="Names the table's key. It does not change the rows.")

    @staticmethod
    def arguments(table_name: str) -> Params:
        return {"table_name": table_name}

    def select(self, build: Build) -> Select:
        table = build.table(build.schemas.business, self.table_name)
        build.column(table, self.key_column)
        return select(build.picked(table, self.columns), table.sql)

    def summary(self) -> str:
        return " · ".join(filter(None, (self.table_name, self.key_column and f"key {self.key_column}")))

    def name(self) -> str:
        return self.table_name
