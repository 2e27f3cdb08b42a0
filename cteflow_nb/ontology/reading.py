"""An ontology file to its model, its settings and every problem that shows without a database."""

from typing import NamedTuple

from cteflow_nb.errors import FlowError, Problem, listing, nearest
from cteflow_nb.formats import yaml_text
from cteflow_nb.ontology import checks
from cteflow_nb.ontology.fields import Fields
from cteflow_nb.ontology.model import SCHEMA, End, Identifier, Link, Match, Model, Source, position, same, unique
from cteflow_nb.ontology.normalizers import RULES
from cteflow_nb.ontology.settings import Settings

MOST_ENTRIES = 1_000
MOST_PROPERTIES = 1_000
_NODE_KEYS = (
    *("label", "source", "connector", "connector_instance", "id_field", "er_fields", "normalizers"),
    *("identifier_columns", "properties", "indexed_fields"),
)
_EDGE_KEYS = ("type", "source", "from", "to", "properties", "connector", "connector_instance")
_END_KEYS = ("label", "match_field", "source_column", "join_key", "connector_instance")
_SETTINGS = ("phone_region", "shared_limit", "exclude")
_IGNORED = ("display_tier", "display_color", "description")


class Reading(NamedTuple):
    model: Model
    settings: Settings
    problems: list[Problem]
    timeline: object


def read(text: str) -> Reading:
    record = yaml_text.load(text)
    if not isinstance(record, yaml_text.Record):
        raise FlowError("this is no ontology: its file is a mapping with a list of nodes, and perhaps of edges.")
    problems: list[Problem] = []
    top = Fields(record, problems)
    if top.has("cte_nodes"):
        raise FlowError("this file is a flow, not an ontology. Open it with cf.load(path).")
    for key in ("nodes", "edges"):
        if isinstance(top.raw(key), list) and len(top.raw(key)) > MOST_ENTRIES:
            raise FlowError(f"an ontology can have {MOST_ENTRIES:,} {key} at most.")
    top.only(("version", "nodes", "edges", "timeline"), ("name", "description"))
    if not top.has("nodes"):
        top.fault("nodes", "this is missing. It lists each label, with the table that its records come from.")
    if top.has("timeline"):
        top.fault("timeline", "this is kept with the file and is unused: the format does not define it.", "warning")
    sources = [source for fields in top.entries("nodes", "node") if (source := _source(fields))]
    links = [link for fields in top.entries("edges", "edge") if (link := _link(fields))]
    model, settings = Model(tuple(sources), tuple(links)), _settings(top)
    return Reading(model, settings, [*problems, *checks.problems(model)], top.raw("timeline"))


def _settings(top: Fields) -> Settings:
    settings = Settings()
    if top.has("x-cteflow") and (fields := top.inner("x-cteflow", "x-cteflow", "{phone_region: BR}")):
        fields.only(_SETTINGS)
        for key in filter(fields.has, _SETTINGS):
            try:
                settings = settings.changed(key, fields.raw(key))
            except FlowError as error:
                fields.fault(key, str(error))
    return settings


def _begin(fields: Fields, key: str, noun: str) -> tuple[str, str]:
    """An entry's name and table, after which its problems are named."""
    name = fields.text(key, noun)
    fields.named(name, name or fields.spot.title)
    path = fields.text("source", f"the table to read, as {SCHEMA}/name")
    schema, _, table = (part.strip() for part in path.partition("/"))
    if same(schema, SCHEMA) and table:
        fields.named(name, f"{fields.spot.title} from {SCHEMA}/{table}")
        return name, table
    if path:
        likely = path.replace(".", "/").rpartition("/")[2] or "name"
        fields.fault("source", f'a source starts with {SCHEMA}/, and "{path}" does not. Write {SCHEMA}/{likely}.')
    return name, ""


def _properties(fields: Fields, needed: str = "") -> tuple[str, ...]:
    names = unique(fields.names("properties", needed))
    if len(names) > MOST_PROPERTIES:
        raise FlowError(problems=[fields.spot.problem("properties", f"there can be {MOST_PROPERTIES:,} at most.")])
    return names


