from collections.abc import Mapping

from cteflow_nb.steps.base import Build, Item, Params, Place, Select, Step, Upstream, listed, select, step
from cteflow_nb.steps.base.columns import claim, every, named
from cteflow_nb.steps.base.fields import ColumnName, NewName
from cteflow_nb.steps.base.lists import ColumnNames, Rows

ICON = "M3 4h5v16H3zM16 4h5v16h-5zM12 4v2M12 11v2M12 18v2"


@step("select", title="Select", inputs=1, order=20, colour="#0369a1", icon=ICON, folder="Columns")
class SelectColumns(Step):
    """Choose, order, rename and drop columns."""

    in_navixy = False

    columns = ColumnNames("Keep", hint="In this order. With none chosen, all are kept.")
    drop = ColumnNames("Drop")
    renames = Rows(
        "Rename", "rename", column=ColumnName("Column", required=True), alias=NewName("New name", required=True)
    )

    @staticmethod
    def arguments(source: Upstream, /, *names: str, rename: Mapping[str, str] | None = None) -> Params:
        if not isinstance(rename, Mapping | None):
            raise TypeError('takes rename as a dict, as in rename={"old": "new"}')
        rows = [{"column": old, "alias": new} for old, new in (rename or {}).items()]
        return {"columns": listed(names), "renames": rows or None}

    def select(self, build: Build) -> Select:
        (source,) = build.inputs
        names = self.columns or ["*"]
        if list(names) == ["*"] and not self.drop and not self.renames:
            return select([source.star], source.sql)
        rest = every(build, source) if "*" in names else ()
        chosen = [build.column(source, name) for name in self.columns if name != "*"]
        at = names.index("*") if "*" in names else 0
        chosen[at:at] = [column for column in rest if column not in chosen]
        dropped, aliases = named(build, source, self.drop), {}
        for row in self.renames:
            column = build.column(source, row["column"])
            if column.name and (column in aliases or column in dropped):
                fate = "renamed twice" if column in aliases else "both renamed and dropped"
                build.fault(row["column"].place, f"{column.name} is {fate}. Remove one of the two.")
            aliases[column] = row["alias"]
        kept = [column for column in dict.fromkeys([*chosen, *aliases]) if column not in dropped]
        taken = {column.name for column in kept if column not in aliases}
        for alias in aliases.values():
            claim(build, alias, alias.place, taken)
        if not kept and (source.columns or "*" not in names):
            build.fault(Place("drop", words="drop"), "no column is left. Keep at least one.")
        items = [Item.of(column, alias=str(aliases.get(column) or column.name)) for column in kept]
        return Select("", None) if "*" in names and source.columns is None else select(items, source.sql)

    def summary(self) -> str:
        renames = ", ".join(f"{row['column']} → {row['alias']}" for row in self.renames)
        drop = f"without {', '.join(self.drop)}" if self.drop else ""
        return " · ".join(filter(None, (", ".join(self.columns), renames, drop))) or "every column"
