"""What users hold: a flow's current document, its history, its observers and its connection."""

from cteflow_nb.flow.flow import Flow, load
from cteflow_nb.flow.handle import Handle
from cteflow_nb.steps.base.own import RESERVED

RESERVED.update(dir(Flow), dir(Handle))

__all__ = ["Flow", "Handle", "load"]
