from cteflow_nb.sql.dialects import minutes
from cteflow_nb.sql.names import quote
from cteflow_nb.steps.base import Build, Params, Select, Step, select, step
from cteflow_nb.steps.base.fields import Expression, Minutes, TableName, TimeColumn
from cteflow_nb.steps.base.lists import ColumnNames


@step("telematics", title="Telematics", inputs=0, order=1, colour="#2f7de1", icon="M2 12h4l3-8 6 16 3-8h4")
class Telematics(Step):
    """Read a time series from the telematics schema."""

    table_name = TableName(of="telematics")
    columns = ColumnNames("Columns", hint="With none chosen, all are read.")
    filter_condition = Expression("Condition", hint="SQL, such as speed > 0")
    time_window_minutes = Minutes("Time window (minutes)", hint="Back from now. Empty reads all time.")
    time_column = TimeColumn()

    @staticmethod
    def arguments(table_name: str) -> Params:
        return {"table_name": table_name}

    def select(self, build: Build) -> Select:
        table = build.table(build.schemas.telematics, self.table_name)
        items = build.picked(table, self.columns)
        where = [build.condition(self.filter_condition, table.sql)]
        if self.time_window_minutes:
            time = build.time_column(table, self.time_column)
            where.insert(0, f"{quote(time.name)} >= now() - {minutes(int(self.time_window_minutes))}")
        return select(items, table.sql, where=where)

    def summary(self) -> str:
        window = self.time_window_minutes and f"last {self.time_window_minutes} min"
        return " · ".join(filter(None, (self.table_name, window, self.filter_condition)))

    def name(self) -> str:
        return self.table_name
