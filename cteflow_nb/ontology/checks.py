"""The faults that lie between the entries of an ontology file."""

import re
from collections.abc import Iterator

import networkx as nx

from cteflow_nb.errors import Problem, listing, nearest
from cteflow_nb.ontology.model import End, Label, Link, Model, position, unique
from cteflow_nb.sql.names import MAX_NAME_BYTES

RECORDS = "_records"
"""After a label, it names the view of its records."""
_MOST_BYTES = MAX_NAME_BYTES - len(RECORDS)
_LIKELY_RULES = {"phone": r".*(phone|fone|celular|mobile|whatsapp).*", "email": r".*e_?-?mail.*"}


def problems(model: Model) -> Iterator[Problem]:
    yield from _names(model)
    for label in model.labels.values():
        yield from _repeats(label)
        yield from _islands(label)
        yield from _rules(label)
    for link in model.links:
        for end in link.ends:
            yield from _end(model, link, end)


def _names(model: Model) -> Iterator[Problem]:
    """Each label and type names a view, in lower case."""
    taken: dict[str, str] = {}
    entries = [(name, label.sources[0].spot, "label") for name, label in model.labels.items()]
    for name, spot, key in entries + [(name, links[0].spot, "type") for name, links in model.types.items()]:
        if len(name.lower().encode()) > _MOST_BYTES:
            yield spot.problem(key, f"this names a table, so it can have {_MOST_BYTES} bytes at most.")
        views = [name.lower(), name.lower() + RECORDS] if key == "label" else [name.lower()]
        if clash := next((view for view in views if view in taken), None):
            advice = "Spell the two alike, or give one another name."
            yield spot.problem(key, f'"{name}" and {taken[clash]} would both be the table "{clash}". {advice}')
        taken |= dict.fromkeys(views, f'"{name}" of line {spot.line}')


def _repeats(label: Label) -> Iterator[Problem]:
    first: dict[tuple[str, ...], int] = {}
    for at, source in enumerate(label.sources):
        if source.table and (other := first.setdefault(label.space(source), at)) != at:
            line = label.sources[other].spot.line
            advice = "If a row names two entities, such as a buyer and a seller, read a flow that gives a row for each."
            yield source.spot.problem("source", f"line {line} reads the same records. Keep one node. {advice}")


def _islands(label: Label) -> Iterator[Problem]:
    graph: nx.Graph[int | str] = nx.Graph()
    graph.add_edges_from((at, one.name.casefold()) for at, s in enumerate(label.sources) for one in s.identifiers)
    islands = sorted(sorted(at for at in part if isinstance(at, int)) for part in nx.connected_components(graph))
    if len(islands) > 1:
        named = [
            " and ".join(label.sources[at].path for at in island)
            + f" ({listing(unique(one.name for at in island for one in label.sources[at].identifiers))})"
            for island in islands
        ]
        yield label.sources[islands[1][0]].spot.problem(
            "er_fields",
            f"the sources of {label.name} form {len(islands)} islands that share no identifier: {'; '.join(named)}. "
            "Give them one in common, with identifier_columns if its column has another name, or make separate labels.",
        )
    for source in label.sources if islands else ():
        if not source.identifiers:
            message = f"there are none, so these records join no other {label.name}."
            yield source.spot.problem("er_fields", message, "warning")


def _rules(label: Label) -> Iterator[Problem]:
    for name in label.identifiers:
        users = [(source, one.rule) for source in label.sources if (one := source.identifier(name))]
        (first, rule), others = users[0], [user for user in users if user[1] != users[0][1]]
        likely = next((likely for likely, form in _LIKELY_RULES.items() if re.fullmatch(form, name.lower())), None)
        if others:
            message = f'"{name}" is normalized as {others[0][1]} here, and as {rule} for {first.path}, so equal values '
            yield others[0][0].spot.problem("normalizers", f"{message}may not match. Declare one rule.", "warning")
        elif likely and rule == "text":
            message = f'"{name}" is compared as text, since only the name {likely} chooses that rule. To match other '
            advice = f"spellings, declare normalizers: {{{name}: {likely}}}."
            yield first.spot.problem("er_fields", message + advice, "warning")


def _end(model: Model, link: Link, end: End) -> Iterator[Problem]:
    if (label := model.label(end.label)) is None:
        hint = f"{nearest(end.label, model.labels)} There are: {listing(model.labels)}." if model.labels else ""
        yield end.spot.problem("label", f'no node has the label "{end.label}".{hint}')
        return
    instances = unique(source.instance for source in label.sources if source.instance)
    if end.instance and position(end.instance, instances) is None:
        message = f'{label.name} has no source of the instance "{end.instance}".{nearest(end.instance, instances)}'
        yield end.spot.problem("connector_instance", message)
        return
    ids = unique(source.id_field for source in label.sources if source.id_field)
    for match in end.matches:
        if model.id_sources(link, end, match) or not ids:
            continue
        if match.by_id:
            message = (
                f"beside a source_column, this names the id_field, and that of {label.name} is {' or '.join(ids)}."
            )
            yield end.spot.problem("join_key", message)
        elif position(match.field, label.identifiers) is None:
            known = unique([*label.identifiers, *ids])
            hint = nearest(match.field, known) or " Add it to the er_fields."
            message = f'"{match.field}" does not identify a {label.name}.{hint} These do: {listing(known)}.'
            yield end.spot.problem("match_field", message)
