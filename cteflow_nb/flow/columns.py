"""A flow's columns."""

from cteflow_nb.flow.base import FlowBase


class Tracing(FlowBase):
    pass