def _source(fields: Fields) -> Source | None:
    label, table = _begin(fields, "label", "the type of the entity, such as Customer")
    fields.only(_NODE_KEYS, (*_IGNORED, "display_field"))
    if fields.has("display_field"):
        message = "this is ignored. A caption is a name, or else the first of er_fields, or else the id_field."
        fields.fault("display_field", message, "warning")
    id_field = fields.text("id_field", "the column that holds each record's own key")
    properties = _properties(fields, "the columns that the entity shows")
    identifiers, indexed = _identifiers(fields, (id_field, *properties)), unique(fields.names("indexed_fields"))
    needs = [("id_field", id_field), *(("er_fields", one.column) for one in identifiers)]
    for key, column in (*needs, *(("indexed_fields", name) for name in indexed)):
        if column and properties and position(column, properties) is None:
            hint = nearest(column, properties) or " Add it there."
            fields.fault(key, f'"{column}" is not among the properties.{hint}')
    connector, instance = fields.text("connector"), fields.text("connector_instance")
    source = Source(label, table, connector, instance, id_field, identifiers, properties, indexed, fields.spot)
    return source if label else None


def _identifiers(fields: Fields, known: tuple[str, ...]) -> tuple[Identifier, ...]:
    names = unique(fields.names("er_fields"))
    columns, rules = list(names), [name.lower() if name.lower() in RULES else "text" for name in names]
    for name, column in fields.pairs("identifier_columns", "{cpf: ID_BRAZIL}").items():
        if (at := position(name, names)) is not None:
            columns[at] = column
        else:
            turned = f" Did you mean {{{column}: {name}}}?" if position(column, names) is not None else ""
            fields.fault("identifier_columns", f'"{name}" is not among the er_fields.{turned or nearest(name, names)}')
    for name, rule in fields.pairs("normalizers", "{document: cpf}").items():
        at = position(name, names) if position(name, names) is not None else position(name, columns)
        if rule.lower() not in RULES:
            hint = f"{nearest(rule, RULES)} There are: {listing(RULES)}."
            fields.fault("normalizers", f'there is no normalizer "{rule}".{hint}')
        elif at is not None:
            rules[at] = rule.lower()
        elif position(name, known) is not None:
            fields.fault("normalizers", f'"{name}" is not among the er_fields, so its rule is unused.', "warning")
        else:
            fields.fault("normalizers", f'"{name}" is not among the er_fields.{nearest(name, names)}')
    return tuple(map(Identifier, names, columns, rules))


def _link(fields: Fields) -> Link | None:
    type, table = _begin(fields, "type", "the verb of the edge, such as OWNS")
    fields.only(_EDGE_KEYS, _IGNORED)
    start, finish = _end(fields, "from"), _end(fields, "to")
    properties, instance = _properties(fields), fields.text("connector_instance")
    return Link(type, table, (start, finish), properties, instance, fields.spot) if type and start and finish else None


def _end(edge: Fields, key: str) -> End | None:
    fields = edge.inner(key, f"{edge.spot.title}, {key}", "{label: Car, match_field: plate, source_column: plate}")
    if fields is None:
        return None
    fields.only(_END_KEYS)
    label = fields.text("label", "the label at this end of the edge")
    names, columns, join_key = fields.names("match_field"), fields.names("source_column"), fields.text("join_key")
    matches: list[Match] = []
    if names and join_key:
        fields.fault("join_key", "an end has a match_field or a join_key, not both. Keep one.")
    elif not (names or join_key):
        fields.fault("match_field", "this is missing. Name an identifier here, or a column of ids as join_key.")
    elif columns and len(columns) != len(names or [join_key]):
        counts = f"{len(columns)} for {len(names or [join_key])}"
        fields.fault("source_column", f"each field needs one column, in the same order, and here are {counts}.")
    elif join_key:
        is_field = bool(columns) and not same(columns[0], join_key)
        matches = [Match(join_key if is_field else "", (columns or [join_key])[0], by_id=True)]
    else:
        matches = list(map(Match, names, columns or names))
    return End(label, tuple(matches), fields.text("connector_instance"), fields.spot) if label else None
