from collections.abc import Mapping
from pathlib import PurePath

from cteflow_nb.sql.columns import Column
from cteflow_nb.sql.values import Value, spelled
from cteflow_nb.steps.base import Build, Params, Select, Step, step
from cteflow_nb.steps.base.fields import Text
from cteflow_nb.steps.base.lists import Rows

ICON = "M3 5h18v14H3zM10 9l5 3-5 3z"
COLUMNS = {"node": "text", "table_name": "text", "mode": "text", "written": "bigint"}


@step("subflow", title="Sub-flow", inputs=0, order=91, colour="#7c3aed", icon=ICON, folder="Outputs")
class Subflow(Step):
    """Run another flow's file, with values for its variables. It gives a row for each table that was written."""

    in_navixy = False
    needs_run = True

    path = Text("File", required=True, hint="A .yaml file, beside this flow's or at a full path")
    variables = Rows("Variables", "variable", name=Text("Name", required=True), value=Text("Value"))

    @staticmethod
    def arguments(path: str | PurePath, values: Mapping[str, Value] | None = None) -> Params:
        if not isinstance(values, Mapping | None):
            raise TypeError('takes the values as a dict, as in {"region": "East"}')
        rows = [{"name": name, "value": spelled(value)} for name, value in (values or {}).items()]
        return {"path": str(path), "variables": rows or None}

    def select(self, build: Build) -> Select:
        nulls = ", ".join(f"CAST(NULL AS {kind}) AS {name}" for name, kind in COLUMNS.items())
        return Select(f"SELECT {nulls}\nWHERE false", tuple(map(Column, COLUMNS)))

    def summary(self) -> str:
        return " · ".join(filter(None, (self.path, *(f"{row['name']} = {row['value']}" for row in self.variables))))

    def name(self) -> str:
        return PurePath(self.path).stem
