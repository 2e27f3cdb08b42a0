"""The node types, one a file. Importing a file of this package registers its type."""

import importlib
import pkgutil

from cteflow_nb.steps.base import STEPS, Step

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

__all__ = ["STEPS", "Step"]
