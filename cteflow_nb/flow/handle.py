"""A node of a flow, as Python holds it."""

from __future__ import annotations

import copy
from collections.abc import Callable, Generator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from cteflow_nb.compiler.naming import cte_names
from cteflow_nb.errors import FlowError, listing, nearest
from cteflow_nb.flow import calls
from cteflow_nb.formats.files import PathLike
from cteflow_nb.graph import edits, sequencing
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.graph.handling import HANDLING, plain_condition
from cteflow_nb.sql.names import matches, quote
from cteflow_nb.steps.base.lists import Rows
from cteflow_nb.views import outline
from cteflow_nb.views.chart import Chart
from cteflow_nb.views.joins import JoinReport
from cteflow_nb.views.lineage import Lineage
from cteflow_nb.views.query import Query
from cteflow_nb.views.written import Written

if TYPE_CHECKING:
    import pandas as pd

    from cteflow_nb.flow.flow import Flow

_SETTINGS = (*HANDLING, "memo")


class Handle:
    """A node. Its parameters are attributes to read and set, and each node type that can follow it is a method.

    So is how a run treats it: `breakpoint`, `on_error`, `retries`, `retry_seconds`, `conditions`, `go_to` and `memo`.
    `handling` holds all of those. In an f-string it gives the name by which SQL reads it.
    """

    flow: Flow
    id: str

    def __init__(self, flow: Flow, node_id: str) -> None:
        vars(self).update(flow=flow, id=node_id)

    @property
    def _node(self) -> Node:
        return self.flow._state.document.node(self.id)

    @property
    def _fields(self) -> Mapping[str, object]:
        return self._node.step.fields if self._node.step else {}

    @property
    def type(self) -> str:
        return self._node.type

    @property
    def label(self) -> str:
        return self._node.name

    @property
    def description(self) -> str:
        return self._node.description

    @property
    def disabled(self) -> bool:
        """A disabled node with one input passes its rows through. Any other has none, nor has what depends on it."""
        return self._node.id in self.flow._state.document.disabled

    @property
    def colour(self) -> str | None:
        return self._node.colour or None

    @property
    def inputs(self) -> list[Handle]:
        return [self.flow[source] for source in self._node.sources]

    @property
    def params(self) -> Mapping[str, Any]:
        """The parameters as stored. Change them with `set`."""
        return MappingProxyType(copy.deepcopy(dict(self._node.params)))

    @property
    def cte(self) -> str:
        return cte_names(self.flow._state.document.nodes)[self._node.id]

    @property
    def sql(self) -> str:
        """The whole query that ends in this node."""
        return self.compile().sql

    def set(self, **changes: Any) -> Self:
        """Change parameters, `label`, `description`, `colour`, `disabled` or a run's settings, as one undo step.

        None unsets one. Where the node's type has a parameter of a setting's name, that is meant: see `set_handling`.
        """
        settings = {
            name: changes.pop(name) for name in _SETTINGS if name in changes and self._is_setting(name, changes)
        }
        handle = self._handling(settings)
        texts = {"colour": edits.colour(changes.pop("colour"))} if "colour" in changes else {}
        texts |= {name: calls.text(name, changes.pop(name)) for name in ("label", "description") if name in changes}
        disabled = calls.flag("disabled", changes.pop("disabled")) if "disabled" in changes else None
        for name in changes.keys() - self._fields.keys() - self._node.params.keys():
            hint = nearest(name, self._fields) or nearest(name, _SETTINGS, cutoff=0.8)
            known = f"{hint}\nIt has: {listing(self._fields)}."
            raise FlowError(f'{self._node} has no parameter "{name}".{known}')
        params = calls.plain(changes)

        def edit(document: Document) -> Document:
            document = edits.update(edits.set_params(document, self.id, params), self.id, **texts)
            document = handle(document)
            return document if disabled is None else edits.switch(document, self.id, disabled=disabled)

        self.flow._state.edit(edit)
        return self

    def set_handling(self, **settings: Any) -> Self:
        """As `set`, for a run's settings alone, whatever parameters the node's type has."""
        self.flow._state.edit(self._handling(settings))
        return self

    def _is_setting(self, name: str, changes: Mapping[str, Any]) -> bool:
        """A Check's own `conditions` are SQL, so mappings can only be a run's."""
        if name != "conditions" or name not in self._fields or isinstance(self._fields[name], Rows):
            return name not in self._fields
        listed = changes[name] if isinstance(changes[name], list | tuple) else [changes[name]]
        return any(isinstance(one, Mapping) for one in listed)

    def _handling(self, settings: dict[str, Any]) -> Callable[[Document], Document]:
        memo = {"description": calls.text("memo", settings.pop("memo") or "")} if "memo" in settings else {}
        if isinstance(settings.get("go_to"), Handle):
            settings["go_to"] = self.flow._id(settings["go_to"])
        return lambda document: sequencing.set_handling(edits.update(document, self.id, **memo), self.id, **settings)

    def _settings(self) -> dict[str, Any]:
        handling = self._node.handling
        conditions = [*map(plain_condition, handling.conditions)]
        return vars(handling) | {"conditions": conditions, "go_to": handling.go_to or None, "memo": self.description}

    def compile(self, *, dialect: str | None = None) -> Query:
        return self.flow.compile(self, dialect=dialect)

    def preview(self, limit: int = 100, *, decimals: bool = False) -> pd.DataFrame:
        return self.flow.preview(self, limit, decimals=decimals)

    def to_pandas(self, *, decimals: bool = False) -> pd.DataFrame:
        return self.flow.to_pandas(self, decimals=decimals)

    def to_batches(self, rows: int = 100_000, *, decimals: bool = False) -> Generator[pd.DataFrame]:
        return self.flow.to_batches(self, rows, decimals=decimals)

    def to_csv(self, path: PathLike, *, raw: bool = False) -> int:
        return self.flow.to_csv(path, self, raw=raw)

    def to_arrow(self) -> pa.Table:
        return self.flow.to_arrow(self)

    def to_spark(self) -> Any:
        return self.flow.to_spark(self)

    def to_parquet(self, path: PathLike) -> int:
        return self.flow.to_parquet(path, self)

    def write(self, *, dry_run: bool = False) -> Written:
        return self.flow.write(self, dry_run=dry_run)

    def rename_column(self, old: str, new: str) -> Handle:
        return self.flow.rename_column(self, old, new)

    def lineage(self, column: str) -> Lineage:
        return self.flow.lineage(column, self)

    def count(self) -> int:
        return self.flow.count(self)

    def profile(self, limit: int | None = None) -> pd.DataFrame:
        return self.flow.profile(self, limit)

    def chart(self, *, value: str | None = None, by: str | None = None, time: str | None = None) -> Chart:
        return self.flow.chart(self, value=value, by=by, time=time)

    def join_report(self) -> JoinReport:
        return self.flow.join_report(self)

    def suggest_keys(self, right: Handle | str) -> list[tuple[str, str]]:
        return self.flow.suggest_keys(self, right)

    def failures(self) -> pd.DataFrame:
        return self.flow.failures(self)

    def _values_of(self, column: str, most: int) -> list[str]:
        return self.flow._measure(self, lambda measuring, node_id: measuring.values(node_id, column, most))

    def _column_named(self, name: str) -> str:
        columns = self.flow._analysis(self.id)[0].nodes[self.id].columns
        found = matches(name, (column.name for column in columns or ()))
        return found[0] if len(found) == 1 else name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("flow", "id"):
            raise AttributeError(name)
        if step := calls.methods(on_node=True).get(name):
            return calls.method(self.flow, step, self)
        if name in self._fields:
            return self.params.get(name)
        if name in _SETTINGS:
            return self._settings()[name]
        if name == "handling":
            return MappingProxyType(self._settings())
        raise AttributeError(f'{self._node} has no method or parameter "{name}".{nearest(name, dir(self))}')

    def __setattr__(self, name: str, value: Any) -> None:
        self.set(**{name: value})

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *calls.methods(on_node=True), *{*self._fields, *_SETTINGS, "handling"}]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Handle) and (other.flow, other.id) == (self.flow, self.id)

    def __hash__(self) -> int:
        return hash((self.flow, self.id))

    def __format__(self, spec: str) -> str:
        return format(quote(self.cte), spec)

    def __repr__(self) -> str:
        node = self.flow._state.document.nodes.get(self.id)
        return f"<{node}: {node.summary}>" if node else f"<{self.id}, which was removed>"

    def _repr_html_(self) -> str | None:
        return outline.as_html(self.flow._analysis(self.id)[0], self.id) if self.id in self.flow else None
