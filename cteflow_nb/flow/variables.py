"""A flow's variables."""

from cteflow_nb.flow.base import FlowBase


class Varying(FlowBase):
    pass
