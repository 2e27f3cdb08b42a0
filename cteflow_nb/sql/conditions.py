"""Conditions built from a column, a test and a value, meaning what a person means by the words."""

import csv
import re

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.columns import MOMENTS, NUMBERS, Column, Kind
from cteflow_nb.sql.names import literal, quote
from cteflow_nb.sql.times import Moment

# A row with no value "is not" 5, so the negative tests keep NULL, which SQL's <> and NOT IN drop.
TESTS = {
    "is": "{column} = {value}",
    "is not": "{column} IS DISTINCT FROM {value}",
    ">": "{column} > {value}",
    "≥": "{column} >= {value}",
    "<": "{column} < {value}",
    "≤": "{column} <= {value}",
    "in": "{column} IN ({values})",
    "not in": "{column} IS NULL OR {column} NOT IN ({values})",
    "contains": "strpos({text}, {word}) > 0",
    "does not contain": "{column} IS NULL OR strpos({text}, {word}) = 0",
    "is null": "{column} IS NULL",
    "is not null": "{column} IS NOT NULL",
}
NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def condition(column: Column, test: str, value: str) -> str:
    """`value` is as a person types it; for `in` and `not in`, a list with commas, and quotes around any comma."""
    template, name = TESTS[test], quote(column.name)
    parts = {"column": name, "word": literal(value)}
    parts["text"] = name if column.kind is Kind.TEXT else f"CAST({name} AS text)"
    if "{value}" in template:
        parts["value"] = value_of(column, value)
    if "{values}" in template:
        listed = next(csv.reader([value], skipinitialspace=True)) or [""]
        parts["values"] = ", ".join(value_of(column, item.strip()) for item in listed)
    return template.format(**parts)


def value_of(column: Column, text: str) -> str:
    """A literal to compare the column with."""
    if column.kind in NUMBERS:
        if not NUMBER.fullmatch(text.strip()):
            raise FlowError(f'{column.name} holds numbers, and "{text}" is not one. Write it as 1234.5.')
        # In quotes, a number is read as the column's own type: bare, 0.1 would not equal a real's 0.1.
        return literal(text.strip()) if str(column.type).lower() in ("real", "float") else text.strip()
    if column.kind in MOMENTS:
        Moment.read(text)
    return literal(text)
