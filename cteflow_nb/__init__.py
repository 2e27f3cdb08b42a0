"""A graph of SQL steps that lives in a notebook, compiles to one query of CTEs, and runs where the data is."""

from importlib.metadata import version
from typing import TYPE_CHECKING

from cteflow_nb import steps
from cteflow_nb.engines import Database, connect, demo
from cteflow_nb.errors import FlowError, FlowWarning, Problem
from cteflow_nb.flow import Flow, Handle, load
from cteflow_nb.views.query import Query

if TYPE_CHECKING:
    from cteflow_nb.designer import Designer

__version__ = version("cteflow-nb")
__all__ = [
    "Database",
    "Designer",
    "Flow",
    "FlowError",
    "FlowWarning",
    "Handle",
    "Problem",
    "Query",
    "connect",
    "demo",
    "load",
    "steps",
]


def __getattr__(name: str) -> object:
    if name == "Designer":  # a script that only runs flows need not load IPython and the widget's bundle
        from cteflow_nb.designer import Designer

        return Designer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
