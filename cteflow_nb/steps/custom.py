from cteflow_nb.sql.columns import Column
from cteflow_nb.sql.inspection import result_names
from cteflow_nb.steps.base import Build, Params, Select, Step, Upstream, step
from cteflow_nb.steps.base.fields import Query


@step(
    "custom", title="Custom SQL", inputs=None, order=8, colour="#64748b", icon="M8 7l-5 5 5 5M16 7l5 5-5 5M14 4l-4 16"
)
class Custom(Step):
    """Write any one SELECT. It reads its inputs by their ids."""

    custom_sql = Query("SQL", required=True)

    @staticmethod
    def arguments(*sql_and_inputs: str | Upstream, sql: str | None = None) -> Params:
        texts = [text for text in (*sql_and_inputs, sql) if isinstance(text, str)]
        if len(texts) > 1:
            raise TypeError("takes one SQL text; its other inputs are nodes")
        return {"custom_sql": texts[0] if texts else None}

    @staticmethod
    def starter(first_input: str) -> Params:
        return {"custom_sql": f"SELECT *\nFROM {first_input}"}

    def select(self, build: Build) -> Select:
        sql = build.query(self.custom_sql)
        if build.connected or not sql:
            return Select(sql, None)
        names = result_names(sql, build.column_names(), build.dialect)
        return Select(sql, None if names is None else tuple(map(Column, names)))

    def summary(self) -> str:
        return self.custom_sql[:200]
