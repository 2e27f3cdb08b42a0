from cteflow_nb.sql.columns import Column
from cteflow_nb.sql.names import matches, quote
from cteflow_nb.steps.base import Build, Input, Item, Params, Place, Select, Step, Upstream, select, step
from cteflow_nb.steps.base.columns import beside, clash, every
from cteflow_nb.steps.base.fields import Choice

ICON = "M4 3h16v6H4zM4 15h16v6H4zM12 9v6M9 12h6"
Holders = dict[int, Column]  # by the number of each input that has the column


@step("union", title="Union", inputs=None, order=13, colour="#4f46e5", icon=ICON, folder="Rows")
class Union(Step):
    """Stack the rows of any number of inputs, matching their columns by name."""

    in_navixy = False
    needs_columns = True

    duplicates = Choice("Duplicate rows", ("keep", "drop"), default="keep")

    @staticmethod
    def arguments(*inputs: Upstream) -> Params:
        if not all(hasattr(source, "cte") for source in inputs):
            raise TypeError("takes nodes, one by one, as in a.union(b, c) or a.union(*others)")
        return {}

    def select(self, build: Build) -> Select:
        if not build.inputs:
            build.fault(Place("sources"), "this node takes one input or more, and has 0. Connect them.")
            return Select("", None)
        if len(build.inputs) == 1:
            (source,) = build.inputs
            return select([source.star], source.sql, distinct="DISTINCT" if self.duplicates == "drop" else "")
        columns = self._matched(build)
        parts = [
            select([self._item(build.inputs, at, *entry) for entry in columns.items()], source.sql)
            for at, source in enumerate(build.inputs)
        ]
        sql = f"\nUNION{' ALL' if self.duplicates != 'drop' else ''}\n".join(part.sql for part in parts)
        known = all(source.columns is not None for source in build.inputs)
        return Select(sql, tuple(map(Column, columns))) if known else Select("", None)

    @staticmethod
    def _matched(build: Build) -> dict[str, Holders]:
        found: dict[str, Holders] = {}
        for at, source in enumerate(build.inputs):
            own = {column.name: column for column in every(build, source)}
            for name, column in own.items():
                free = [other for other in found if at not in found[other] and (other == name or other not in own)]
                same = matches(name, free)
                found.setdefault(same[0] if len(same) == 1 else name, {})[at] = column
        for name, holders in found.items():
            if pair := clash(list(holders.values())):
                homes = {column: build.inputs[at].name for at, column in reversed(holders.items())}
                types = " and ".join(f"{column.type} in {homes[column]}" for column in pair)
                build.fault(Place(), f"{name} is of type {types}. Convert one in an Arithmetic node first.")
        return found

    @staticmethod
    def _item(inputs: tuple[Input, ...], at: int, name: str, holders: Holders) -> Item:
        if at in holders:
            sql = beside(holders[at], holders.values())
        elif at == 0 and (first := min(holders)) > 1:  # PostgreSQL makes text of two NULLs that have no type
            sql = f"(SELECT {quote(holders[first].name)} FROM {inputs[first].sql} WHERE false)"
        else:
            sql = "NULL"
        return Item.named(sql, name)

    def summary(self) -> str:
        return "by name, without duplicates" if self.duplicates == "drop" else "by name"
