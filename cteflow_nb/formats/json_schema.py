"""The JSON Schema of a flow's YAML, made from the fields that the steps declare.

It is as lenient as the reader: any letter case, one value for a list of one, unknown keys that are no slips for
known ones, and `{variable}` for any parameter. Each such choice lists the usual spelling first, which is the one that
an editor offers. Its patterns mean the same in JavaScript and in Python.
"""

import inspect
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from cteflow_nb.formats.yaml_read import OWN_KEY, OWN_VERSION
from cteflow_nb.graph.document import COLOURS, MAX_NODES
from cteflow_nb.graph.handling import MOST_RETRIES, TESTS
from cteflow_nb.sql.dialects import DIALECTS
from cteflow_nb.sql.values import TYPES
from cteflow_nb.steps import Step
from cteflow_nb.steps.base import fields, lists
from cteflow_nb.steps.join import Join

Schema = dict[str, Any]

_VALUE, _UNSET, _VARIABLE, _FLAG, _FILLED = (
    {"$ref": f"#/definitions/{name}"} for name in ("value", "unset", "variable", "flag", "filled")
)
_NUMBER = r"^\s*[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?\s*$"
_NUMERIC = {"type": ["number", "string"], "pattern": _NUMBER}
_FORMS: dict[type, Schema] = {
    fields.Minutes: {
        "type": ["integer", "string"],
        "minimum": 1,
        "pattern": r"^\s*0*[1-9][0-9]*(\.0)?\s*([mM][a-zA-Z]*)?\s*$",
    },
    fields.Count: {"type": ["integer", "string"], "minimum": 0, "pattern": r"^\s*[0-9]+(\.0)?\s*$"},
    fields.Number: _NUMERIC,
}
_TELLING = 4  # any word is one slip from a shorter key
_TRUTHS = {"yes": True, "on": True, "true": True, "no": False, "off": False, "false": False}


def text(steps: Mapping[str, type[Step]]) -> str:
    return json.dumps(_flow(dict(sorted(steps.items()))), indent=1) + "\n"


def _any_case(words: Iterable[str], gap: str = "") -> str:
    def letter(one: str) -> str:
        if one.isascii() and one.isalpha():
            return f"[{one.lower()}{one.upper()}]"
        return re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", one)

    return rf"^\s*({'|'.join(gap.join(map(letter, word)) for word in words)})\s*$"


def _one_of(words: Iterable[str]) -> Schema:
    listed = list(words)
    return {"anyOf": [{"enum": listed}, {"type": "string", "pattern": _any_case(listed)}]}


def _has(key: str, *others: str) -> Schema:
    """One of the keys is there, in any letter case."""
    return {"anyOf": [{"required": [key]}, {"not": {"propertyNames": {"not": {"pattern": _any_case([key, *others])}}}}]}


def _optional(schema: Schema) -> Schema:
    return {"anyOf": [schema, _UNSET]}


def _listed(each: Schema, **more: Any) -> Schema:
    return {"if": {"type": "array"}, "then": {"type": "array", "items": each, **more}, "else": _optional(each)}


def _refused(words: str) -> Schema:
    """Nothing fits it. Editors show `errorMessage` for a wrong type, but not for `not`."""
    return {"allOf": [{"type": kind, "errorMessage": words} for kind in ("null", "object")]}


def _slips(key: str, known: Iterable[str]) -> str:
    """The key with a letter dropped, added or changed, or with two swapped; but no known key."""
    changed = (f"{re.escape(key[:at])}.{{0,2}}{re.escape(key[at + 1 :])}" for at in range(len(key)))
    swapped = (re.escape(key[: at - 1] + key[at] + key[at - 1] + key[at + 1 :]) for at in range(1, len(key)))
    near = "|".join([*changed, *swapped]).replace("\\-", "-")  # JavaScript refuses that escape
    return f"^(?!{_any_case(other for other in known if re.fullmatch(near, other))})({near})$"


def _mapping(properties: Mapping[str, Schema], *required: str) -> Schema:
    misspelled = {
        _slips(key, properties): _refused(f'This key has no effect. Did you mean "{key}"?')
        for key in properties
        if len(key) >= _TELLING
    }
    rules = {"properties": properties, "patternProperties": misspelled, "allOf": [*map(_has, required)]}
    return {"type": "object", **{name: rule for name, rule in rules.items() if rule}}


def _about(words: str, schema: Schema) -> Schema:
    return {"description": words, **({"allOf": [schema]} if "$ref" in schema else schema)}


