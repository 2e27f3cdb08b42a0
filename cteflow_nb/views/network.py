"""What the graphs that ipycytoscape draws have in common."""

from typing import Any

# Each card has its own fill and ink, and the edges are a middle grey, so one style serves light and dark pages.
GREY, INK, PAPER = "#868e99", "#1b1f24", "#f1f4f8"
CARD = {
    "shape": "round-rectangle",
    "label": "data(label)",
    "text-wrap": "wrap",
    "text-valign": "center",
    "font-size": 12,
    "line-height": 1.35,
    "color": INK,
    "background-color": PAPER,
    "border-width": 2,
    "border-color": "data(colour)",
}
EDGE = {
    "width": 2,
    "curve-style": "bezier",
    "line-color": GREY,
    "target-arrow-color": GREY,
    "target-arrow-shape": "triangle",
}
EDGE_WORDS = {
    "label": "data(label)",
    "font-size": 10,
    "color": INK,
    "text-background-color": PAPER,
    "text-background-opacity": 1,
    "text-background-padding": 2,
    "text-background-shape": "round-rectangle",
}
CSS = "<style>.cteflow-network.custom-widget { background: none; resize: none }</style>"


def short(text: str, letters: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= letters else text[: letters - 1] + "…"


def canvas(style: list[dict[str, Any]], layout: dict[str, Any]) -> Any:
    """The wheel scrolls the notebook. Give no element a `tooltip`: ipycytoscape shows that as HTML."""
    import ipycytoscape

    widget = ipycytoscape.CytoscapeWidget(user_zooming_enabled=False, cytoscape_layout=layout, cytoscape_style=style)
    widget.add_class("cteflow-network")
    return widget


def show(text: str, html: str, widget: Any) -> None:
    """The text is an output of its own, as JupyterLab shows nothing of a widget's without its kernel."""
    import ipywidgets
    from IPython.display import display

    display({"text/plain": text, "text/html": html}, raw=True)
    box = ipywidgets.VBox([ipywidgets.HTML(CSS), widget])
    display({**box._repr_mimebundle_(), "text/plain": ""}, raw=True)
