"""Node types that users write: what they may be called, and a guard around their code."""

import functools
import keyword
import re
import traceback
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from cteflow_nb.errors import FlowError
from cteflow_nb.sql import fragments
from cteflow_nb.sql.columns import Column
from cteflow_nb.sql.inspection import result_names
from cteflow_nb.steps.base.build import Build
from cteflow_nb.steps.base.places import Place
from cteflow_nb.steps.base.select import Select

if TYPE_CHECKING:
    from cteflow_nb.steps.base.step import Step

RESERVED = {"id", "flow", "python"}
"""Names that no node type can have. Flows and nodes add those of their own attributes."""
_OF_NODES = {"id", "label", "description", "disabled", "flow", "params", "faults"}


def is_built_in(cls: type) -> bool:
    return cls.__module__.startswith("cteflow_nb.")


def check(cls: "type[Step]", base: type, known: "Mapping[str, type[Step]]") -> None:
    """Refuse a type that could not be saved, called or drawn."""
    where = f"The node type {cls.type!r}"
    for name in (cls.type, cls.method):
        if not re.fullmatch(r"[a-z][a-z0-9_]*", str(name)) or keyword.iskeyword(name):
            raise FlowError(f"{where}: {name!r} must be a Python name in lower case, such as z_score.")
    for other in known.values():
        if {cls.type, cls.method} & {other.type, other.method} and (is_built_in(other) or other.type != cls.type):
            raise FlowError(f"{where}: that name belongs to the {other.title} step. Choose another.")
    import_module("cteflow_nb.flow")  # which fills RESERVED, and which the package loads only on demand
    if cls.type == "python" or cls.method in RESERVED:
        raise FlowError(f'{where}: "{cls.method}" has a meaning for flows or nodes already. Choose another name.')
    for name in cls.fields:
        if name in {*dir(base), *base.__annotations__, *_OF_NODES} or name.startswith("_"):
            raise FlowError(f'{where}: a field cannot be named "{name}", which every node has. Choose another name.')
    if getattr(cls.select, "__isabstractmethod__", False):
        raise FlowError(f"{where} needs a method select(self, build) that returns its SQL.")
    if cls.inputs is not None and (type(cls.inputs) is not int or cls.inputs < 0):
        raise FlowError(f"{where}: inputs is a whole number, or None for any number.")
    if not re.fullmatch(r"#[0-9a-fA-F]{6}", str(cls.colour)):
        raise FlowError(f'{where}: write its colour as "#475569".')
    if not re.fullmatch(r"[Mm][-+.,\s0-9MmLlHhVvCcSsQqTtAaZze]*", str(cls.icon)):
        raise FlowError(f'{where}: its icon is the data of an SVG path, such as "M4 4h16v16H4z".')


def guarded_select(select: Callable[[Any, Build], Select | str]) -> Callable[[Any, Build], Select]:
    """`select`, called only when the node is complete. What goes wrong in it is a problem of the node."""

    @functools.wraps(select)
    def guarded(self: "Step", build: Build) -> Select:
        if any(fault.severity == "error" for fault in build.faults):
            return Select("", None)
        if build.connected and any(source.columns is None for source in build.inputs):
            return Select("", None)  # an input has a problem of its own
        try:
            made = select(self, build)
            if not isinstance(made, str | Select):
                raise FlowError(f"{type(self).__name__}.select must return its SQL as text, not {type(made).__name__}.")
            if any(fault.severity == "error" for fault in build.faults):
                return Select("", None)
            sql = fragments.statement(made if isinstance(made, str) else made.sql, build.dialect)
        except Exception as error:
            if isinstance(error, FlowError) and type(error) is not FlowError:  # cancelled, or the connection is gone
                raise
            build.fault(Place(), _explained(error, select))
            return Select("", None)
        names = None if build.connected else result_names(sql, build.column_names(), build.dialect)
        return Select(sql, None if names is None else tuple(map(Column, names)))

    return guarded


def guarded_summary(summary: Callable[[Any], str]) -> Callable[[Any], str]:
    @functools.wraps(summary)
    def guarded(self: "Step") -> str:
        try:
            return str(summary(self))
        except Exception as error:
            return "" if self.faults else _explained(error, summary)

    return guarded


def _explained(error: Exception, function: Callable[..., object]) -> str:
    if isinstance(error, FlowError):
        return str(error)
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code is function.__code__]
    place = f" at line {lines[0]}" if lines else ""
    return f"{function.__qualname__.rpartition('>.')[2]} raised {type(error).__name__}{place}: {error}"
