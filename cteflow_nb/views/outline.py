"""A flow as a list of its steps, with their problems and its SQL. It needs no kernel once it is drawn."""

from collections.abc import Callable, Iterable

from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.compiler.query import Compiled
from cteflow_nb.errors import FlowError
from cteflow_nb.graph import order
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.views.markup import STILL, escape
from cteflow_nb.views.query import highlighted

MOST_STEPS = 60
_CELL = 'style="text-align:left;vertical-align:top;padding:3px 12px 3px 6px"'


def _rest(count: int) -> str:
    return f"and {count - MOST_STEPS:,} more" if count > MOST_STEPS else ""


def _short(text: str) -> str:
    return text if len(text) <= 70 else text[:69] + "…"


def _does(node: Node, document: Document) -> str:
    home = document.homes.get(node.id)
    sealed = home if home and home.execution else None
    marks = {
        "disabled": node.id in document.disabled,
        "breakpoint": node.handling.breakpoint,
        "conditional": node.handling.conditions or (sealed and sealed.conditions),
        "in a loop": sealed and sealed.loop,
    }
    return "".join(f"[{mark}] " for mark, holds in marks.items() if holds) + _short(node.summary)


def _steps(count: int) -> str:
    return f"{count:,} step{'' if count == 1 else 's'}"


def as_text(document: Document) -> str:
    lines, rest = [f"Flow {document.name!r}, {_steps(len(document.nodes))}"], _rest(len(document.nodes))
    for node in map(document.node, order.in_order(document)[:MOST_STEPS]):
        inputs = f" ← {', '.join(node.sources)}" if node.sources else ""
        lines.append(f"  {node}{inputs}: {_does(node, document)}")
    return "\n".join([*lines, f"  {rest}"] if rest else lines)


def as_html(analysis: Analysis, target: str | None = None, show_sql: Callable[[str], str] = highlighted) -> str:
    document = analysis.document
    count = len(analysis.nodes if target else document.nodes)
    about = f" · {escape(document.description)}" if document.description else ""
    parts = [f'<p style="margin:0 0 6px"><b>{escape(document.name)}</b> · {_steps(count)}{about}</p>']
    if count:
        parts.append(steps_table(analysis, MOST_STEPS, _rest(count)))
        try:
            sql = "" if _rest(count) else analysis.query(target or document.result())
        except FlowError as error:
            sql = error.sql or ""
        if sql:
            parts.append(f'<details><summary style="cursor:pointer">SQL</summary>{show_sql(sql)}</details>')
    return f'<div class="{STILL}">{"".join(parts)}</div>'


def steps_table(analysis: Analysis, most: int, rest: str = "") -> str:
    head = _row(("Step", "Type", "Inputs", "Does"), "th")
    body = "".join(_step(node, analysis.document) for node in list(analysis.nodes.values())[:most])
    body += _row((rest, "", "", "")) if rest else ""
    return f'<table style="margin:0 0 6px"><thead>{head}</thead><tbody>{body}</tbody></table>'


def _row(cells: Iterable[str], tag: str = "td") -> str:
    return "<tr>" + "".join(f"<{tag} {_CELL}>{cell}</{tag}>" for cell in cells) + "</tr>"


def _step(compiled: Compiled, document: Document) -> str:
    node = compiled.node
    colour = node.step.colour if node.step else "gray"
    name = f"<b>{escape(node.id)}</b>" + (f"<br>{escape(node.label)}" if node.label else "")
    does = escape(_does(node, document))
    for problem in compiled.problems:
        tone = "error" if problem.severity == "error" else "warn"
        does += (
            f'<div style="color:var(--jp-{tone}-color0,#b3261e);white-space:pre-wrap">⚠ {escape(str(problem))}</div>'
        )
    kind = f'<span style="color:{colour}">●</span>&nbsp;{escape(node.title)}'
    return _row((name, kind, escape(", ".join(node.sources)), does))
