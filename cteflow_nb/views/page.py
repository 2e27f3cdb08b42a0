"""A flow for a reader who has no kernel: in a saved notebook, or as a page of its own."""

from collections.abc import Sequence
from typing import NamedTuple

from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.errors import FlowError
from cteflow_nb.views import outline
from cteflow_nb.views.diagram import diagram
from cteflow_nb.views.markup import STILL, escape
from cteflow_nb.views.query import highlighted

ROWS = 20
_LONGEST_CELL = 200
_STYLE = """
:root { color-scheme: light dark; font: 14px/1.45 system-ui, sans-serif }
@media (prefers-color-scheme: dark) { :root {
  --jp-mirror-editor-keyword-color: #6fcf7f; --jp-mirror-editor-number-color: #6fcf7f; --jp-error-color0: #ff8a80;
  --jp-mirror-editor-string-color: #ff9b8f; --jp-mirror-editor-comment-color: #8fb8b8; --jp-warn-color0: #ffb74d } }
body { max-width: 1300px; margin: 24px auto; padding: 0 20px }
h2 { margin-top: 28px; font-size: 16px }
figure { margin: 0; overflow: auto; border: 1px solid #8884; border-radius: 8px; padding: 8px }
svg { display: block }
table { border-collapse: collapse; font-size: 13px }
td, th { border-bottom: 1px solid #8884; padding: 3px 10px }
pre { font-size: 12.5px }
"""


class Sample(NamedTuple):
    """The first rows of a node, as the database's text."""

    node: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | None]]
    whole: bool


def rows_table(sample: Sample) -> str:
    def cell(text: str | None) -> str:
        shown = "<i>NULL</i>" if text is None else escape(text[:_LONGEST_CELL]) + "…" * (len(text) > _LONGEST_CELL)
        return f'<td style="text-align:left;white-space:pre">{shown}</td>'

    head = "".join(f'<th style="text-align:left">{escape(name)}</th>' for name in sample.columns)
    body = "".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in sample.rows)
    count = f"{'All' if sample.whole else 'The first'} {len(sample.rows):,} row{'s' * (len(sample.rows) != 1)}"
    count = {"All 0 rows": "No rows", "All 1 row": "The one row"}.get(count, count)
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    return f'<div class="{STILL}" style="overflow-x:auto"><p>{count} of {escape(sample.node)}</p>{table}</div>'


def standalone(analysis: Analysis, sample: Sample | None) -> str:
    document = analysis.document
    try:
        sql = analysis.query(document.result())
    except FlowError as error:
        sql = error.sql or ""
    sections = (
        f"<h1>{escape(document.name)}</h1><p>{escape(document.description)}</p><figure>{diagram(document)}</figure>",
        sample and f"<h2>Rows</h2>{rows_table(sample)}",
        f"<h2>Steps</h2>{outline.steps_table(analysis, most=len(analysis.nodes))}",
        sql and f"<h2>SQL</h2>{highlighted(sql)}",
    )
    policy = "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">"
    head = f'<meta charset="utf-8">{policy}<title>{escape(document.name)}</title><style>{_STYLE}</style>'
    body = "\n".join(filter(None, sections))
    return f'<!doctype html>\n<html lang="en">\n<head>{head}</head>\n<body>\n{body}\n</body>\n</html>\n'
