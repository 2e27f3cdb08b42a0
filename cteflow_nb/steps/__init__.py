"""The node types, one a file, and the names with which to write one's own.

Importing a file of this package registers its type.
"""

import importlib
import pkgutil

from cteflow_nb.sql.names import literal, quote
from cteflow_nb.steps.base import STEPS as STEPS
from cteflow_nb.steps.base import Build, Step, step
from cteflow_nb.steps.base.fields import Choice, ColumnName, Expression, NewName, Number, Text
from cteflow_nb.steps.base.lists import ColumnNames

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

__all__ = [
    "Build",
    "Choice",
    "ColumnName",
    "ColumnNames",
    "Expression",
    "NewName",
    "Number",
    "Step",
    "Text",
    "literal",
    "quote",
    "step",
]


def __dir__() -> list[str]:
    return __all__
