"""Rename the tables that users' SQL reads, and leave every other character as typed."""

from collections.abc import Callable, Collection

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.lexer import Token, code, tokens, tree
from cteflow_nb.sql.names import distinct, quote
from cteflow_nb.sql.scopes import Scopes, Source, Usage

Rename = Callable[[str], str | None]


def rename_tables(sql: str, rename: Rename, *, is_query: bool, around: Collection[str] = ()) -> str:
    """Give each table the name that `rename` returns for it. Two names with one new name are one table.

    `around` holds the new names of the tables that the query around an expression reads.
    """
    return _Splice(sql, rename, Usage(tree(sql), is_query=is_query), around).result()


class _Splice:
    def __init__(self, sql: str, rename: Rename, usage: Usage, around: Collection[str]) -> None:
        self.sql, self.rename, self.usage, self.around = sql, rename, usage, around
        self.new_names = {
            source: new
            for source in usage.sources
            if source.table and not source.own_cte and (new := rename(source.table.name))
        }
        self.bound = {token: self._source_of(token, scopes) for token, scopes in usage.qualifiers}
        self.edits: dict[Token, str] = {}

    def result(self) -> str:
        known_as = {source: self._rename_source(source, new) for source, new in self.new_names.items()}
        for token, scopes in self.usage.qualifiers:
            source = self.bound[token]
            new = known_as.get(source) if source else self._around(token, scopes)
            if new and new != token.name:
                self.edits[token] = quote(new)
        return "".join(self.edits.get(token, token.text) for token in tokens(self.sql))

    def _source_of(self, qualifier: Token, scopes: Scopes) -> Source | None:
        """The FROM item of that very name, or else the one that is the same table by its other name."""
        visible = [source for scope in scopes for source in scope]
        if exact := next((source for source in visible if source.name == qualifier.name), None):
            return exact
        same = [source for source in visible if not source.aliased and source in self.new_names]
        new = self.rename(qualifier.name) if same else None
        return None if new in self.around else next((item for item in same if self.new_names[item] == new), None)

    def _around(self, qualifier: Token, scopes: Scopes) -> str | None:
        new = self.rename(qualifier.name) if self.around else None
        if new not in self.around:
            return None
        if any(source.name == new for scope in scopes for source in scope):
            raise FlowError(f'"{qualifier.name}" and "{new}" are one name here. Give the inner table another alias.')
        return new

    def _rename_source(self, source: Source, new: str) -> str:
        """Rename a FROM item's table, and return the name by which its query then knows it."""
        assert source.table
        if new == source.table.name:
            return source.name
        if new in source.ctes:
            self._move_aside(source.ctes[new])
        self.edits[source.table] = quote(new)
        if source.aliased:
            return source.name
        if source.takes_alias and self._needs_alias(source.name, new):
            self.edits[source.table] += f" AS {source.table.text}"
            return source.name
        return new

    def _needs_alias(self, old: str, new: str) -> bool:
        """The new name is taken, or the old one also stands alone, where it may mean the table's whole row."""
        if new in self.around or any(source.name == new for source in self.usage.sources):
            return True
        accounted = {source.table for source in self.new_names} | self.bound.keys()
        return any(token.name == old and token not in accounted for token in code(self.sql))

    def _move_aside(self, cte: Token) -> None:
        """Rename a CTE of the SQL's own that would hide a table under its new name."""
        other = quote(distinct([*{token.name for token in code(self.sql)}, cte.name])[-1])
        self.edits[cte] = other
        for source in self.usage.sources:
            if source.table and source.own_cte == cte:
                keep = source.takes_alias and not source.aliased
                self.edits[source.table] = f"{other} AS {source.table.text}" if keep else other
