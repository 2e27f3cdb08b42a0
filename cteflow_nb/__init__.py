"""A graph of SQL steps that lives in a notebook, compiles to one query of CTEs, and runs where the data is."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cteflow_nb import steps
    from cteflow_nb.designer import Designer
    from cteflow_nb.engines import Database, connect, demo
    from cteflow_nb.errors import FlowError, FlowWarning, Problem
    from cteflow_nb.flow import Flow, Handle, load
    from cteflow_nb.ontology import Graph, Ontology
    from cteflow_nb.views.query import Query

    __version__: str

__all__ = [
    "Database",
    "Designer",
    "Flow",
    "FlowError",
    "FlowWarning",
    "Graph",
    "Handle",
    "Ontology",
    "Problem",
    "Query",
    "connect",
    "demo",
    "load",
    "steps",
]
# Each is loaded when it is first used: `cteflow --help` needs no pandas, and a script no IPython.
_HOMES = {
    "designer": ("Designer",),
    "engines": ("Database", "connect", "demo"),
    "errors": ("FlowError", "FlowWarning", "Problem"),
    "flow": ("Flow", "Handle", "load"),
    "ontology": ("Graph", "Ontology"),
    "views.query": ("Query",),
}


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version("cteflow-nb")
    if name == "steps":
        return import_module(f"{__name__}.steps")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
