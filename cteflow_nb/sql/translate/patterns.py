"""LIKE, SIMILAR TO and regular expressions, which DuckDB runs with RE2."""

import re

from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.terms import Rank, Term, fill, infix, refuse, string

# In PostgreSQL these classes reach beyond ASCII.
_SPACE = r"\t-\r \x{1680}\x{2000}-\x{2006}\x{2008}-\x{200a}\x{2028}\x{2029}\x{205f}\x{3000}"
_CLASSES = {r"\d": r"\d", r"\w": r"\pL\p{Nd}_", r"\s": _SPACE, "[:digit:]": r"\d", "[:space:]": _SPACE}
_CLASSES |= {"[:alpha:]": r"\pL", "[:alnum:]": r"\pL\p{Nd}", "[:upper:]": r"\p{Lu}", "[:lower:]": r"\p{Ll}"}
_ESCAPED = r"\\(?:[ -/:-@\[-`{-~]|[ntr])"
_SET = rf"\[\^?(?:\[:[a-z]+:\]|\\[dws]|{_ESCAPED}|[^][\\])+\]"
_REPEAT = r"(?:[*+?]|\{\d{1,2}(?:,\d{0,2})?\})"
_PART = re.compile(rf"{_SET}|\\[dwsDWS]|{_ESCAPED}|\(\?:|\((?!\?)|{_REPEAT}\??|[^\\\[({{]", re.DOTALL)


def parts_of(pattern: str) -> list[str]:
    parts = _PART.findall(pattern)
    if "".join(parts) != pattern or any(name not in _CLASSES for name in re.findall(r"\[:\w+:\]", pattern)):
        raise refuse(f"the regular expression {string(pattern).sql}")
    return parts


def spelled(part: str) -> str:
    if part[0] == "[":
        return re.sub(r"\[:\w+:\]|\\.", lambda match: _CLASSES.get(match[0], match[0]), part)
    if part.lower() in (r"\w", r"\s"):
        return f"[{'^' * part.isupper()}{_CLASSES[part.lower()]}]"
    return part


def _first_is_longest(parts: list[str]) -> bool:
    """Whether RE2's match, the first that it finds, is sure to be PostgreSQL's, the longest.

    That is so for greedy repeats of single characters, for a choice between texts that begin differently with no
    repeat before it, and for a last optional group that opens with a mark, as in `\\d+(\\.\\d+)?`.
    """
    shape = "".join(
        "?" if part == "?" else ("*" if re.fullmatch(_REPEAT, part) else "L") if re.match(_REPEAT, part)
        else part[0] if part[0] in "()|^$" else "c" if part == "." or re.fullmatch(r"\[.*|\\[dwsDWS]", part, re.S)
        else "a"
        for part in parts
    )  # fmt: skip
    if "L" in shape:
        return False
    if tail := re.fullmatch(r"([^|]*)\(a[ac][*?]?\)\?\)?", shape):
        mark, before = parts[len(tail[1]) + 1][-1], parts[: len(tail[1])]
        repeated = [part for part, after in zip(before, shape[1:], strict=False) if after in "*?"]
        return mark in ".,:" and set(repeated) <= {"-", r"\d", "[0-9]", "[-+]", "[+-]"}
    if re.search(r"\)[*?]", shape):
        return False
    if "|" not in shape or re.fullmatch(r"\^[ac]\*\|[ac]\*\$", shape):
        return True
    choice = re.fullmatch(r"\^?\((a+(?:\|a+)+)\)[^|]*|(a+(?:\|a+)+)", shape)
    words = "".join(parts[slice(*choice.span(choice.lastindex or 0))]).lower().split("|") if choice else []
    return bool(words) and not any(a.startswith(b) for i, a in enumerate(words) for b in words[:i] + words[i + 1 :])


def checked(pattern: Term, flags: Term | None, allowed: str = "i", *, extent: bool = False) -> tuple[Term, Term, int]:
    """The pattern for RE2, its options, and its number of groups. `extent` is whether the matched text is used."""
    parts = parts_of(pattern.constant("a regular expression"))
    options = flags.constant("a regular expression's flags") if flags else ""
    if set(options) - set(allowed) or ("i" in options and re.search(r"\[:(upper|lower)", pattern.sql)):
        raise refuse(f"the regular expression flags '{options}' in this place")
    if extent and not _first_is_longest(parts):
        raise refuse(f"the text matched by {pattern.sql}, where the engine takes the first match and not the longest,")
    return string("".join(map(spelled, parts))), string(options + "s" * ("." in parts)), parts.count("(")


