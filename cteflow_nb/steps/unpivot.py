from cteflow_nb.sql.lexer import indent
from cteflow_nb.sql.names import literal, quote
from cteflow_nb.steps.base import Build, Item, Params, Place, Select, Step, Upstream, listed, select, step
from cteflow_nb.steps.base.columns import beside, claim, clash, every, named, spare
from cteflow_nb.steps.base.fields import Choice, NewName
from cteflow_nb.steps.base.lists import ColumnNames

ICON = "M3 3h18v5H3zM3 12h5v9H3zM18 12v2a4 4 0 0 1-4 4h-2M14 15.5l-2.5 2.5 2.5 2.5"


@step("unpivot", title="Unpivot", inputs=1, order=23, colour="#be185d", icon=ICON, folder="Columns")
class Unpivot(Step):
    """Turn columns into rows of a name and a value: from wide to long."""

    in_navixy = False
    needs_columns = True

    columns = ColumnNames("Columns", required=True, hint="Each becomes a row. The others are repeated.")
    name_column = NewName("Names go in", default="variable")
    value_column = NewName("Values go in", default="value")
    nulls = Choice("NULL values", ("keep", "drop"), default="keep")

    @staticmethod
    def arguments(source: Upstream, /, *names: str) -> Params:
        return {"columns": listed(names)}

    def select(self, build: Build) -> Select:
        (source,) = build.inputs
        stacked, columns = named(build, source, self.columns), every(build, source)
        if pair := clash(stacked):
            types = " and ".join(f"{column.name} is of type {column.type}" for column in pair)
            message = f"{types}, so they cannot share a column. Convert one in an Arithmetic node first."
            build.fault(Place("columns", words="columns"), message)
        kept = [column for column in columns if column not in stacked]
        taken = {column.name for column in kept}
        name, value = (claim(build, str(new), new.place, taken) for new in (self.name_column, self.value_column))
        which = quote(spare(name, (column.name for column in columns)))
        arms = "\n".join(f"WHEN {literal(column.name)} THEN {beside(column, stacked)}" for column in stacked)
        chosen = f"CASE {which}\n{indent(arms)}\nEND"
        names = ", ".join(f"({literal(column.name)})" for column in stacked)
        result = select(
            [*map(Item.of, kept), Item.named(which, name), Item.computed(chosen, value)],
            f"{source.sql}\nCROSS JOIN (VALUES {names}) AS stacked ({which})",
            where=[f"{chosen} IS NOT NULL"] if self.nulls == "drop" else [],
        )
        return result if source.columns is not None else Select("", None)

    def summary(self) -> str:
        return f"{', '.join(self.columns)} → {self.name_column}, {self.value_column}" if self.columns else ""
