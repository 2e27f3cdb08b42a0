"""JSON. DuckDB prints an object or an array differently, so none is ever turned into text."""

import re

from cteflow_nb.sql.columns import Kind
from cteflow_nb.sql.translate import literals
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.terms import Term, fail, fill, refuse, string

AS_TEXT = (
    "CASE WHEN json_type({0}, {1}) IN ('OBJECT', 'ARRAY') "
    f"THEN {fail('DuckDB prints a JSON object or array differently: use -> to keep it as JSON')} "
    "ELSE json_extract_string({0}, {1}) END"
)
TYPEOF = (
    "CASE json_type({0}) WHEN 'VARCHAR' THEN 'string' WHEN 'BIGINT' THEN 'number' WHEN 'UBIGINT' THEN 'number' "
    "WHEN 'DOUBLE' THEN 'number' ELSE lower(json_type({0})) END"
)
ELEMENTS = (
    f"CASE WHEN json_type({{0}}) <> 'ARRAY' THEN {fail('the JSON value is not an array')} "
    "ELSE json_extract({0}, '$[*]') END"
)


def _at(document: Term, path: str, *, text: bool) -> Term:
    return fill(AS_TEXT if text else "json_extract({0}, {1})", t.TEXT if text else t.JSON, document, string(path))


def _key(key: Term) -> str:
    name = key.constant("a JSON key")
    if key.kind == Kind.INTEGER:
        return f"$[{'#' * name.startswith('-')}{name}]"
    if not name or re.search(r'["\\*]', name):
        raise refuse(f"the JSON key {key.sql}")
    return f"$.{name}" if re.fullmatch(r"\w+", name) else f'$."{name}"'


def member(document: Term, key: Term, *, text: bool = False) -> Term:
    return _at(document, _key(key), text=text)


def below(document: Term, *steps: Term, text: bool = False) -> Term:
    """A JSON pointer, like a step of PostgreSQL's, reads digits as a key of an object or a place in an array."""
    names = [step.constant("a JSON path") for step in steps]
    if any(re.fullmatch(r"\s*([-+]\d+|0\d+)|\s+\d+", name) for name in names):
        raise refuse("a JSON path with a signed or padded number")
    return _at(document, "".join("/" + name.replace("~", "~0").replace("/", "~1") for name in names) or "$", text=text)


def along(document: Term, path: Term, *, text: bool = False) -> Term:
    return below(document, *literals.elements(path.constant("a JSON path")), text=text)


def has(document: Term, key: Term) -> Term:
    """jsonb's `?`, which also finds a string, alone or in an array."""
    template = (
        "CASE json_type({0}) WHEN 'OBJECT' THEN json_exists({0}, {1}) "
        "WHEN 'ARRAY' THEN list_contains(json_extract({0}, '$[*]'), to_json({2})) "
        "ELSE json_extract({0}, '$') = to_json({2}) END"
    )
    return fill(template, t.BOOLEAN, document, string(_key(key)), key)
