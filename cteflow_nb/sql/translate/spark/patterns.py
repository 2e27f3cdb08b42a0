"""LIKE and regular expressions on Spark, which runs them with Java's engine."""

import re

from cteflow_nb.sql.translate import patterns
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.spark.casts import SparkCasts
from cteflow_nb.sql.translate.terms import Rank, Term, infix, plainly, refuse, string


def _regex(pattern: Term, flags: Term | None, allowed: str = "i", *, extent: bool = False) -> tuple[str, str, int]:
    """The pattern for Java, in a group of no number; its flags; and its number of groups."""
    _, options, groups = patterns.checked(pattern, flags, allowed, extent=extent)
    parts = (patterns.spelled(part) for part in patterns.parts_of(pattern.value or ""))
    # To Java, $ also matches before a last line break, and && in a set is an intersection.
    text = "".join(r"\z" if part == "$" else re.sub(r"(\\.)|&", lambda m: m[1] or r"\&", part) for part in parts)
    return f"(?s{'iu' * ('i' in options.sql)}:{text})", options.value or "", groups


def matches(text: Term, pattern: Term, flags: Term | None = None) -> Term:
    return plainly("rlike({0}, {1})", t.BOOLEAN, text, string(_regex(pattern, flags)[0]))


def replaced(text: Term, pattern: Term, replacement: Term, flags: Term | None = None) -> Term:
    regex, options, groups = _regex(pattern, flags, "gi", extent=True)
    every = "g" in options
    if every:
        patterns.never_empty(pattern)
    else:  # Spark replaces every match, and this has only one
        regex = rf"\A(?s:(.*?))({regex})"

    def code(found: re.Match[str]) -> str:
        if found[1] in (None, "\\"):  # a digit is escaped, or it would lengthen the number of a group before it
            return "\\" + found[0][-1]
        if found[1] not in ("&", *map(str, range(1, groups + 1))):
            raise refuse(f"the replacement {replacement.sql}")
        return f"${int(found[1].replace('&', '0')) + (0 if every else 2)}"

    new = re.sub(r"\\(.?)|[$0-9]", code, replacement.constant("a replacement in regexp_replace()"), flags=re.DOTALL)
    return plainly("regexp_replace({0}, {1}, {2})", t.TEXT, text, string(regex), string("$1" * (not every) + new))


def found(c: SparkCasts, what: str, text: Term, pattern: Term, flags: Term | None = None) -> Term:
    """The first match: its text ("whole"), its first group if any ("group"), or an array of its "groups"."""
    regex, _, groups = _regex(pattern, flags, extent=True)
    shape = "".join(part if part in ("(", ")", "?", "(?:") else "x" for part in patterns.parts_of(pattern.value or ""))
    if what != "whole" and (re.search if what == "groups" else re.match)(r"[^(]*\(x[x?]*\)\?", shape):
        raise refuse(f"an optional group of {pattern.sql}, which Spark gives as empty text and not as NULL,")
    wanted = range(1, (groups if what == "groups" else min(groups, what == "group")) + 1) or [0]
    each = ", ".join(f"regexp_extract({{0}}, {{1}}, {group})" for group in wanted)
    value, result = (f"array({each})", t.TEXT.array) if what == "groups" else (each, t.TEXT)
    return c.fill(f"CASE WHEN rlike({{0}}, {{1}}) THEN {value} END", result, text, string(regex))


def split(text: Term, pattern: Term, flags: Term | None = None) -> Term:
    regex = _regex(pattern, flags, extent=True)[0]
    patterns.never_empty(pattern)
    return plainly("split({0}, {1})", t.TEXT.array, text, string(regex))


def like(operator: str, text: Term, pattern: Term, escape: Term | None = None) -> Term:
    """Spark lets only a wildcard or the backslash follow a backslash."""
    mark = escape.constant("an ESCAPE") if escape else "\\"
    if pattern.value is not None:
        parts = re.findall(f"{re.escape(mark)}.|." if mark else ".", pattern.value, re.DOTALL)
        if mark and parts[-1:] == [mark]:
            raise refuse("a LIKE pattern that ends with its escape character")
        plain = ("\\" * (part[-1] == "\\" or (len(part) > 1 and part[-1] in "%_")) + part[-1] for part in parts)
        pattern = string("".join(plain))
    elif mark == "\\":
        pattern = plainly(r"regexp_replace({0}, '(?s)(\\[%_\\])|\\(.)', '$1$2')", t.TEXT, pattern)
    else:
        raise refuse("ESCAPE with a pattern that is not a constant")
    return infix(text, operator.replace("_", " ").upper(), pattern, t.BOOLEAN, Rank.TEST)


def similar(text: Term, pattern: Term, escape: Term | None = None) -> Term:
    regex = _regex(patterns.of_similar(pattern, escape), None)[0]
    return plainly("rlike({0}, {1})", t.BOOLEAN, text, string(rf"\A{regex}\z"))