def _call(name: str, result: t.Type, *args: Term) -> Term:
    given = args[:-1] if args[-1].value == "" else args
    return Term(f"{name}({', '.join(arg.sql for arg in given)})", result)


def matches(text: Term, pattern: Term, flags: Term | None = None) -> Term:
    return _call("regexp_matches", t.BOOLEAN, text, *checked(pattern, flags)[:2])


def never_empty(pattern: Term) -> None:
    """After an empty match the engines go on from different places."""
    sketch = "".join("x" if part[0] in "[\\" else part for part in parts_of(pattern.value or "") if part not in "^$")
    try:
        empty = re.fullmatch(sketch, "") is not None
    except re.error:
        empty = True
    if empty:
        raise refuse(f"finding every match of {pattern.sql}, which can be empty,")


def replaced(text: Term, pattern: Term, replacement: Term, flags: Term | None = None) -> Term:
    regex, options, groups = checked(pattern, flags, "gi", extent=True)
    if "g" in options.sql:
        never_empty(pattern)
    new = replacement.constant("a replacement in regexp_replace()")
    codes = re.findall(r"\\(.?)", new, re.DOTALL)
    if not set(codes) <= {"\\", "&", *map(str, range(1, groups + 1))}:
        raise refuse(f"the replacement {replacement.sql}")
    new = re.sub(r"\\.", lambda match: match[0].replace("&", "0"), new)
    return _call("regexp_replace", t.TEXT, text, regex, string(new), options)


def found(what: str, text: Term, pattern: Term, flags: Term | None = None) -> Term:
    """The first match: its text ("whole"), its first group if any ("group"), or an array of its "groups"."""
    regex, options, groups = checked(pattern, flags, extent=True)
    wanted = range(1, (groups if what == "groups" else min(groups, what == "group")) + 1) or [0]
    each = [f"regexp_extract_all({{0}}, {{1}}, {group}, {{2}})[1]" for group in wanted]
    if what != "groups":
        return fill(each[0], t.TEXT, text, regex, options)
    template = f"CASE WHEN regexp_matches({{0}}, {{1}}, {{2}}) THEN [{', '.join(each)}] END"
    return fill(template, t.TEXT.array, text, regex, options)


def split(text: Term, pattern: Term, flags: Term | None = None) -> Term:
    regex, options, _ = checked(pattern, flags, extent=True)
    never_empty(pattern)
    if "^" in parts_of(pattern.value or ""):
        raise refuse("splitting at a pattern with ^")
    return _call("regexp_split_to_array", t.TEXT.array, text, regex, options)


def like(text: Term, operator: str, pattern: Term, escape: Term | None = None) -> Term:
    test = infix(text, operator.upper(), pattern, t.BOOLEAN, Rank.TEST)
    mark = escape.constant("an ESCAPE") if escape else "\\"
    if not mark or (pattern.value is not None and mark not in pattern.value):
        return test
    if not mark.isascii() or mark.isalpha():
        raise refuse(f"ESCAPE '{mark}'")
    return Term(f"{test.sql} ESCAPE {string(mark).sql}", t.BOOLEAN, Rank.TEST)


def of_similar(pattern: Term, escape: Term | None) -> Term:
    """A pattern of SIMILAR TO as a regular expression, which must match the whole text."""
    if escape:
        raise refuse("SIMILAR TO with ESCAPE")
    swaps = {"%": ".*", "_": ".", ".": r"\.", "^": r"\^", "$": r"\$"}
    parts = parts_of(pattern.constant("a pattern of SIMILAR TO"))
    return string("".join(swaps.get(part, part) for part in parts))


def similar(text: Term, pattern: Term, escape: Term | None = None) -> Term:
    regex, options, _ = checked(of_similar(pattern, escape), None)
    return _call("regexp_full_match", t.BOOLEAN, text, regex, options)
