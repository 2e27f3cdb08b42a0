"""Spark's quotes and names of types, in place of the standard's."""

import re

from cteflow_nb.sql.lexer import tokens
from cteflow_nb.sql.translate.terms import refuse

MONTHS = "\0months\0"
"""Stands for an interval with months, which Spark cannot hold beside days. It can only be added to a time."""
_TYPES = {"VARCHAR": "STRING", "TIMESTAMPTZ": "TIMESTAMP_LTZ", "TIMESTAMP": "TIMESTAMP_NTZ", "BLOB": "BINARY"}
_KEYWORDS = "minus current_path stream"
_PARTS = re.compile(
    r"""(?P<text>'(?:[^']|'')*')|(?P<name>"(?:[^"]|"")*")|(?P<keyword>\b(?:""" + _KEYWORDS.replace(" ", "|") + r")\b)"
    r"|(?P<type>\b[A-Z]+(?:\(\d+, ?\d+\))?(?=\[\])|\b(?:VARCHAR|TIMESTAMPTZ|TIMESTAMP|BLOB)\b|\bINTERVAL\b(?! '))"
    r"(?P<arrays>(?:\[\])*)"
)


def text(value: str) -> str:
    """Spark would put a setting in the place of `${name}`, even in a string."""
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'").replace("${", "\\u0024{") + "'"


def name(*parts: str | None) -> str:
    if any("${" in part for part in parts if part):
        raise refuse("a name that holds ${")
    return ".".join(f"`{part.replace('`', '``')}`" for part in parts if part is not None)


def _respelled(found: re.Match[str]) -> str:
    if found["text"]:
        return text(found["text"][1:-1].replace("''", "'"))
    if not found["type"]:
        return name(found["keyword"] or found["name"][1:-1].replace('""', '"'))
    depth = len(found["arrays"]) // 2
    known = "INTERVAL DAY TO SECOND" if found["type"] == "INTERVAL" else _TYPES.get(found["type"], found["type"])
    return "ARRAY<" * depth + known + ">" * depth


def spelled(sql: str) -> str:
    if MONTHS in sql:
        raise refuse("an interval of months or years that is not added to a time")
    return _PARTS.sub(_respelled, sql)


def with_comments(sql: str, original: str) -> str:
    """A translation, with the lines of comment that stood above the query and above each CTE."""
    notes = ""
    for token in tokens(original):
        if token.text.startswith("--") and original[token.start - 1 : token.start] in ("", "\n"):
            notes += token.text.rstrip("\\ ").replace("${", "$ {") + "\n"  # a last backslash would join two lines
        elif notes and token.name:
            opening = re.search(rf"^(WITH )?(?=`?{re.escape(token.name)}`?(\(.*\))? AS \($)", sql, re.MULTILINE)
            if opening:
                sql = f"{sql[: opening.start()]}{'WITH' * bool(opening[1])}\n{notes}{sql[opening.end() :]}"
            sql, notes = notes + sql if token.name == "with" else sql, ""
    return sql
