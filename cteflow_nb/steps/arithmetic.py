from collections.abc import Mapping

from cteflow_nb.sql.lexer import code
from cteflow_nb.sql.names import matches
from cteflow_nb.steps.base import Build, Item, Params, Select, Step, Upstream, select, step
from cteflow_nb.steps.base.fields import ColumnName, Expression, NewName
from cteflow_nb.steps.base.lists import Row, Rows

ICON = "M4 7h7M7.5 3.5v7M14 7h7M5 15l5 5M10 15l-5 5M14 15.5h7M14 19.5h7"


@step("arithmetic", title="Arithmetic", inputs=1, order=7, colour="#d1497f", icon=ICON)
class Arithmetic(Step):
    """Add columns, or replace them, with SQL expressions."""

    needs_columns = True

    expressions = Rows(
        "Expressions",
        "expression",
        required=True,
        expression_alias=NewName("Alias", required=True, hint="The column to add or replace"),
        expression=Expression("Expression", required=True, hint="SQL, such as speed * 1.2"),
        column=ColumnName("Source column", hint="Optional"),
    )

    @staticmethod
    def arguments(source: Upstream, named: Mapping[str, str] | None = None, /, **more: str) -> Params:
        rows = [{"expression": sql, "expression_alias": alias} for alias, sql in {**(named or {}), **more}.items()]
        return {"expressions": rows or None}

    def select(self, build: Build) -> Select:
        (source,) = build.inputs
        existing = [column.name for column in source.columns or ()]
        computed: dict[str, Item] = {}
        for row in self.expressions:
            build.column(source, row["column"])
            sql, alias = build.expression(row["expression"], source.sql), row["expression_alias"]
            name = build.column(source, alias).name if matches(alias, existing) else str(alias)
            if name in computed:
                build.fault(alias.place, f'two expressions are named "{name}". Rename one.')
            elif name:
                computed[name] = Item.computed(sql, name)
            if source.columns is None and sql and self._reads_its_alias(row):
                message = f'to replace "{alias}" in place, the input\'s columns must be known. Connect, or list them.'
                build.fault(alias.place, message, "warning")
        if computed.keys().isdisjoint(existing):
            return select([source.star, *computed.values()], source.sql)
        kept = [computed.pop(column.name, Item.of(column)) for column in source.columns or ()]
        return select([*kept, *computed.values()], source.sql)

    @staticmethod
    def _reads_its_alias(row: Row) -> bool:
        read = [row["column"], *(token.name for token in code(row["expression"]))]
        return bool(row["expression_alias"] and matches(row["expression_alias"], read))

    def summary(self) -> str:
        if len(self.expressions) == 1:
            return f"{self.expressions[0]['expression_alias']} = {self.expressions[0]['expression']}"
        return ", ".join(row["expression_alias"] for row in self.expressions)
