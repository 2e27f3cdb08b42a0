"""What `flow.controls()` is made of: a widget for a variable, and HTML for the preview."""

from collections.abc import Iterable
from html import escape
from typing import Any

import ipywidgets
import pandas as pd

from cteflow_nb.errors import Problem
from cteflow_nb.sql.values import spelled
from cteflow_nb.steps.base.variables import Variable

NO_VARIABLES = "The flow has no variables. Declare one: <code>flow.variable(name, default)</code>."
_EXACT = 2**53  # JavaScript rounds larger integers
_PLAIN = "tex2jax_ignore mathjax_ignore"


def form(variable: Variable) -> tuple[str, dict[str, Any]]:
    """The class of a variable's widget, and its settings."""
    kind, low, high = variable.type, variable.min, variable.max
    if variable.choices:
        return "Dropdown", {"options": [spelled(choice) for choice in variable.choices]}
    if kind in ("boolean", "date"):
        return ("Checkbox", {"indent": False}) if kind == "boolean" else ("DatePicker", {})
    settled = {"continuous_update": False}
    if low is not None and high is not None and -_EXACT < low < high < _EXACT:
        if kind == "integer":
            return "IntSlider", {"min": low, "max": high, **settled}
        step = 10.0 ** (int(f"{high - low:e}".partition("e")[2]) - 2)
        return "FloatSlider", {"min": low, "max": high, "step": step, "readout_format": ".12", **settled}
    return "Text", settled  # a number box would cut 2.5 to 2, or round a long id, and say nothing


def held(variable: Variable) -> object:
    """The present value as the variable's widget holds it."""
    return spelled(variable.value) if form(variable)[0] in ("Text", "Dropdown") else variable.value


def widget(variable: Variable) -> Any:
    kind, settings = form(variable)
    style = {"description_width": "initial"}
    layout = {"width": f"calc({len(variable.name)}ch + 260px)", "max_width": "100%"}  # or a long name leaves no room
    look = {"description": variable.name, "style": style, "layout": layout}
    return getattr(ipywidgets, kind)(value=held(variable), **look, **settings)


def message(text: str, tone: str = "error") -> str:
    style = f"color:var(--jp-{tone}-color0,#b3261e);white-space:pre-wrap;line-height:1.4"
    return f'<div role="alert" class="{_PLAIN}" style="{style}">{escape(text)}</div>'


def running(earlier: str) -> str:
    """The earlier rows, faded: they are not those of the values that are shown."""
    return f'<div aria-busy="true" style="opacity:.35">{earlier or "Running…"}</div>'


def table(name: str, frame: pd.DataFrame, warnings: Iterable[Problem], *, has_more: bool) -> str:
    count = f"{'the first ' if has_more else ''}{len(frame)} row{'' if len(frame) == 1 else 's'}"
    notes = "".join(message(str(warning), "warn") for warning in warnings)
    rows = frame.to_html(index=False, border=0).replace("<table", '<table style="margin:0;white-space:nowrap"', 1)
    box = f'class="jp-RenderedHTMLCommon {_PLAIN}" style="overflow:auto;line-height:1.3"'
    return f'{notes}<div {box}><p style="margin:0 0 4px"><b>{escape(name)}</b> · {count}</p>{rows}</div>'
