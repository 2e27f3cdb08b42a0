"""A flow's diagram as SVG, for where there is no browser to ask for the canvas's own."""

import textwrap
from collections.abc import Iterator

from cteflow_nb.graph import boxes, layout
from cteflow_nb.graph.boxes import CARD_HEIGHT, CARD_WIDTH, Box
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.views.markup import escape

_HUES = {"red": "#e04848", "orange": "#e57f1c", "yellow": "#d9b300", "green": "#2e9e5b", "blue": "#3585ea"}
_HUES |= {"purple": "#9268e6"}
_LINE, _LETTER, _LEAST_ZOOM = "#7b8390", 7.4, 0.65


def diagram(document: Document) -> str:
    """Containers are drawn open. Cards take the page's own colours, so it suits a light or a dark one."""
    places = layout.positions(document)
    cards = {node_id: boxes.of_card(place) for node_id, place in places.items()}
    frames = [
        (boxes.of_container((places[member] for member in found.members), collapsed=False), found.label, _LINE)
        for found in document.containers.values()
    ]
    for note in document.annotations.values():
        usual = "yellow" if note.kind == "note" else "blue"
        frames.append((boxes.of_annotation(note), note.text, _HUES[note.colour or usual]))
    if not cards and not frames:
        return ""
    x, y, width, height = boxes.around([*cards.values(), *(box for box, _, _ in frames)])
    parts = [part for frame in frames for part in _frame(*frame)]
    for node in document.nodes.values():
        for at, source in enumerate(node.sources):
            spread = (at / (len(node.sources) - 1) - 0.5) * 32 if len(node.sources) > 1 else 0
            parts.append(_edge(cards[source], cards[node.id].shifted(0, spread)))
    parts += [_card(node, cards[node.id], node.id in document.disabled) for node in document.nodes.values()]
    size = f'width="{width + 24}" height="{height + 24}" viewBox="{x - 12} {y - 12} {width + 24} {height + 24}"'
    look = 'font-size="12" fill="currentColor" role="img" aria-label="The diagram of the flow"'
    fit = f'style="max-width:100%;min-width:{width * _LEAST_ZOOM:.0f}px;height:auto"'
    return f"<svg {size} {fit} {look}>{''.join(parts)}</svg>"


def _rect(box: Box, radius: int, ink: str) -> str:
    return f'<rect x="{box.x}" y="{box.y}" width="{box.width}" height="{box.height}" rx="{radius}" {ink}/>'


def _text(x: float, y: float, text: str, room: float, look: str = "") -> str:
    most = int(room / _LETTER)
    return f'<text x="{x}" y="{y}" {look}>{escape(text if len(text) <= most else text[: most - 1] + "…")}</text>'


def _frame(box: Box, text: str, colour: str) -> Iterator[str]:
    yield _rect(box, 8, f'fill="{colour}" fill-opacity=".14" stroke="{colour}"')
    room = max(box.width - 20, 2 * _LETTER)
    lines = [line for part in text.splitlines() for line in textwrap.wrap(part, int(room / _LETTER)) or [""]]
    for at, line in enumerate(lines[: max(1, int((box.height - 10) / 17))]):
        yield _text(box.x + 10, box.y + 19 + at * 17, line, room)


def _edge(source: Box, target: Box) -> str:
    start, end = source.y + CARD_HEIGHT / 2, target.y + CARD_HEIGHT / 2
    reach = max(18, min(120, abs(target.x - source.right) / 2))
    curve = f"M{source.right} {start}C{source.right + reach} {start} {target.x - reach} {end} {target.x - 6} {end}"
    head = f'<path d="M{target.x} {end}l-8 -4v8z" fill="{_LINE}"/>'
    return f'<path d="{curve}" fill="none" stroke="{_LINE}" stroke-width="2"/>{head}'


def _card(node: Node, box: Box, disabled: bool) -> str:
    colour, icon = (node.step.colour, node.step.icon) if node.step else (_LINE, "")
    border = f'stroke="{_HUES.get(node.colour, _LINE)}" stroke-dasharray="{"5 4" if disabled else "none"}"'
    pen = 'fill="none" stroke="#fff" stroke-width="2.3" stroke-linecap="round" stroke-linejoin="round"'
    first, *rest = textwrap.wrap(node.summary[:200], int((CARD_WIDTH - 18) / _LETTER)) or [""]
    parts = (
        f"<title>{escape(f'{node.name}: {node.summary}')}</title>",
        _rect(box, 8, f'fill="Canvas" {border}'),
        _rect(Box(box.x + 8, box.y + 8, 27, 27), 6, f'fill="{_LINE if disabled else escape(colour)}"'),
        f'<path d="{escape(icon)}" transform="translate({box.x + 12.5} {box.y + 12.5}) scale(.75)" {pen}/>',
        _text(box.x + 41, box.y + 18, node.title + " · disabled" * disabled, CARD_WIDTH - 20, 'font-size="10.5"'),
        _text(box.x + 41, box.y + 33, node.name, CARD_WIDTH - 52, 'font-weight="600"'),
        _text(box.x + 9, box.y + 56, first, CARD_WIDTH - 18),
        _text(box.x + 9, box.y + 73, " ".join(rest), CARD_WIDTH - 18),
    )
    return f"<g>{''.join(parts)}</g>"
