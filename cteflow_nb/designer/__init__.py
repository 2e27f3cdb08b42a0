"""The widget: a thin caller of the flow."""

from cteflow_nb.designer.widget import Designer

__all__ = ["Designer"]