def _choice(field: fields.Choice) -> Schema:
    spellings = sorted(field.spellings)
    forms: list[Schema] = [{"enum": field.options}, {"type": "string", "pattern": _any_case(spellings, r"[\s_]*")}]
    # What a YAML reader makes of a bare `off` or `5`.
    bare = {json.dumps(_TRUTHS[word]) if word in _TRUTHS else word for word in spellings}
    if others := sorted(word for word in bare if re.fullmatch(r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?", word)):
        forms.append({"enum": [*map(json.loads, others)]})
    return {"anyOf": forms}


def _field(field: fields.Field[Any]) -> Schema:
    schema: Schema = {}
    if isinstance(field, lists.Rows):
        row = _fields(field.parts)
        is_blank = {"type": "object", "additionalProperties": _UNSET}
        forms = [row, is_blank, *[{"type": "string"}] * isinstance(field.items("a")[0], Mapping)]
        schema = _listed({"anyOf": forms})
    elif isinstance(field, lists.Many):
        schema = _listed(_VALUE)
    elif isinstance(field, fields.Text):
        form = _choice(field) if isinstance(field, fields.Choice) else _FORMS.get(type(field))
        schema = {"anyOf": [*form.get("anyOf", [form]), _VARIABLE, _UNSET]} if form else {"allOf": [_VALUE]}
        schema |= {"default": field.default} if field.default else {}
        schema |= {"examples": list(field.options)} if isinstance(field, fields.Interval) else {}
    return _about(". ".join(filter(None, (field.label, field.hint))), schema)


def _required(declared: Mapping[str, fields.Field[Any]]) -> list[str]:
    return [name for name, field in declared.items() if field.required and not getattr(field, "default", "")]


def _fields(declared: Mapping[str, fields.Field[Any]], *, complete: bool = True) -> Schema:
    required = _required(declared) if complete else []
    properties = {name: _field(field) for name, field in declared.items()}
    for name in required:
        properties[name].setdefault("allOf", []).append(_FILLED)
    return _mapping(properties, *required)


def _node(step: type[Step]) -> Schema:
    is_join = step is Join  # whose join_spec may stand in for its parameters
    params = {"$ref": f"#/definitions/{step.type}_params"}
    needs = bool(_required(step.fields)) and not is_join
    rules: Schema = {"properties": {"params": params if needs else _optional(params)}}
    if step.inputs is not None:
        rules["properties"]["sources"] = {"maxItems": step.inputs}
    # A parameter that stands beside params, and not in it, has lost its indentation.
    rules["dependencies"] = {
        name: {"required": ["params"], "properties": {"params": {"type": "object", "required": [name]}}}
        for name in step.fields
    }
    if needs:
        rules |= _has("params", "config")
    if is_join:
        inside = {"required": ["params"], "properties": {"params": _has("join_condition", "join_spec")}}
        rules["anyOf"] = [inside, _has("join_spec", "config"), {"not": {"required": ["params"]}, **_has("params")}]
    is_it = {"required": ["type"], "properties": {"type": {"type": "string", "pattern": _any_case([step.type])}}}
    return {"if": is_it, "then": rules}


def _conditions() -> Schema:
    tests = [test for on in ("variable", "table") for test in TESTS[on]]
    parts = dict.fromkeys(("variable", "table", "schema", "file", "value"), _VALUE)
    parts |= {
        "time": _one_of(TESTS["time"]),
        "test": _one_of([*tests, "==", "<>", "has_rows"]),
        "value": _listed(_VALUE),
    }
    return _about("All must be met, or a run skips this", _listed({**_mapping(parts), **_has(*TESTS)}))


def _loop() -> Schema:
    ends = _about("The first and the last", {"type": "array", "items": _VALUE, "minItems": 2, "maxItems": 2})
    forms = {"integers": ends, "letters": ends, "step": _VALUE, "column": _VALUE}
    forms |= dict.fromkeys(("values", "exclude"), _listed(_VALUE))
    variable = {"if": {"type": "array"}, "then": _listed(_VALUE), "else": _mapping(forms)}
    whole = {
        "variables": _about(
            "The values of each, by name", {"type": ["object", "null"], "additionalProperties": variable}
        ),
        **dict.fromkeys(("table", "schema", "where"), _VALUE),
        "columns": _about("Those of the table, each for the variable of its name", {}),
        "combine": _about("Whether later steps read the rows of every pass, and not those of the last", _FLAG),
    }
    short = {"type": "object", "not": _has("variables"), "additionalProperties": {"anyOf": [variable, _VALUE]}}
    return _about("A run makes a pass for each combination of values", {"anyOf": [_mapping(whole), short, _UNSET]})


def _own() -> Schema:
    colour = _optional(_one_of(COLOURS))
    box = dict.fromkeys(("x", "y", "width", "height"), _NUMERIC) | {"id": _VALUE, "colour": colour}
    variable = {"type": _optional(_one_of(TYPES)), "default": _VALUE, "choices": {"type": ["array", "null"]}}
    variable |= dict.fromkeys(("min", "max"), _optional(_NUMERIC))
    entry = {"if": {"type": "object"}, "then": _mapping(variable, "default"), "else": _VALUE}
    handling = {
        "breakpoint": _about("Whether a run pauses before the step", _FLAG),
        "on_error": _optional(_one_of(("stop", "continue"))),
        "retries": _optional({**_FORMS[fields.Count], "maximum": MOST_RETRIES}),
        "retry_seconds": _optional({**_NUMERIC, "minimum": 0}),
        "conditions": _conditions(),
        "go_to": _about("The later step at which a run goes on if the conditions are not met", _VALUE),
    }
    node = _mapping({"disabled": _FLAG, "colour": colour, "lost_inputs": {"type": ["object", "null"]}, **handling})
    end = {"if": {"type": "object"}, "then": _mapping({"container": _VALUE}, "container"), "else": _VALUE}
    container = {"id": _VALUE, "label": _VALUE, "members": _listed(_VALUE), "collapsed": _FLAG, "disabled": _FLAG}
    container |= {"execution": _about("Whether a run takes it as one sealed unit", _FLAG)}
    container |= {"conditions": _conditions(), "loop": _loop()}
    return _mapping(
        {
            "version": _optional({"enum": [OWN_VERSION, str(OWN_VERSION)]}),
            "timezone": _about("The zone in which queries run, such as Europe/Berlin", _VALUE),
            "dialect": _about("In which the flow's SQL is written", _optional(_one_of(DIALECTS))),
            "locked": _about("Whether the flow refuses edits", _FLAG),
            "variables": _about("By name", {"type": ["object", "null"], "additionalProperties": entry}),
            "nodes": _about("By node id", {"type": ["object", "null"], "additionalProperties": node}),
            "containers": _listed(_mapping(container)),
            "orderings": _about(
                "Edges that carry no rows", _listed(_mapping({"first": end, "then": end}, "first", "then"))
            ),
            "notes": _listed(_mapping({"text": _VALUE, **box})),
            "highlights": _listed(_mapping({"label": _VALUE, **box})),
        }
    )


def _flow(steps: Mapping[str, type[Step]]) -> Schema:
    summaries = [(inspect.getdoc(step) or "").partition("\n")[0] for step in steps.values()]
    named = {"enum": list(steps), "enumDescriptions": summaries}
    node = _mapping(
        {
            "id": _about("The name by which edges and SQL refer to the node", {"allOf": [_VALUE, _FILLED]}),
            "type": {"anyOf": [named, {"type": "string", "pattern": _any_case([*steps, "python"])}]},
            "label": _VALUE,
            "description": _VALUE,
            "position": _optional({"anyOf": [_mapping({"x": _NUMERIC, "y": _NUMERIC}, "x", "y"), {"const": {}}]}),
            "sources": _about("The ids of its inputs, in order", _listed(_VALUE)),
            "params": _about("The parameters of its type", _optional({"type": "object"})),
        },
        "type",
    )
    node["allOf"] += map(_node, steps.values())
    one = {"$ref": "#/definitions/node"}
    nodes = {"type": ["array", "object"], "items": {"allOf": [one, _has("id")]}, "additionalProperties": one}
    cron = {"type": "string", "pattern": r"^\s*(@\S+|(\S+\s+){4}\S+)\s*$", "examples": ["30 2 * * *"]}
    schedule = _mapping({"cron": _optional(cron), "timezone": {"type": ["string", "null"]}})
    top = {
        "version": _optional({"anyOf": [{"enum": [2, 1]}, {"type": "string", "pattern": r"^\s*[12](\.0)?\s*$"}]}),
        "name": _VALUE,
        "description": _VALUE,
        "cte_nodes": _about("The steps", {"$ref": "#/definitions/nodes"}),
        "edges": _listed(_mapping({"source": _VALUE, "target": _VALUE}, "source", "target")),
        "output_node_id": _about("The node whose rows are the result", _VALUE),
        "viewport": _optional(_mapping(dict.fromkeys(("x", "y", "zoom"), _NUMERIC))),
        "schedule": _about("When the Outputs are written, once the flow is scheduled", _optional(schedule)),
        OWN_KEY: _about("What cteflow-nb adds to the format", _optional(_own())),
    }
    definitions = {
        # Not a list of types, as some readers of YAML make dates, which JSON lacks.
        "value": {"if": {"type": ["array", "object"]}, "then": _refused("This must be one value. Put it in quotes.")},
        "filled": {"if": {"enum": [None, "", []]}, "then": _refused("This is required.")},
        "unset": {"anyOf": [{"type": "null"}, {"type": "string", "pattern": r"^\s*$"}]},
        "variable": {"type": "string", "pattern": r"\{[^\s{}]+\}"},
        "flag": {"anyOf": [{"type": "boolean"}, {"enum": [0, 1]}, _one_of([*_TRUTHS, "0", "1"]), _UNSET]},
        "nodes": {**nodes, "maxItems": MAX_NODES},
        "node": node,
        **{f"{name}_params": _fields(step.fields, complete=step is not Join) for name, step in steps.items()},
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A flow of cteflow-nb",
        **_mapping(top),
        **_has("cte_nodes", "nodes"),
        "if": {"not": _has("cte_nodes")},
        "then": {"properties": {"nodes": {"$ref": "#/definitions/nodes"}, "version": {"not": {"enum": [2, "2"]}}}},
        "definitions": definitions,
    }
