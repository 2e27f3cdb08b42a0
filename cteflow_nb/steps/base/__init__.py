"""What a node type is made of."""

from cteflow_nb.steps.base.build import Build, Input, Schemas
from cteflow_nb.steps.base.places import Fault, Given, Place
from cteflow_nb.steps.base.select import Item, Select, select, staged
from cteflow_nb.steps.base.step import STEPS, Params, Step, Upstream, listed, step

__all__ = [
    "STEPS",
    "Build",
    "Fault",
    "Given",
    "Input",
    "Item",
    "Params",
    "Place",
    "Schemas",
    "Select",
    "Step",
    "Upstream",
    "listed",
    "select",
    "staged",
    "step",
]
